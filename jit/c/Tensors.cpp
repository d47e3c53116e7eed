// The functions that take and give DLPack tensors on a GPU.

#include "jit/c/Boundary.h"
#include "jit/c/Handles.h"
#include "jit/cuda/Dlpack.h"

#include "sdfuse/DeviceArray.h"
#include "sdfuse/Exec.h"

using namespace sdfuse;
using namespace sdfuse::c;

namespace {

/// Refers to the elements of a tensor that stays the caller's.
DeviceArray viewOf(const sdfuse_tensor *tensor) {
  dlpack::Tensor unowned = *reinterpret_cast<const dlpack::Tensor *>(nonNull(tensor));
  unowned.deleter = nullptr;
  return DeviceArray::fromDlpack(reinterpret_cast<sdfuse_tensor *>(&unowned));
}

/// Has `call` run on the tensors, and stores the `numResults` results that it gives.
bool attemptOnTensors(sdfuse_tensor *const *inputs, size_t numInputs, void *stream,
                      sdfuse_tensor **results, size_t numResults, auto call) noexcept {
  return attempt([&] {
    listOf(results, numResults);
    std::deque<DeviceArray> arrays;
    std::vector<ArrayView> views = convertList(inputs, numInputs, [&](sdfuse_tensor *tensor) {
      return tensor ? arrays.emplace_back(viewOf(tensor)).view() : ArrayView();
    });
    DeviceResults given;
    call(std::span<const ArrayView>(views), given);
    if (given.arrays.size() != numResults)
      fail("there are {0} results, not {1}", given.arrays.size(), numResults);
    // Only this can fail, so no tensor is made before it is done.
    for (const DeviceArray &array : given.arrays)
      array.handTo(stream);
    std::ranges::transform(given.arrays, results, [](auto &array) { return array.toDlpack(); });
  });
}

} // namespace

bool sdfuse_to_device(const sdfuse_view *view, int32_t device, void *stream, sdfuse_tensor **copy) {
  return attemptInto(copy, [&] {
    return DeviceArray::copyOf(toView<ArrayView>(*nonNull(view)), device).toDlpack(stream);
  });
}

bool sdfuse_to_host(const sdfuse_tensor *tensor, sdfuse_arrays **copy) {
  return attemptInto(copy, [&] { return new sdfuse_arrays(Array(viewOf(tensor))); });
}

bool sdfuse_function_call_dlpack(const sdfuse_function *function, sdfuse_tensor *const *inputs,
                                 size_t numInputs, void *stream, sdfuse_tensor **results) {
  return attemptOnTensors(
      inputs, numInputs, stream, results, sdfuse_function_num_results(function),
      [&](auto views, Caller &caller) { nonNull(function)->call(views, caller); });
}

bool sdfuse_trainer_step_dlpack(sdfuse_trainer *trainer, sdfuse_tensor *const *inputs,
                                size_t numInputs, void *stream, sdfuse_tensor **loss) {
  return attemptOnTensors(inputs, numInputs, stream, loss, 1, [&](auto views, Caller &caller) {
    nonNull(trainer)->step(views, caller);
  });
}

bool sdfuse_exec_op_dlpack(const char *name, sdfuse_tensor *const *inputs, size_t numInputs,
                           const sdfuse_arguments *arguments, void *stream, sdfuse_tensor **results,
                           size_t numResults) {
  return attemptOnTensors(
      inputs, numInputs, stream, results, numResults, [&](auto views, Caller &caller) {
        // With no input to say where, it runs on the first device.
        bool hasInput = !std::ranges::all_of(views, &ArrayView::isAbsent);
        execOp(nonNull(name), views, toArguments(arguments), caller, hasInput ? "" : "cuda");
      });
}

bool sdfuse_synchronize(int32_t device) {
  return attempt([&] { synchronize(device); });
}

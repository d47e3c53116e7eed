// Compiling and calling functions, running single ops, and the arrays that result.

#include "jit/c/Boundary.h"
#include "jit/c/Handles.h"

#include "sdfuse/Exec.h"

using namespace sdfuse;
using namespace sdfuse::c;

namespace {

std::vector<MutableView> outputViews(const sdfuse_view *views, size_t count) {
  return convertList(views, count, toView<MutableView>);
}

/// Calls `use` with the outputs, the gradients and the options.
auto withRequest(sdfuse_graph *graph, const sdfuse_compile_request *request, auto use) {
  static constexpr sdfuse_compile_request defaults{};
  request = request ? request : &defaults;
  CompileOptions options{.threads = request->threads, .tf32 = request->tf32};
  if (request->target)
    options.target = request->target;
  return use(nonNull(graph)->at(request->outputs, request->num_outputs),
             graph->at(request->gradients, request->num_gradients), options);
}

class AllocatingCaller : public Caller {
public:
  explicit AllocatingCaller(sdfuse_allocator allocator) : allocator(allocator) {}

  void *allocateResult(DType dtype, ShapeRef shape) override {
    void *memory = nullptr;
    if (!nonNull(allocator.allocate)(allocator.context, static_cast<int32_t>(dtype), shape.data(),
                                     shape.size(), &memory))
      fail("got no memory for a {0} result of shape {1}", toString(dtype), toString(shape));
    return memory;
  }

private:
  sdfuse_allocator allocator;
};

} // namespace

bool sdfuse_graph_lower(sdfuse_graph *graph, const sdfuse_compile_request *request,
                        const char *stage, const char **text) {
  thread_local std::string lastText;
  return attemptInto(text, [&] {
    lastText =
        withRequest(graph, request, [&](const auto &outputs, const auto &gradients, auto &options) {
          return graph->lower(outputs, gradients, nonNull(stage), options);
        });
    return lastText.c_str();
  });
}

bool sdfuse_graph_compile(sdfuse_graph *graph, const sdfuse_compile_request *request,
                          sdfuse_function **function) {
  return attemptInto(function, [&] {
    return new sdfuse_function{withRequest(
        graph, request, [&](const auto &...parts) { return graph->compile(parts...); })};
  });
}

void sdfuse_function_free(sdfuse_function *function) { delete function; }

size_t sdfuse_function_num_inputs(const sdfuse_function *function) {
  return function ? function->inputs().size() : 0;
}

size_t sdfuse_function_num_results(const sdfuse_function *function) {
  return function ? function->results().size() : 0;
}

bool sdfuse_function_input(const sdfuse_function *function, size_t index,
                           sdfuse_tensor_info *info) {
  return attemptInto(info, [&] { return lend(entryAt(nonNull(function)->inputs(), index)); });
}

bool sdfuse_function_result(const sdfuse_function *function, size_t index,
                            sdfuse_tensor_info *info) {
  return attemptInto(info, [&] { return lend(entryAt(nonNull(function)->results(), index)); });
}

bool sdfuse_function_call(const sdfuse_function *function, const sdfuse_view *inputs,
                          size_t numInputs, sdfuse_arrays **results) {
  return attemptInto(results, [&] {
    return new sdfuse_arrays(nonNull(function)->call(inputViews(inputs, numInputs)));
  });
}

bool sdfuse_function_call_into(const sdfuse_function *function, const sdfuse_view *inputs,
                               size_t numInputs, const sdfuse_view *outputs, size_t numOutputs) {
  return attempt([&] {
    nonNull(function)->call(inputViews(inputs, numInputs), outputViews(outputs, numOutputs));
  });
}

bool sdfuse_function_call_with(const sdfuse_function *function, const sdfuse_view *inputs,
                               size_t numInputs, sdfuse_allocator results) {
  return attempt([&] {
    AllocatingCaller caller(results);
    nonNull(function)->call(inputViews(inputs, numInputs), caller);
  });
}

bool sdfuse_function_explain(const sdfuse_function *function, const sdfuse_view *inputs,
                             size_t numInputs, const char **text) {
  thread_local std::string lastText;
  return attemptInto(text, [&] {
    const Function &explained = *nonNull(function);
    lastText =
        (inputs ? explained.explain(inputViews(inputs, numInputs)) : explained.explain()).text();
    return lastText.c_str();
  });
}

bool sdfuse_exec_op(const char *name, const sdfuse_view *inputs, size_t numInputs,
                    const sdfuse_arguments *arguments, sdfuse_arrays **results) {
  return attemptInto(results, [&] {
    return new sdfuse_arrays(
        execOp(nonNull(name), inputViews(inputs, numInputs), toArguments(arguments)));
  });
}

bool sdfuse_exec_op_into(const char *name, const sdfuse_view *inputs, size_t numInputs,
                         const sdfuse_arguments *arguments, const sdfuse_view *outputs,
                         size_t numOutputs) {
  return attempt([&] {
    execOp(nonNull(name), inputViews(inputs, numInputs), toArguments(arguments),
           outputViews(outputs, numOutputs));
  });
}

bool sdfuse_exec_op_with(const char *name, const sdfuse_view *inputs, size_t numInputs,
                         const sdfuse_arguments *arguments, sdfuse_allocator results) {
  return attempt([&] {
    AllocatingCaller caller(results);
    execOp(nonNull(name), inputViews(inputs, numInputs), toArguments(arguments), caller);
  });
}

const char *sdfuse_op_name(size_t index) {
  static const auto &names = *new std::vector(opNames());
  return index < names.size() ? names[index].c_str() : nullptr;
}

size_t sdfuse_arrays_count(const sdfuse_arrays *arrays) { return arrays ? arrays->size() : 0; }

bool sdfuse_arrays_at(sdfuse_arrays *arrays, size_t index, sdfuse_view *view) {
  return attemptInto(view, [&] {
    Array &array = entryAt(*nonNull(arrays), index);
    return sdfuse_view{array.data(), static_cast<int32_t>(array.dtype()), array.shape().size(),
                       array.shape().data(), nullptr};
  });
}

void sdfuse_arrays_free(sdfuse_arrays *arrays) { delete arrays; }

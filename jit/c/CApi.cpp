#include "sdfuse/c_api.h"

#include "jit/cuda/Dlpack.h"
#include "jit/support/Fail.h"

#include "sdfuse/sdfuse.h"

#include <deque>
#include <mutex>

using namespace sdfuse;

// NOLINTBEGIN(readability-identifier-naming)
struct sdfuse_graph : Graph {
  explicit sdfuse_graph(const Graph &graph = {}) : Graph(graph) {}

  /// Returns the number of the first.
  sdfuse_value add(const std::vector<Value> &added) {
    std::lock_guard lock(mutex);
    values.insert(values.end(), added.begin(), added.end());
    return values.size() - added.size();
  }

  Value at(sdfuse_value number) {
    std::lock_guard lock(mutex);
    if (number >= values.size())
      fail("the graph has no value number {0}", number);
    return values[number];
  }

  std::mutex mutex;
  std::vector<Value> values{Value()};
  /// What has been lent out.
  std::deque<TensorInfo> infos;
  std::deque<std::pair<std::vector<OpSummary>, std::vector<sdfuse_op_summary>>> opLists;
};

struct sdfuse_function : Function {};
struct sdfuse_trainer : Trainer {};
struct sdfuse_arrays : std::vector<Array> {};
// NOLINTEND(readability-identifier-naming)

namespace {

thread_local std::string lastError;

bool attempt(auto action) noexcept {
  try {
    action();
    return true;
  } catch (const std::exception &error) {
    lastError = error.what();
    return false;
  }
}

template <typename T>
T *nonNull(T *pointer) {
  if (!pointer)
    fail("a required pointer is null");
  return pointer;
}

/// Stores what `produce` returns, which it is asked for only if there is a place for it.
template <typename T>
bool attemptInto(T *out, auto produce) noexcept {
  return attempt([&] {
    nonNull(out);
    *out = produce();
  });
}

template <typename T>
std::span<const T> listOf(const T *entries, size_t count) {
  return {count > 0 ? nonNull(entries) : entries, count};
}

template <typename T>
auto convertList(const T *entries, size_t count, auto convert) {
  std::vector<decltype(convert(*entries))> converted;
  converted.reserve(count);
  for (const T &entry : listOf(entries, count))
    converted.push_back(convert(entry));
  return converted;
}

template <typename T>
std::vector<T> vectorOf(const T *entries, size_t count) {
  return convertList(entries, count, [](T entry) { return entry; });
}

template <typename View>
View toView(const sdfuse_view &view) {
  return {view.data, DType{view.dtype}, listOf(view.shape, view.rank),
          listOf(view.strides, view.strides ? view.rank : 0)};
}

std::vector<ArrayView> inputViews(const sdfuse_view *views, size_t count) {
  return convertList(views, count, toView<ArrayView>);
}

std::vector<MutableView> outputViews(const sdfuse_view *views, size_t count) {
  return convertList(views, count, toView<MutableView>);
}

Operands toOperands(sdfuse_graph *graph, const sdfuse_value *values, size_t count) {
  return convertList(values, count, [&](sdfuse_value value) { return graph->at(value); });
}

Arguments toArguments(const sdfuse_arguments *lists) {
  if (!lists)
    return {};
  return {vectorOf(lists->iargs, lists->num_iargs), vectorOf(lists->targs, lists->num_targs),
          vectorOf(lists->bargs, lists->num_bargs),
          convertList(lists->dargs, lists->num_dargs, [](int32_t code) { return DType{code}; })};
}

/// Calls `use` with the outputs, the gradients and the options.
auto withRequest(sdfuse_graph *graph, const sdfuse_compile_request *request, auto use) {
  static constexpr sdfuse_compile_request defaults{};
  request = request ? request : &defaults;
  CompileOptions options{.threads = request->threads, .tf32 = request->tf32};
  if (request->target)
    options.target = request->target;
  return use(toOperands(nonNull(graph), request->outputs, request->num_outputs),
             toOperands(graph, request->gradients, request->num_gradients), options);
}

auto &entryAt(auto &list, size_t index) {
  if (index >= list.size())
    fail("index {0} is beyond a list of {1}", index, list.size());
  return list[index];
}

sdfuse_tensor_info lend(const TensorInfo &info) {
  return {info.name.c_str(), info.hasDType ? static_cast<int32_t>(info.dtype) : 0,
          info.hasRank ? info.shape.size() : SDFUSE_UNKNOWN_RANK, info.shape.data(),
          info.hasDefault};
}

std::optional<Updater> toUpdater(const sdfuse_training_options &given) {
  if (!given.updater)
    return std::nullopt;
  Updater updater{given.updater, given.learning_rate,
                  vectorOf(given.hyperparameters, given.num_hyperparameters)};
  if (given.schedule)
    updater.learningRate = Schedule(
        [given](int64_t iteration) { return given.schedule(iteration, given.schedule_context); });
  return updater;
}

sdfuse_arrays *listOfOne(Array array) {
  std::vector<Array> arrays;
  arrays.push_back(std::move(array));
  return new sdfuse_arrays{std::move(arrays)};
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

const char *sdfuse_last_error() { return lastError.c_str(); }

bool sdfuse_graph_create(sdfuse_graph **graph) {
  return attemptInto(graph, [] { return new sdfuse_graph; });
}

void sdfuse_graph_free(sdfuse_graph *graph) { delete graph; }

bool sdfuse_graph_load(const char *path, sdfuse_graph **graph) {
  return attemptInto(graph, [&] { return new sdfuse_graph(load(nonNull(path))); });
}

bool sdfuse_graph_load_bytes(const void *bytes, size_t size, sdfuse_graph **graph) {
  return attemptInto(graph, [&] {
    return new sdfuse_graph(loadBytes(listOf(static_cast<const std::byte *>(bytes), size)));
  });
}

bool sdfuse_graph_save(sdfuse_graph *graph, const char *path) {
  return attempt([&] { nonNull(graph)->save(nonNull(path)); });
}

bool sdfuse_graph_placeholder(sdfuse_graph *graph, const char *name, int32_t dtype,
                              const int64_t *shape, size_t rank, sdfuse_value *value) {
  return attemptInto(value, [&] {
    return nonNull(graph)->add(
        {rank == SDFUSE_UNKNOWN_RANK
             ? graph->placeholder(nonNull(name), DType{dtype})
             : graph->placeholder(nonNull(name), DType{dtype}, vectorOf(shape, rank))});
  });
}

bool sdfuse_graph_var(sdfuse_graph *graph, const char *name, const sdfuse_view *initial,
                      sdfuse_value *value) {
  return attemptInto(value, [&] {
    return nonNull(graph)->add({graph->var(nonNull(name), toView<ArrayView>(*nonNull(initial)))});
  });
}

bool sdfuse_graph_constant(sdfuse_graph *graph, const char *name, const sdfuse_view *contents,
                           sdfuse_value *value) {
  return attemptInto(value, [&] {
    return nonNull(graph)->add(
        {graph->constant(nonNull(name), toView<ArrayView>(*nonNull(contents)))});
  });
}

bool sdfuse_graph_op(sdfuse_graph *graph, const char *name, const sdfuse_value *inputs,
                     size_t numInputs, const sdfuse_arguments *arguments, sdfuse_value *first,
                     size_t *numResults) {
  return attemptInto(first, [&] {
    std::vector<Value> results = nonNull(graph)->op(
        nonNull(name), toOperands(graph, inputs, numInputs), toArguments(arguments));
    if (numResults)
      *numResults = results.size();
    return graph->add(results);
  });
}

bool sdfuse_graph_grad(sdfuse_graph *graph, sdfuse_value of, const sdfuse_value *wrt, size_t numWrt,
                       sdfuse_value *first) {
  return attemptInto(first, [&] {
    return nonNull(graph)->add(graph->grad(graph->at(of), toOperands(graph, wrt, numWrt)));
  });
}

bool sdfuse_graph_find(sdfuse_graph *graph, const char *name, sdfuse_value *value) {
  return attemptInto(value, [&] { return nonNull(graph)->add({(*graph)[nonNull(name)]}); });
}

bool sdfuse_graph_list(sdfuse_graph *graph, int32_t list, sdfuse_value *first, size_t *count) {
  static constexpr std::array lists{&Graph::placeholders, &Graph::variables, &Graph::constants,
                                    &Graph::outputs,      &Graph::losses,    &Graph::features,
                                    &Graph::labels};
  return attemptInto(first, [&] {
    std::vector<Value> values = (nonNull(graph)->*entryAt(lists, list))();
    *nonNull(count) = values.size();
    return graph->add(values);
  });
}

bool sdfuse_graph_set_list(sdfuse_graph *graph, int32_t list, const sdfuse_value *values,
                           size_t count) {
  return attempt([&] {
    Operands operands = toOperands(nonNull(graph), values, count);
    switch (list) {
    case SDFUSE_OUTPUTS:
      return graph->setOutputs(operands);
    case SDFUSE_LOSSES:
      return graph->setLosses(operands);
    case SDFUSE_FEATURES:
      return graph->setDataMapping(operands, graph->labels());
    case SDFUSE_LABELS:
      return graph->setDataMapping(graph->features(), operands);
    default:
      fail("list {0} cannot be set", list);
    }
  });
}

bool sdfuse_graph_ops(sdfuse_graph *graph, const sdfuse_op_summary **ops, size_t *count) {
  return attemptInto(ops, [&] {
    std::lock_guard lock(nonNull(graph)->mutex);
    auto &[summaries, lent] = graph->opLists.emplace_back();
    summaries = graph->ops();
    for (const OpSummary &op : summaries)
      lent.push_back({op.op.c_str(), op.results.empty() ? "" : op.results.front().c_str(),
                      op.isDeferred, op.missing.c_str()});
    *nonNull(count) = lent.size();
    return lent.data();
  });
}

bool sdfuse_graph_set_default(sdfuse_graph *graph, sdfuse_value placeholder,
                              const sdfuse_view *contents) {
  return attempt([&] {
    nonNull(graph)->setDefault(graph->at(placeholder), toView<ArrayView>(*nonNull(contents)));
  });
}

bool sdfuse_graph_make_trainable(sdfuse_graph *graph, const sdfuse_value *constants, size_t count) {
  return attempt([&] { nonNull(graph)->makeTrainable(toOperands(graph, constants, count)); });
}

bool sdfuse_graph_rename(sdfuse_graph *graph, sdfuse_value value, const char *name) {
  return attempt([&] { nonNull(graph)->at(value).rename(nonNull(name)); });
}

bool sdfuse_graph_info(sdfuse_graph *graph, sdfuse_value value, sdfuse_tensor_info *info) {
  return attemptInto(info, [&] {
    Value found = nonNull(graph)->at(value);
    std::lock_guard lock(graph->mutex);
    return lend(graph->infos.emplace_back(found.info()));
  });
}

bool sdfuse_graph_value(sdfuse_graph *graph, sdfuse_value variable, sdfuse_arrays **copy) {
  return attemptInto(copy, [&] { return listOfOne(nonNull(graph)->value(graph->at(variable))); });
}

bool sdfuse_graph_assign(sdfuse_graph *graph, sdfuse_value variable, const sdfuse_view *contents) {
  return attempt(
      [&] { nonNull(graph)->assign(graph->at(variable), toView<ArrayView>(*nonNull(contents))); });
}

bool sdfuse_graph_share(sdfuse_graph *graph, sdfuse_value variable, const sdfuse_view *memory) {
  return attempt(
      [&] { nonNull(graph)->share(graph->at(variable), toView<MutableView>(*nonNull(memory))); });
}

bool sdfuse_graph_share_updater_state(sdfuse_graph *graph, sdfuse_value variable, const char *key,
                                      const sdfuse_view *memory) {
  return attempt([&] {
    nonNull(graph)->shareUpdaterState(graph->at(variable), nonNull(key),
                                      toView<MutableView>(*nonNull(memory)));
  });
}

bool sdfuse_graph_set_progress(sdfuse_graph *graph, int64_t iteration, int64_t epoch) {
  return attempt([&] { nonNull(graph)->setProgress(iteration, epoch); });
}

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
    return new sdfuse_arrays{nonNull(function)->call(inputViews(inputs, numInputs))};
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
    return new sdfuse_arrays{
        execOp(nonNull(name), inputViews(inputs, numInputs), toArguments(arguments))};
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

bool sdfuse_graph_trainer(sdfuse_graph *graph, sdfuse_value loss,
                          const sdfuse_training_options *options, sdfuse_trainer **trainer) {
  return attemptInto(trainer, [&] {
    sdfuse_training_options given = options ? *options : sdfuse_training_options{};
    return new sdfuse_trainer{nonNull(graph)->trainer(
        graph->at(loss), toUpdater(given),
        {.variables = toOperands(graph, given.variables, given.num_variables),
         .clipValue = given.clip_value,
         .clipNorm = given.clip_norm,
         .clipGlobalNorm = given.clip_global_norm,
         .l1 = given.l1,
         .l2 = given.l2,
         .weightDecay = given.weight_decay,
         .compile = {.target = given.target ? given.target : "cpu",
                     .threads = given.threads,
                     .tf32 = given.tf32}})};
  });
}

void sdfuse_trainer_free(sdfuse_trainer *trainer) { delete trainer; }

size_t sdfuse_trainer_num_inputs(const sdfuse_trainer *trainer) {
  return trainer ? trainer->inputs().size() : 0;
}

bool sdfuse_trainer_input(const sdfuse_trainer *trainer, size_t index, sdfuse_tensor_info *info) {
  return attemptInto(info, [&] { return lend(entryAt(nonNull(trainer)->inputs(), index)); });
}

int64_t sdfuse_trainer_iteration(const sdfuse_trainer *trainer) {
  return trainer ? trainer->iteration() : 0;
}

int64_t sdfuse_trainer_epoch(const sdfuse_trainer *trainer) {
  return trainer ? trainer->epoch() : 0;
}

bool sdfuse_trainer_finish_epoch(sdfuse_trainer *trainer) {
  return attempt([&] { nonNull(trainer)->finishEpoch(); });
}

bool sdfuse_trainer_step(sdfuse_trainer *trainer, const sdfuse_view *inputs, size_t numInputs,
                         sdfuse_arrays **loss) {
  return attemptInto(
      loss, [&] { return listOfOne(nonNull(trainer)->step(inputViews(inputs, numInputs))); });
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

bool sdfuse_to_device(const sdfuse_view *view, int32_t device, void *stream, sdfuse_tensor **copy) {
  return attemptInto(copy, [&] {
    return DeviceArray::copyOf(toView<ArrayView>(*nonNull(view)), device).toDlpack(stream);
  });
}

bool sdfuse_to_host(const sdfuse_tensor *tensor, sdfuse_arrays **copy) {
  return attemptInto(copy, [&] { return listOfOne(Array(viewOf(tensor))); });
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

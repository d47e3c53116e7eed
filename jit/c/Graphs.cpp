// Building, inspecting, loading and saving a graph.

#include "jit/c/Boundary.h"
#include "jit/c/Handles.h"

using namespace sdfuse;
using namespace sdfuse::c;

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
    return nonNull(graph)->number(
        {rank == SDFUSE_UNKNOWN_RANK
             ? graph->placeholder(nonNull(name), DType{dtype})
             : graph->placeholder(nonNull(name), DType{dtype}, vectorOf(shape, rank))});
  });
}

bool sdfuse_graph_var(sdfuse_graph *graph, const char *name, const sdfuse_view *initial,
                      sdfuse_value *value) {
  return attemptInto(value, [&] {
    return nonNull(graph)->number(
        {graph->var(nonNull(name), toView<ArrayView>(*nonNull(initial)))});
  });
}

bool sdfuse_graph_constant(sdfuse_graph *graph, const char *name, const sdfuse_view *contents,
                           sdfuse_value *value) {
  return attemptInto(value, [&] {
    return nonNull(graph)->number(
        {graph->constant(nonNull(name), toView<ArrayView>(*nonNull(contents)))});
  });
}

bool sdfuse_graph_op(sdfuse_graph *graph, const char *name, const sdfuse_value *inputs,
                     size_t numInputs, const sdfuse_arguments *arguments, sdfuse_value *first,
                     size_t *numResults) {
  return attemptInto(first, [&] {
    std::vector<Value> results =
        nonNull(graph)->op(nonNull(name), graph->at(inputs, numInputs), toArguments(arguments));
    if (numResults)
      *numResults = results.size();
    return graph->number(results);
  });
}

bool sdfuse_graph_grad(sdfuse_graph *graph, sdfuse_value of, const sdfuse_value *wrt, size_t numWrt,
                       sdfuse_value *first) {
  return attemptInto(first, [&] {
    return nonNull(graph)->number(graph->grad(graph->at(of), graph->at(wrt, numWrt)));
  });
}

bool sdfuse_graph_find(sdfuse_graph *graph, const char *name, sdfuse_value *value) {
  return attemptInto(value, [&] { return nonNull(graph)->number({(*graph)[nonNull(name)]}); });
}

bool sdfuse_graph_list(sdfuse_graph *graph, int32_t list, sdfuse_value *first, size_t *count) {
  static constexpr std::array lists{&Graph::placeholders, &Graph::variables, &Graph::constants,
                                    &Graph::outputs,      &Graph::losses,    &Graph::features,
                                    &Graph::labels};
  return attemptInto(first, [&] {
    std::vector<Value> values = (nonNull(graph)->*entryAt(lists, list))();
    *nonNull(count) = values.size();
    return graph->number(values);
  });
}

bool sdfuse_graph_set_list(sdfuse_graph *graph, int32_t list, const sdfuse_value *values,
                           size_t count) {
  return attempt([&] {
    Operands operands = nonNull(graph)->at(values, count);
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
    const std::vector<sdfuse_op_summary> &lent = nonNull(graph)->lendOps();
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
  return attempt([&] { nonNull(graph)->makeTrainable(graph->at(constants, count)); });
}

bool sdfuse_graph_rename(sdfuse_graph *graph, sdfuse_value value, const char *name) {
  return attempt([&] { nonNull(graph)->at(value).rename(nonNull(name)); });
}

bool sdfuse_graph_info(sdfuse_graph *graph, sdfuse_value value, sdfuse_tensor_info *info) {
  return attemptInto(info, [&] { return nonNull(graph)->lendInfo(value); });
}

bool sdfuse_graph_value(sdfuse_graph *graph, sdfuse_value variable, sdfuse_arrays **copy) {
  return attemptInto(copy,
                     [&] { return new sdfuse_arrays(nonNull(graph)->value(graph->at(variable))); });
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

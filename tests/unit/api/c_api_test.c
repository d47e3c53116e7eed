/* Uses the C API from C: builds a graph, calls it, trains it, and makes mistakes. */

#include "sdfuse/c_api.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(bool holds, const char *condition, int line) {
  if (holds)
    return;
  printf("line %d: %s does not hold; the last error is: %s\n", line, condition,
         sdfuse_last_error());
  exit(1);
}

#define CHECK(condition) check(condition, #condition, __LINE__)
#define CHECK_FAILS(call, message) CHECK(!(call) && strstr(sdfuse_last_error(), message))

static const int64_t pair[] = {2};

static sdfuse_view viewOfPair(float *elements) {
  return (sdfuse_view){elements, SDFUSE_FLOAT32, 1, pair, NULL};
}

static float element(sdfuse_arrays *arrays, size_t array, size_t index) {
  sdfuse_view view = {0};
  CHECK(sdfuse_arrays_at(arrays, array, &view) && view.dtype == SDFUSE_FLOAT32);
  return ((float *)view.data)[index];
}

static double halving(int64_t iteration, void *initial) {
  return *(double *)initial / (double)(1 << iteration);
}

static void callsAFunction(sdfuse_graph *graph, sdfuse_value loss, sdfuse_value w, sdfuse_view x) {
  sdfuse_compile_request request = {&loss, 1, &w, 1};
  sdfuse_function *function = NULL;
  CHECK(sdfuse_graph_compile(graph, &request, &function));
  sdfuse_tensor_info info;
  CHECK(sdfuse_function_num_inputs(function) == 1 && sdfuse_function_num_results(function) == 2);
  CHECK(sdfuse_function_input(function, 0, &info) && strcmp(info.name, "x") == 0);
  CHECK(sdfuse_function_result(function, 1, &info) && info.rank == 1 && info.shape[0] == 2);

  sdfuse_arrays *results = NULL;
  CHECK(sdfuse_function_call(function, &x, 1, &results) && sdfuse_arrays_count(results) == 2);
  CHECK(element(results, 0, 0) == 11 && element(results, 1, 1) == 4);
  sdfuse_arrays_free(results);

  float total = 0, gradient[2] = {0};
  sdfuse_view outputs[] = {{&total, SDFUSE_FLOAT32}, viewOfPair(gradient)};
  CHECK(sdfuse_function_call_into(function, &x, 1, outputs, 2) && total == 11 && gradient[0] == 3);

  const int64_t backwards[] = {-4}, none[] = {0};
  sdfuse_view reversed = {(float *)x.data + 1, SDFUSE_FLOAT32, 1, pair, backwards};
  CHECK(sdfuse_function_call_into(function, &reversed, 1, outputs, 2) && gradient[0] == 4);
  outputs[1].strides = none;
  CHECK_FAILS(sdfuse_function_call_into(function, &x, 1, outputs, 2), "overlaps itself");
  outputs[1].strides = NULL;
  outputs[0].data = &gradient[1];
  CHECK_FAILS(sdfuse_function_call_into(function, &x, 1, outputs, 2), "' overlap");

  const char *text = NULL;
  CHECK(sdfuse_graph_lower(graph, &request, "graph", &text) && strstr(text, "sd.grad"));
  CHECK(sdfuse_function_explain(function, &x, 1, &text) && strstr(text, "kernel 0"));
  CHECK_FAILS(sdfuse_function_call(function, NULL, 0, &results), "has 1 inputs (x) but got 0");
  CHECK_FAILS(sdfuse_function_input(function, 1, &info), "index 1 is beyond a list of 1");
  sdfuse_function_free(function);
}

static void trains(sdfuse_graph *graph, sdfuse_value loss, sdfuse_value w, sdfuse_view x) {
  double rate = 1;
  sdfuse_training_options options = {
      .updater = "sgd_updater", .schedule = halving, .schedule_context = &rate};
  sdfuse_trainer *trainer = NULL;
  sdfuse_arrays *arrays = NULL;
  CHECK(sdfuse_graph_trainer(graph, loss, &options, &trainer));
  for (int step = 0; step < 2; ++step) {
    CHECK(sdfuse_trainer_step(trainer, &x, 1, &arrays));
    CHECK(element(arrays, 0, 0) == (step == 0 ? 11 : -14));
    sdfuse_arrays_free(arrays);
  }
  CHECK(sdfuse_graph_value(graph, w, &arrays) && element(arrays, 0, 1) == -4);
  sdfuse_arrays_free(arrays);
  sdfuse_trainer_free(trainer);
}

static void savesAndResumes(sdfuse_graph *graph, sdfuse_value loss) {
  const char *path = "c-api-test.mlir";
  sdfuse_graph *loaded = NULL;
  CHECK(sdfuse_graph_set_list(graph, SDFUSE_OUTPUTS, &loss, 1) && sdfuse_graph_save(graph, path));
  CHECK(sdfuse_graph_load(path, &loaded) && remove(path) == 0);
  sdfuse_function *function = NULL;
  sdfuse_tensor_info info;
  CHECK(sdfuse_graph_compile(loaded, NULL, &function));
  CHECK(sdfuse_function_result(function, 0, &info) && strcmp(info.name, "loss") == 0);
  sdfuse_function_free(function);

  sdfuse_trainer *trainer = NULL;
  CHECK_FAILS(sdfuse_graph_trainer(loaded, 0, NULL, &trainer), "learning rate was a function");
  sdfuse_training_options options = {.updater = "sgd_updater", .learning_rate = 1};
  CHECK(sdfuse_graph_trainer(loaded, 0, &options, &trainer));
  CHECK(sdfuse_trainer_iteration(trainer) == 2);
  CHECK(sdfuse_trainer_finish_epoch(trainer) && sdfuse_trainer_epoch(trainer) == 1);
  sdfuse_trainer_free(trainer);
  sdfuse_graph_free(loaded);
}

static void leavesTheRankAndTheInputToTheCall(sdfuse_view fallback) {
  const char text[] = "func.func @f(%x: tensor<*xf32>) { return }";
  sdfuse_graph *graph = NULL;
  sdfuse_value x = 0, y = 0;
  size_t count = 0;
  CHECK_FAILS(sdfuse_graph_load_bytes(text, 20, &graph), "cannot load the model: line 1");
  CHECK(sdfuse_graph_load_bytes(text, strlen(text), &graph));
  CHECK(sdfuse_graph_list(graph, SDFUSE_PLACEHOLDERS, &x, &count) && count == 1);
  CHECK(sdfuse_graph_set_default(graph, x, &fallback));
  CHECK_FAILS(sdfuse_graph_make_trainable(graph, &x, 1), "is no float constant");
  CHECK(sdfuse_graph_op(graph, "neg", &x, 1, NULL, &y, NULL));
  sdfuse_tensor_info info;
  CHECK(sdfuse_graph_info(graph, x, &info) && info.rank == SDFUSE_UNKNOWN_RANK && info.has_default);
  const sdfuse_op_summary *ops = NULL;
  CHECK(sdfuse_graph_ops(graph, &ops, &count) && count == 1 && ops[0].is_deferred);

  sdfuse_compile_request request = {&y, 1};
  sdfuse_function *function = NULL;
  sdfuse_arrays *results = NULL;
  CHECK(sdfuse_graph_compile(graph, &request, &function));
  CHECK(sdfuse_function_call(function, NULL, 0, &results) && element(results, 0, 1) == -4);
  sdfuse_arrays_free(results);
  sdfuse_function_free(function);
  sdfuse_graph_free(graph);
}

static void keepsEachAnswerOnce(sdfuse_graph *graph) {
  sdfuse_value found[2] = {0}, listed[2] = {0};
  sdfuse_tensor_info infos[2];
  const sdfuse_op_summary *ops[2] = {NULL};
  size_t count = 0;
  for (int time = 0; time < 2; ++time) {
    CHECK(sdfuse_graph_find(graph, "w", &found[time]));
    CHECK(sdfuse_graph_list(graph, SDFUSE_PLACEHOLDERS, &listed[time], &count));
    CHECK(sdfuse_graph_info(graph, found[time], &infos[time]));
    CHECK(sdfuse_graph_ops(graph, &ops[time], &count));
  }
  CHECK(found[0] == found[1] && listed[0] == listed[1] && ops[0] == ops[1]);
  CHECK(infos[0].name == infos[1].name && infos[0].shape == infos[1].shape);

  CHECK(sdfuse_graph_rename(graph, found[0], "v") && sdfuse_graph_info(graph, found[0], &infos[1]));
  CHECK(strcmp(infos[0].name, "w") == 0 && strcmp(infos[1].name, "v") == 0);
}

static void runsOneOp(sdfuse_view x) {
  double cutoff = 3.5;
  sdfuse_arguments arguments = {.targs = &cutoff, .num_targs = 1};
  sdfuse_arrays *results = NULL;
  CHECK(sdfuse_exec_op("relu", &x, 1, &arguments, &results) && element(results, 0, 0) == 3.5);
  sdfuse_arrays_free(results);
  CHECK(sdfuse_exec_op_into("neg", &x, 1, NULL, &x, 1) && ((float *)x.data)[1] == -4);
  x.dtype = 99;
  CHECK_FAILS(sdfuse_exec_op("neg", &x, 1, NULL, &results), "99 is not the code");
}

int main(void) {
  float weights[] = {1, 2}, input[] = {3, 4};
  sdfuse_view initial = viewOfPair(weights);
  const int64_t anyLength[] = {-1};
  sdfuse_graph *graph = NULL;
  sdfuse_value factors[2] = {0}, product = 0, loss = 0, unknown = 1000;
  size_t count = 0;
  CHECK(sdfuse_graph_create(&graph));
  CHECK(sdfuse_graph_placeholder(graph, "x", SDFUSE_FLOAT32, anyLength, 1, &factors[0]));
  CHECK(sdfuse_graph_var(graph, "w", &initial, &factors[1]));
  CHECK(sdfuse_graph_op(graph, "multiply", factors, 2, NULL, &product, &count) && count == 1);
  CHECK(sdfuse_graph_op(graph, "reduce_sum", &product, 1, NULL, &loss, NULL));
  CHECK(sdfuse_graph_rename(graph, loss, "loss") && sdfuse_graph_find(graph, "loss", &loss));
  CHECK_FAILS(sdfuse_graph_op(graph, "neg", &unknown, 1, NULL, &product, NULL), "no value number");
  CHECK_FAILS(sdfuse_graph_find(NULL, "loss", &loss), "pointer is null");

  callsAFunction(graph, loss, factors[1], viewOfPair(input));
  trains(graph, loss, factors[1], viewOfPair(input));
  savesAndResumes(graph, loss);
  leavesTheRankAndTheInputToTheCall(viewOfPair(input));
  keepsEachAnswerOnce(graph);
  runsOneOp(viewOfPair(input));
  sdfuse_graph_free(graph);
  return 0;
}

/* The C API, for other languages to bind. It mirrors the C++ API, whose rules apply.
 *
 * A function that can fail returns false, changes none of its out-parameters, and leaves a message
 * for sdfuse_last_error. A list may be null if its count is 0. Each `free` accepts null. */

#ifndef SDFUSE_C_API_H
#define SDFUSE_C_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming) */

/* ND4J's codes. */
enum {
  SDFUSE_BOOL = 1,
  SDFUSE_FLOAT16 = 3,
  SDFUSE_FLOAT32 = 5,
  SDFUSE_FLOAT64 = 6,
  SDFUSE_INT32 = 9,
  SDFUSE_INT64 = 10,
  SDFUSE_UINT8 = 11,
  SDFUSE_BFLOAT16 = 17
};

typedef struct sdfuse_graph sdfuse_graph;
typedef struct sdfuse_function sdfuse_function;
typedef struct sdfuse_trainer sdfuse_trainer;
/* A list of arrays that the library allocated. */
typedef struct sdfuse_arrays sdfuse_arrays;

/* From dlpack.h, version 1. */
struct DLManagedTensorVersioned;
typedef struct DLManagedTensorVersioned sdfuse_tensor;

/* A value of one graph, valid as long as that graph. 0 stands for an absent input. */
typedef uint64_t sdfuse_value;

/* Elements that belong to someone else. A zeroed view stands for an absent input. */
typedef struct {
  void *data;
  int32_t dtype;
  size_t rank;
  const int64_t *shape;
  /* In bytes; null for dense row-major elements. */
  const int64_t *strides;
} sdfuse_view;

/* In place of a rank that only a call decides. Such a dtype is 0. */
#define SDFUSE_UNKNOWN_RANK SIZE_MAX

/* The lists of values that a graph has. */
enum {
  SDFUSE_PLACEHOLDERS,
  SDFUSE_VARIABLES,
  SDFUSE_CONSTANTS,
  SDFUSE_OUTPUTS,
  SDFUSE_LOSSES,
  SDFUSE_FEATURES,
  SDFUSE_LABELS
};

/* The strings and extents live as long as the graph, function or trainer that was asked. */
typedef struct {
  const char *name;
  int32_t dtype;
  size_t rank;
  /* With -1 for each dynamic extent. */
  const int64_t *shape;
  /* A call may pass a zeroed view for it. */
  bool has_default;
} sdfuse_tensor_info;

/* One op of a graph. The strings live as long as the graph. */
typedef struct {
  const char *op;
  /* The name of its first result. */
  const char *name;
  bool is_deferred;
  /* What sdfuse lacks to run it; empty if nothing. */
  const char *missing;
} sdfuse_op_summary;

/* The argument lists of ND4J's DynamicCustomOp. A null pointer to it stands for empty lists. */
typedef struct {
  const int64_t *iargs;
  size_t num_iargs;
  const double *targs;
  size_t num_targs;
  const bool *bargs;
  size_t num_bargs;
  const int32_t *dargs;
  size_t num_dargs;
} sdfuse_arguments;

/* Lets the caller own the results. `allocate` stores memory for the next result's dense row-major
 * elements, or returns false to make the call fail. It runs on the calling thread. */
typedef struct {
  bool (*allocate)(void *context, int32_t dtype, const int64_t *shape, size_t rank, void **memory);
  void *context;
} sdfuse_allocator;

/* What to compile. Zeroed options are the defaults, and no outputs are the graph's own. */
typedef struct {
  const sdfuse_value *outputs;
  size_t num_outputs;
  const sdfuse_value *gradients;
  size_t num_gradients;
  const char *target;
  int32_t threads;
  bool tf32;
} sdfuse_compile_request;

/* How to train. A zeroed option is off. */
typedef struct {
  /* An updater op, such as "adam_updater", and its hyperparameters but for the learning rate.
   * Null to continue the graph's own training. */
  const char *updater;
  const double *hyperparameters;
  size_t num_hyperparameters;
  double learning_rate;
  /* If set, gives the learning rate of each iteration instead. */
  double (*schedule)(int64_t iteration, void *context);
  void *schedule_context;
  /* By default, every float variable that the loss depends on. */
  const sdfuse_value *variables;
  size_t num_variables;
  double clip_value, clip_norm, clip_global_norm, l1, l2, weight_decay;
  int32_t threads;
  const char *target;
  bool tf32;
} sdfuse_training_options;

/* That of the library which is loaded, as MAJOR.MINOR.PATCH. */
const char *sdfuse_version(void);

/* The message of this thread's last failure, valid until its next one. */
const char *sdfuse_last_error(void);

/* Graphs */

bool sdfuse_graph_create(sdfuse_graph **graph);
void sdfuse_graph_free(sdfuse_graph *graph);
bool sdfuse_graph_load(const char *path, sdfuse_graph **graph);
bool sdfuse_graph_load_bytes(const void *bytes, size_t size, sdfuse_graph **graph);
bool sdfuse_graph_save(sdfuse_graph *graph, const char *path);
/* `rank` may be SDFUSE_UNKNOWN_RANK. */
bool sdfuse_graph_placeholder(sdfuse_graph *graph, const char *name, int32_t dtype,
                              const int64_t *shape, size_t rank, sdfuse_value *value);
bool sdfuse_graph_var(sdfuse_graph *graph, const char *name, const sdfuse_view *initial,
                      sdfuse_value *value);
bool sdfuse_graph_constant(sdfuse_graph *graph, const char *name, const sdfuse_view *contents,
                           sdfuse_value *value);
/* The results are `*first`, `*first + 1`, and so on. `num_results` may be null. */
bool sdfuse_graph_op(sdfuse_graph *graph, const char *name, const sdfuse_value *inputs,
                     size_t num_inputs, const sdfuse_arguments *arguments, sdfuse_value *first,
                     size_t *num_results);
/* The gradients are `*first`, `*first + 1`, and so on. */
bool sdfuse_graph_grad(sdfuse_graph *graph, sdfuse_value of, const sdfuse_value *wrt,
                       size_t num_wrt, sdfuse_value *first);
bool sdfuse_graph_find(sdfuse_graph *graph, const char *name, sdfuse_value *value);
/* The values of SDFUSE_PLACEHOLDERS or of another list are `*first`, `*first + 1`, and so on. */
bool sdfuse_graph_list(sdfuse_graph *graph, int32_t list, sdfuse_value *first, size_t *count);
/* For SDFUSE_OUTPUTS and the lists after it. */
bool sdfuse_graph_set_list(sdfuse_graph *graph, int32_t list, const sdfuse_value *values,
                           size_t count);
/* The list lives as long as the graph. */
bool sdfuse_graph_ops(sdfuse_graph *graph, const sdfuse_op_summary **ops, size_t *count);
bool sdfuse_graph_set_default(sdfuse_graph *graph, sdfuse_value placeholder,
                              const sdfuse_view *contents);
bool sdfuse_graph_make_trainable(sdfuse_graph *graph, const sdfuse_value *constants, size_t count);
bool sdfuse_graph_rename(sdfuse_graph *graph, sdfuse_value value, const char *name);
bool sdfuse_graph_info(sdfuse_graph *graph, sdfuse_value value, sdfuse_tensor_info *info);
/* A list of one array: a copy of the variable as it is now. */
bool sdfuse_graph_value(sdfuse_graph *graph, sdfuse_value variable, sdfuse_arrays **copy);
bool sdfuse_graph_assign(sdfuse_graph *graph, sdfuse_value variable, const sdfuse_view *contents);
bool sdfuse_graph_share(sdfuse_graph *graph, sdfuse_value variable, const sdfuse_view *memory);
bool sdfuse_graph_share_updater_state(sdfuse_graph *graph, sdfuse_value variable, const char *key,
                                      const sdfuse_view *memory);
bool sdfuse_graph_set_progress(sdfuse_graph *graph, int64_t iteration, int64_t epoch);
/* The text stays valid until this thread's next call of this function. */
bool sdfuse_graph_lower(sdfuse_graph *graph, const sdfuse_compile_request *request,
                        const char *stage, const char **text);

/* Functions */

/* A null request is a zeroed one. */
bool sdfuse_graph_compile(sdfuse_graph *graph, const sdfuse_compile_request *request,
                          sdfuse_function **function);
void sdfuse_function_free(sdfuse_function *function);
size_t sdfuse_function_num_inputs(const sdfuse_function *function);
size_t sdfuse_function_num_results(const sdfuse_function *function);
bool sdfuse_function_input(const sdfuse_function *function, size_t index, sdfuse_tensor_info *info);
bool sdfuse_function_result(const sdfuse_function *function, size_t index,
                            sdfuse_tensor_info *info);
bool sdfuse_function_call(const sdfuse_function *function, const sdfuse_view *inputs,
                          size_t num_inputs, sdfuse_arrays **results);
bool sdfuse_function_call_into(const sdfuse_function *function, const sdfuse_view *inputs,
                               size_t num_inputs, const sdfuse_view *outputs, size_t num_outputs);
bool sdfuse_function_call_with(const sdfuse_function *function, const sdfuse_view *inputs,
                               size_t num_inputs, sdfuse_allocator results);
/* Lists the kernels, and times them if `inputs` is not null. The text stays valid until this
 * thread's next call of this function. */
bool sdfuse_function_explain(const sdfuse_function *function, const sdfuse_view *inputs,
                             size_t num_inputs, const char **text);

/* Single ops */

bool sdfuse_exec_op(const char *name, const sdfuse_view *inputs, size_t num_inputs,
                    const sdfuse_arguments *arguments, sdfuse_arrays **results);
bool sdfuse_exec_op_into(const char *name, const sdfuse_view *inputs, size_t num_inputs,
                         const sdfuse_arguments *arguments, const sdfuse_view *outputs,
                         size_t num_outputs);
bool sdfuse_exec_op_with(const char *name, const sdfuse_view *inputs, size_t num_inputs,
                         const sdfuse_arguments *arguments, sdfuse_allocator results);
/* The catalogue's names in turn, and null past the last. They live as long as the process. */
const char *sdfuse_op_name(size_t index);

/* Training */

/* A loss of 0 and null options stand for the graph's own. */
bool sdfuse_graph_trainer(sdfuse_graph *graph, sdfuse_value loss,
                          const sdfuse_training_options *options, sdfuse_trainer **trainer);
void sdfuse_trainer_free(sdfuse_trainer *trainer);
size_t sdfuse_trainer_num_inputs(const sdfuse_trainer *trainer);
bool sdfuse_trainer_input(const sdfuse_trainer *trainer, size_t index, sdfuse_tensor_info *info);
int64_t sdfuse_trainer_iteration(const sdfuse_trainer *trainer);
int64_t sdfuse_trainer_epoch(const sdfuse_trainer *trainer);
bool sdfuse_trainer_finish_epoch(sdfuse_trainer *trainer);
/* `loss` gets a list of one array. */
bool sdfuse_trainer_step(sdfuse_trainer *trainer, const sdfuse_view *inputs, size_t num_inputs,
                         sdfuse_arrays **loss);

/* Arrays */

size_t sdfuse_arrays_count(const sdfuse_arrays *arrays);
/* The view is dense, and valid until the list is freed. */
bool sdfuse_arrays_at(sdfuse_arrays *arrays, size_t index, sdfuse_view *view);
void sdfuse_arrays_free(sdfuse_arrays *arrays);

/* Arrays on a GPU
 *
 * The work goes to the device's default stream, and may still be queued when a function returns.
 * An input tensor must be ready for that stream, and stays the caller's, who keeps it until the
 * work has run. The caller ends each tensor that it gets by calling its deleter. `stream` is the
 * CUstream that will use the results, and is made to wait for them; null is the default stream. */

bool sdfuse_to_device(const sdfuse_view *view, int32_t device, void *stream, sdfuse_tensor **copy);
/* `copy` gets a list of one array. */
bool sdfuse_to_host(const sdfuse_tensor *tensor, sdfuse_arrays **copy);
/* `results` has room for `sdfuse_function_num_results` of them. */
bool sdfuse_function_call_dlpack(const sdfuse_function *function, sdfuse_tensor *const *inputs,
                                 size_t num_inputs, void *stream, sdfuse_tensor **results);
bool sdfuse_trainer_step_dlpack(sdfuse_trainer *trainer, sdfuse_tensor *const *inputs,
                                size_t num_inputs, void *stream, sdfuse_tensor **loss);
/* A null input is an absent one. Fails unless the op has `num_results` results. */
bool sdfuse_exec_op_dlpack(const char *name, sdfuse_tensor *const *inputs, size_t num_inputs,
                           const sdfuse_arguments *arguments, void *stream, sdfuse_tensor **results,
                           size_t num_results);
/* Waits for the work queued so far, and reports any fault in it. */
bool sdfuse_synchronize(int32_t device);

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif

// The methods of the class sdfuse.Native. Each makes one call of the C API, or fetches one list.

#include "bindings/java/core/src/main/cpp/Marshal.h"

#include "sdfuse/Array.h"

#include <algorithm>
#include <memory>

namespace sdfuse::java {
namespace {

using Graph = sdfuse_graph *;
using Function = sdfuse_function *;
using Trainer = sdfuse_trainer *;

/// What a C function stores through its last parameter.
template <typename T>
T fetch(JNIEnv *env, auto function, auto... arguments) {
  T result{};
  check(env, function(arguments..., &result));
  return result;
}

Graph load(JNIEnv *env, jbyteArray path) {
  return fetch<Graph>(env, sdfuse_graph_load, toString(env, path).c_str());
}

Graph loadBytes(JNIEnv *env, jbyteArray contents) {
  std::string bytes = toString(env, contents);
  return fetch<Graph>(env, sdfuse_graph_load_bytes, bytes.data(), bytes.size());
}

void freeGraph(JNIEnv *, Graph graph) { sdfuse_graph_free(graph); }

void save(JNIEnv *env, Graph graph, jbyteArray path) {
  check(env, sdfuse_graph_save(graph, toString(env, path).c_str()));
}

sdfuse_value find(JNIEnv *env, Graph graph, jbyteArray name) {
  return fetch<sdfuse_value>(env, sdfuse_graph_find, graph, toString(env, name).c_str());
}

jobjectArray list(JNIEnv *env, Graph graph, jint which) {
  sdfuse_value first = 0;
  std::vector<sdfuse_tensor_info> infos(
      fetch<size_t>(env, sdfuse_graph_list, graph, which, &first));
  for (sdfuse_tensor_info &info : infos)
    check(env, sdfuse_graph_info(graph, first++, &info));
  return toInfos(env, infos);
}

void setLosses(JNIEnv *env, Graph graph, jlongArray losses) {
  std::vector<sdfuse_value> values = toValues(env, losses);
  check(env, sdfuse_graph_set_list(graph, SDFUSE_LOSSES, values.data(), values.size()));
}

jobjectArray ops(JNIEnv *env, Graph graph) {
  const sdfuse_op_summary *summaries = nullptr;
  std::vector<const char *> names(fetch<size_t>(env, sdfuse_graph_ops, graph, &summaries));
  std::ranges::transform(summaries, summaries + names.size(), names.begin(),
                         &sdfuse_op_summary::op);
  return toTexts(env, names);
}

sdfuse_value addOp(JNIEnv *env, Graph graph, jbyteArray name, jlongArray inputs) {
  std::vector<sdfuse_value> values = toValues(env, inputs);
  sdfuse_value result = 0;
  check(env, sdfuse_graph_op(graph, toString(env, name).c_str(), values.data(), values.size(),
                             nullptr, &result, nullptr));
  return result;
}

void makeTrainable(JNIEnv *env, Graph graph, sdfuse_value constant) {
  check(env, sdfuse_graph_make_trainable(graph, &constant, 1));
}

void value(JNIEnv *env, Graph graph, sdfuse_value variable, jobject results) {
  Results{env, results}.copyFrom(fetch<sdfuse_arrays *>(env, sdfuse_graph_value, graph, variable));
}

void assign(JNIEnv *env, Graph graph, sdfuse_value variable, jlongArray view) {
  check(env, sdfuse_graph_assign(graph, variable, Views(env, view).data()));
}

void share(JNIEnv *env, Graph graph, sdfuse_value variable, jlongArray view) {
  check(env, sdfuse_graph_share(graph, variable, Views(env, view).data()));
}

void shareUpdaterState(JNIEnv *env, Graph graph, sdfuse_value variable, jbyteArray key,
                       jlongArray view) {
  check(env, sdfuse_graph_share_updater_state(graph, variable, toString(env, key).c_str(),
                                              Views(env, view).data()));
}

void setProgress(JNIEnv *env, Graph graph, jlong iteration, jlong epoch) {
  check(env, sdfuse_graph_set_progress(graph, iteration, epoch));
}

Function compile(JNIEnv *env, Graph graph, jlongArray outputs, jlongArray gradients, jint threads) {
  std::vector<sdfuse_value> results = toValues(env, outputs), wrt = toValues(env, gradients);
  sdfuse_compile_request request{.outputs = results.data(),
                                 .num_outputs = results.size(),
                                 .gradients = wrt.data(),
                                 .num_gradients = wrt.size(),
                                 .threads = threads};
  return fetch<Function>(env, sdfuse_graph_compile, graph, &request);
}

void freeFunction(JNIEnv *, Function function) { sdfuse_function_free(function); }

jobjectArray inputsOf(JNIEnv *env, auto *callable, auto count, auto describe) {
  std::vector<sdfuse_tensor_info> infos(count(callable));
  for (size_t index = 0; index < infos.size(); ++index)
    check(env, describe(callable, index, &infos[index]));
  return toInfos(env, infos);
}

jobjectArray functionInputs(JNIEnv *env, Function function) {
  return inputsOf(env, function, sdfuse_function_num_inputs, sdfuse_function_input);
}

void call(JNIEnv *env, Function function, jlongArray inputs, jobject receiver) {
  Views views(env, inputs);
  Results results{env, receiver};
  check(env, sdfuse_function_call_with(function, views.data(), views.size(), results.allocator()));
}

jbyteArray explain(JNIEnv *env, Function function, jlongArray inputs) {
  Views views(env, inputs);
  return toBytes(
      env, fetch<const char *>(env, sdfuse_function_explain, function, views.data(), views.size()));
}

Trainer trainer(JNIEnv *env, Graph graph, jlongArray trained, jint threads) {
  std::vector<sdfuse_value> variables = toValues(env, trained);
  sdfuse_training_options options{
      .variables = variables.data(), .num_variables = variables.size(), .threads = threads};
  return fetch<Trainer>(env, sdfuse_graph_trainer, graph, sdfuse_value{0}, &options);
}

void freeTrainer(JNIEnv *, Trainer trainer) { sdfuse_trainer_free(trainer); }

jobjectArray trainerInputs(JNIEnv *env, Trainer trainer) {
  return inputsOf(env, trainer, sdfuse_trainer_num_inputs, sdfuse_trainer_input);
}

void step(JNIEnv *env, Trainer trainer, jlongArray inputs, jobject loss) {
  Views views(env, inputs);
  Results{env, loss}.copyFrom(
      fetch<sdfuse_arrays *>(env, sdfuse_trainer_step, trainer, views.data(), views.size()));
}

void finishEpoch(JNIEnv *env, Trainer trainer) { check(env, sdfuse_trainer_finish_epoch(trainer)); }

/// Writes into `outputs`, unless that is null.
void exec(JNIEnv *env, jbyteArray op, jlongArray inputs, jlongArray iargs, jdoubleArray targs,
          jbooleanArray bargs, jintArray dargs, jlongArray outputs, jobject receiver) {
  std::vector integers = toVector(env, iargs);
  std::vector reals = toVector(env, targs, &JNIEnv::GetDoubleArrayRegion);
  std::vector bytes = toVector(env, bargs, &JNIEnv::GetBooleanArrayRegion);
  std::vector dtypes = toVector(env, dargs, &JNIEnv::GetIntArrayRegion);
  auto flags = std::make_unique<bool[]>(bytes.size());
  std::ranges::copy(bytes, flags.get());
  sdfuse_arguments arguments{integers.data(), integers.size(), reals.data(),  reals.size(),
                             flags.get(),     bytes.size(),    dtypes.data(), dtypes.size()};

  std::string name = toString(env, op);
  Views views(env, inputs);
  if (outputs) {
    Views targets(env, outputs);
    return check(env, sdfuse_exec_op_into(name.c_str(), views.data(), views.size(), &arguments,
                                          targets.data(), targets.size()));
  }
  Results results{env, receiver};
  check(env, sdfuse_exec_op_with(name.c_str(), views.data(), views.size(), &arguments,
                                 results.allocator()));
}

jobjectArray opNames(JNIEnv *env) {
  std::vector<const char *> names;
  while (const char *name = sdfuse_op_name(names.size()))
    names.push_back(name);
  return toTexts(env, names);
}

Array *newBlock(JNIEnv *, jlong bytes) {
  try {
    return new Array(Array::uninitialized(DType::UInt8, Shape{bytes}));
  } catch (const Error &) {
    throw std::bad_alloc();
  }
}

void *blockAddress(JNIEnv *, Array *block) { return block->data(); }

void freeBlock(JNIEnv *, Array *block) { delete block; }

/// Adds the class to a method's parameters, and keeps C++'s exceptions from reaching Java.
template <auto method>
struct Guarded;

template <typename Result, typename... Parameters, Result (*method)(JNIEnv *, Parameters...)>
struct Guarded<method> {
  static Result call(JNIEnv *env, jclass, Parameters... parameters) {
    try {
      return method(env, parameters...);
    } catch (const Pending &) {
      return Result();
    } catch (const std::bad_alloc &) {
      raiseOutOfMemory(env);
      return Result();
    }
  }
};

template <auto method>
JNINativeMethod entry(const char *name, const char *signature) {
  return {const_cast<char *>(name), const_cast<char *>(signature),
          reinterpret_cast<void *>(&Guarded<method>::call)};
}

bool registerMethods(JNIEnv *env) {
  static_assert(sizeof(Graph) == sizeof(jlong), "Java holds the pointers as longs");
  const JNINativeMethod methods[] = {
      entry<load>("load", "([B)J"),
      entry<loadBytes>("loadBytes", "([B)J"),
      entry<freeGraph>("freeGraph", "(J)V"),
      entry<save>("save", "(J[B)V"),
      entry<find>("find", "(J[B)J"),
      entry<list>("list", "(JI)[Lsdfuse/TensorInfo;"),
      entry<setLosses>("setLosses", "(J[J)V"),
      entry<ops>("ops", "(J)[[B"),
      entry<addOp>("addOp", "(J[B[J)J"),
      entry<makeTrainable>("makeTrainable", "(JJ)V"),
      entry<value>("value", "(JJLsdfuse/Results;)V"),
      entry<assign>("assign", "(JJ[J)V"),
      entry<share>("share", "(JJ[J)V"),
      entry<shareUpdaterState>("shareUpdaterState", "(JJ[B[J)V"),
      entry<setProgress>("setProgress", "(JJJ)V"),
      entry<compile>("compile", "(J[J[JI)J"),
      entry<freeFunction>("freeFunction", "(J)V"),
      entry<functionInputs>("functionInputs", "(J)[Lsdfuse/TensorInfo;"),
      entry<call>("call", "(J[JLsdfuse/Results;)V"),
      entry<explain>("explain", "(J[J)[B"),
      entry<trainer>("trainer", "(J[JI)J"),
      entry<freeTrainer>("freeTrainer", "(J)V"),
      entry<trainerInputs>("trainerInputs", "(J)[Lsdfuse/TensorInfo;"),
      entry<step>("step", "(J[JLsdfuse/Results;)V"),
      entry<finishEpoch>("finishEpoch", "(J)V"),
      entry<exec>("exec", "([B[J[J[D[Z[I[JLsdfuse/Results;)V"),
      entry<opNames>("opNames", "()[[B"),
      entry<newBlock>("newBlock", "(J)J"),
      entry<blockAddress>("blockAddress", "(J)J"),
      entry<freeBlock>("freeBlock", "(J)V"),
  };
  jclass owner = env->FindClass("sdfuse/Native");
  return owner && env->RegisterNatives(owner, methods, std::size(methods)) == JNI_OK;
}

} // namespace
} // namespace sdfuse::java

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *) {
  JNIEnv *env = nullptr;
  bool isReady = vm->GetEnv(reinterpret_cast<void **>(&env), JNI_VERSION_10) == JNI_OK &&
                 sdfuse::java::findClasses(env) && sdfuse::java::registerMethods(env);
  return isReady ? JNI_VERSION_10 : JNI_ERR;
}

// Conversions between Java's values and those of the C API.

#pragma once

#include "sdfuse/c_api.h"

#include <jni.h>

#include <span>
#include <string>
#include <vector>

namespace sdfuse::java {

/// Unwinds to the native method, which returns to Java with an exception pending.
struct Pending {};

/// Looks up the classes that the functions below need.
bool findClasses(JNIEnv *env);

/// Raises the C API's last error unless `succeeded`. An exception that is pending takes its place.
void check(JNIEnv *env, bool succeeded);
void raiseOutOfMemory(JNIEnv *env);

/// Text crosses as UTF-8 bytes, since JNI's own strings are not UTF-8.
std::string toString(JNIEnv *env, jbyteArray bytes);
jbyteArray toBytes(JNIEnv *env, std::string_view text);
jobjectArray toTexts(JNIEnv *env, std::span<const char *const> texts);

template <typename Array = jlongArray, typename Element = jlong>
std::vector<Element> toVector(JNIEnv *env, Array array,
                              void (JNIEnv::*read)(Array, jsize, jsize,
                                                   Element *) = &JNIEnv::GetLongArrayRegion) {
  std::vector<Element> elements(env->GetArrayLength(array));
  (env->*read)(array, 0, std::ssize(elements), elements.data());
  return elements;
}

std::vector<sdfuse_value> toValues(JNIEnv *env, jlongArray array);
jlongArray toLongs(JNIEnv *env, std::span<const int64_t> numbers);

/// An array of `sdfuse.TensorInfo`.
jobjectArray toInfos(JNIEnv *env, std::span<const sdfuse_tensor_info> infos);

/// The arrays that `sdfuse.Views` has encoded.
class Views {
public:
  Views(JNIEnv *env, jlongArray encoded);

  const sdfuse_view *data() const { return views.data(); }
  size_t size() const { return views.size(); }

private:
  std::vector<int64_t> words;
  std::vector<sdfuse_view> views;
};

/// Has an `sdfuse.Results` allocate the results of a call.
struct Results {
  JNIEnv *env;
  jobject receiver;

  sdfuse_allocator allocator();
  /// Takes over `arrays`, and hands Java a copy of the first.
  void copyFrom(sdfuse_arrays *arrays);
};

} // namespace sdfuse::java

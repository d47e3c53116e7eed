#include "bindings/java/core/src/main/cpp/Marshal.h"

#include "sdfuse/Array.h"

#include <algorithm>
#include <bit>
#include <memory>

namespace sdfuse::java {
namespace {

struct Method {
  jclass owner = nullptr;
  jmethodID id = nullptr;

  bool find(JNIEnv *env, const char *className, const char *name, const char *signature) {
    jclass found = env->FindClass(className);
    owner = found ? static_cast<jclass>(env->NewGlobalRef(found)) : nullptr;
    id = owner ? env->GetMethodID(owner, name, signature) : nullptr;
    return id != nullptr;
  }
};

Method newException, newInfo, allocateResult;

template <typename T>
T made(T object) {
  if (!object)
    throw Pending();
  return object;
}

template <typename T>
jobjectArray toObjects(JNIEnv *env, jclass type, std::span<const T> entries, auto convert) {
  auto count = static_cast<jsize>(entries.size());
  jobjectArray array = made(env->NewObjectArray(count, type, nullptr));
  for (jsize index = 0; index < count; ++index) {
    check(env, env->PushLocalFrame(/*capacity=*/4) == JNI_OK);
    env->SetObjectArrayElement(array, index, convert(entries[index]));
    env->PopLocalFrame(nullptr);
  }
  return array;
}

bool allocate(void *context, int32_t dtype, const int64_t *shape, size_t rank, void **memory) {
  auto [env, receiver] = *static_cast<Results *>(context);
  jlongArray extents = env->NewLongArray(static_cast<jsize>(rank));
  if (!extents)
    return false;
  env->SetLongArrayRegion(extents, 0, static_cast<jsize>(rank), shape);
  *memory = std::bit_cast<void *>(env->CallLongMethod(receiver, allocateResult.id, dtype, extents));
  env->DeleteLocalRef(extents);
  return !env->ExceptionCheck();
}

} // namespace

bool findClasses(JNIEnv *env) {
  return newException.find(env, "sdfuse/SdfuseException", "<init>", "([B)V") &&
         newInfo.find(env, "sdfuse/TensorInfo", "<init>", "([BI[JZ)V") &&
         allocateResult.find(env, "sdfuse/Results", "allocate", "(I[J)J");
}

void check(JNIEnv *env, bool succeeded) {
  if (succeeded)
    return;
  if (!env->ExceptionCheck()) {
    jbyteArray message = toBytes(env, sdfuse_last_error());
    env->Throw(static_cast<jthrowable>(
        made(env->NewObject(newException.owner, newException.id, message))));
  }
  throw Pending();
}

void raiseOutOfMemory(JNIEnv *env) {
  if (jclass type = env->FindClass("java/lang/OutOfMemoryError"))
    env->ThrowNew(type, "sdfuse is out of native memory");
}

std::string toString(JNIEnv *env, jbyteArray bytes) {
  jsize size = env->GetArrayLength(bytes);
  std::string text(size, '\0');
  env->GetByteArrayRegion(bytes, 0, size, reinterpret_cast<jbyte *>(text.data()));
  return text;
}

jbyteArray toBytes(JNIEnv *env, std::string_view text) {
  auto size = static_cast<jsize>(text.size());
  jbyteArray bytes = made(env->NewByteArray(size));
  env->SetByteArrayRegion(bytes, 0, size,
                          reinterpret_cast<const jbyte *>(std::to_address(text.begin())));
  return bytes;
}

jobjectArray toTexts(JNIEnv *env, std::span<const char *const> texts) {
  return toObjects(env, made(env->FindClass("[B")), texts,
                   [&](const char *text) { return toBytes(env, text); });
}

std::vector<sdfuse_value> toValues(JNIEnv *env, jlongArray array) {
  std::vector<int64_t> numbers = toVector(env, array);
  return {numbers.begin(), numbers.end()};
}

jlongArray toLongs(JNIEnv *env, std::span<const int64_t> numbers) {
  auto size = static_cast<jsize>(numbers.size());
  jlongArray array = made(env->NewLongArray(size));
  env->SetLongArrayRegion(array, 0, size, numbers.data());
  return array;
}

jobjectArray toInfos(JNIEnv *env, std::span<const sdfuse_tensor_info> infos) {
  return toObjects(env, newInfo.owner, infos, [&](const sdfuse_tensor_info &info) {
    jlongArray shape =
        info.rank == SDFUSE_UNKNOWN_RANK ? nullptr : toLongs(env, {info.shape, info.rank});
    return made(env->NewObject(newInfo.owner, newInfo.id, toBytes(env, info.name), info.dtype,
                               shape, info.has_default));
  });
}

Views::Views(JNIEnv *env, jlongArray encoded) : words(toVector(env, encoded)) {
  constexpr size_t headerWords = 3;
  views.reserve(words.size() / headerWords);
  for (size_t at = 0; at < words.size(); at += headerWords + 2 * views.back().rank) {
    auto rank = static_cast<size_t>(words[at + 2]);
    const int64_t *shape = words.data() + at + headerWords;
    views.push_back({std::bit_cast<void *>(words[at]), static_cast<int32_t>(words[at + 1]), rank,
                     shape, shape + rank});
  }
}

sdfuse_allocator Results::allocator() { return {allocate, this}; }

void Results::copyFrom(sdfuse_arrays *arrays) {
  std::unique_ptr<sdfuse_arrays, decltype(&sdfuse_arrays_free)> owner(arrays, sdfuse_arrays_free);
  sdfuse_view view{};
  void *memory = nullptr;
  check(env, sdfuse_arrays_at(arrays, 0, &view) &&
                 allocate(this, view.dtype, view.shape, view.rank, &memory));
  size_t bytes = elementCount({view.shape, view.rank}) * byteSize(DType{view.dtype});
  std::copy_n(static_cast<const std::byte *>(view.data), bytes, static_cast<std::byte *>(memory));
}

} // namespace sdfuse::java

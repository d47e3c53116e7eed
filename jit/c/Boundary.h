// What every function of the C API does with its parameters and its errors.

#pragma once

#include "jit/support/Fail.h"

#include "sdfuse/Value.h"
#include "sdfuse/c_api.h"

namespace sdfuse::c {

/// For `sdfuse_last_error`.
void noteError(const char *message) noexcept;

bool attempt(auto action) noexcept {
  try {
    action();
    return true;
  } catch (const std::exception &error) {
    noteError(error.what());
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

auto &entryAt(auto &list, size_t index) {
  if (index >= list.size())
    fail("index {0} is beyond a list of {1}", index, list.size());
  return list[index];
}

template <typename View>
View toView(const sdfuse_view &view) {
  return {view.data, DType{view.dtype}, listOf(view.shape, view.rank),
          listOf(view.strides, view.strides ? view.rank : 0)};
}

inline std::vector<ArrayView> inputViews(const sdfuse_view *views, size_t count) {
  return convertList(views, count, toView<ArrayView>);
}

Arguments toArguments(const sdfuse_arguments *lists);

/// The result refers to the name and the shape of `info`.
sdfuse_tensor_info lend(const TensorInfo &info);

} // namespace sdfuse::c

// Compiled code, and the ways to call it.

#pragma once

#include "sdfuse/Explanation.h"
#include "sdfuse/TensorInfo.h"

#include <array>
#include <concepts>

namespace sdfuse {

class Callable;
class DeviceArray;

struct CompileOptions {
  /// "cpu", "cuda", a device such as "cuda:1", or an architecture such as "cpu:x86-64-v3" or
  /// "cuda:sm_80".
  std::string target = "cpu";
  /// The most threads that a call uses. 0 is as many as the process may run at once.
  int threads = 0;
  /// Without fusion each primitive is a kernel of its own.
  bool fuse = true;
  /// Lets a GPU round the operands of float32 products to 11 significant bits, for its tensor
  /// cores.
  bool tf32 = false;
};

/// The arrays that a call takes, in any of the usual forms. It only refers to them.
class ArrayViews {
public:
  // NOLINTBEGIN(google-explicit-constructor)
  ArrayViews() = default;
  ArrayViews(std::span<const ArrayView> views) : views(views) {}
  ArrayViews(const std::vector<ArrayView> &views) : views(views) {}
  ArrayViews(std::initializer_list<ArrayView> views) : views(views) {}
  ArrayViews(const std::vector<Array> &arrays) : held(arrays.begin(), arrays.end()), views(held) {}
  ArrayViews(const ArrayViews &) = delete;
  operator std::span<const ArrayView>() const { return views; }
  // NOLINTEND(google-explicit-constructor)

private:
  std::vector<ArrayView> held;
  std::span<const ArrayView> views;
};

/// Lets a language binding own the results of a call. The methods run on the calling thread.
class SDFUSE_API Caller {
public:
  virtual ~Caller() = default;
  /// Memory for the next result's dense row-major elements, which overlaps nothing.
  virtual void *allocateResult(DType dtype, ShapeRef shape) = 0;
  /// Offers the next result where a GPU will compute it. If this declines, the result is copied to
  /// the memory from `allocateResult`.
  virtual bool adoptResult(const DeviceArray &) { return false; }
  /// The call is about to compute, compile or wait for more than a few microseconds.
  virtual void willBlock() noexcept {}
};

/// A compiled part of a graph. It sees the variables' current values, outlives its graph, and may
/// be called from many threads at once.
class SDFUSE_API Function {
public:
  explicit Function(std::shared_ptr<const Callable> callable) : callable(std::move(callable)) {}

  /// The placeholders that the results depend on, in order of creation.
  const std::vector<TensorInfo> &inputs() const;
  /// The outputs and then the gradients.
  const std::vector<TensorInfo> &results() const;

  /// An input that has a default may be an absent view, or be left off the end.
  std::vector<Array> call(const ArrayViews &inputs) const;
  /// Writes into the caller's buffers, which must not overlap each other. One may overlap an input:
  /// the function runs in place where it can, and through a temporary where it cannot.
  void call(const ArrayViews &inputs, const std::vector<MutableView> &outputs) const;
  void call(std::span<const ArrayView> inputs, Caller &caller) const;

  template <std::convertible_to<ArrayView>... Inputs>
  std::vector<Array> operator()(const Inputs &...inputs) const {
    const std::array<ArrayView, sizeof...(Inputs)> views{inputs...};
    return call(std::span<const ArrayView>(views));
  }

  /// The function's kernels, and why there are no fewer. It takes about as long as compiling.
  Explanation explain() const;
  /// Also times each kernel on `inputs`.
  Explanation explain(const ArrayViews &inputs) const;

private:
  std::shared_ptr<const Callable> callable;
};

} // namespace sdfuse

// Python's arrays as views, and results as NumPy arrays. Only Arrays.cpp uses NumPy's C API.

#pragma once

#include "sdfuse/DeviceArray.h"

#include <nanobind/nanobind.h>

#include <forward_list>
#include <optional>

namespace sdfuse::python {

namespace nb = nanobind;

void importNumpy();

/// From a name or anything that `numpy.dtype` takes.
DType toDType(nb::handle object);
nb::object toNumpyDType(DType dtype);

/// Takes over the array's memory.
nb::object toNumpy(Array array);

/// The dtype of a list or a number, which has none of its own.
struct Conversion {
  /// If absent, integers are int64 and floats are `floats`.
  std::optional<DType> required;
  DType floats = DType::Float32;
};

/// Views of Python objects: NumPy arrays, DLPack tensors and buffers without a copy, lists and
/// numbers through one. The objects must outlive it.
class Views {
public:
  explicit Views(size_t capacity);
  Views(const Views &) = delete;
  ~Views();

  /// None is an absent view.
  ArrayView add(nb::handle object, const Conversion &conversion = {});
  /// Refuses what is read-only or would be copied.
  MutableView addWritable(nb::handle object);

  std::span<const ArrayView> all() const { return {views, count}; }
  bool isAnyOnDevice() const { return hasDeviceArray; }

private:
  struct Borrowed;

  ArrayView borrow(nb::handle object, const Conversion &conversion);
  ArrayView note(const DeviceArray &array);

  size_t count = 0;
  bool hasDeviceArray = false;
  std::array<ArrayView, 4> few;
  std::vector<ArrayView> many;
  ArrayView *views = few.data();
  std::forward_list<std::shared_ptr<Borrowed>> borrowed;
};

/// Makes a call's results NumPy arrays, unless an input is on a GPU, where they then stay. It lets
/// other threads run once the call turns out long.
class NumpyCaller final : public Caller {
public:
  /// `results` is a list to append to, or a new tuple with room for them all.
  NumpyCaller(nb::handle results, const Views &inputs)
      : results(results), keepsOnDevice(inputs.isAnyOnDevice()) {}
  NumpyCaller(const NumpyCaller &) = delete;
  ~NumpyCaller() override { resume(); }

  void *allocateResult(DType dtype, ShapeRef shape) override;
  bool adoptResult(const DeviceArray &result) override;
  void willBlock() noexcept override;

private:
  void resume();
  void append(nb::object result);

  nb::handle results;
  bool keepsOnDevice;
  Py_ssize_t count = 0;
  PyThreadState *suspended = nullptr;
};

} // namespace sdfuse::python

// Arrays in a GPU's memory.
//
// All work on a device goes to its default stream, and a call may return before that work has run.
// Whatever reads the elements on the host waits for it.

#pragma once

#include "sdfuse/Function.h"

/// From dlpack.h, version 1.
struct DLManagedTensorVersioned;

namespace sdfuse {

/// Dense row-major elements on a CUDA device. Copies refer to the same elements, and
/// `Array(deviceArray)` brings them to the host.
class SDFUSE_API DeviceArray {
public:
  static DeviceArray uninitialized(DType dtype, ShapeRef shape, int device = 0);
  static DeviceArray copyOf(ArrayView source, int device = 0);

  /// Refers to elements that are on a device already. Holds `owner` until the last copy has gone,
  /// and the default stream has finished the work that was queued by then.
  static DeviceArray borrow(MutableView elements, std::shared_ptr<const void> owner);
  /// The array is read-only.
  static DeviceArray borrow(ArrayView elements, std::shared_ptr<const void> owner);

  /// Takes over `tensor`, even if it throws. Its elements must be ready for the default stream.
  static DeviceArray fromDlpack(DLManagedTensorVersioned *tensor);
  /// Shares the elements until the tensor's deleter runs. It calls `handTo(stream)`.
  DLManagedTensorVersioned *toDlpack(void *stream = nullptr) const;
  /// Makes a `CUstream` wait for the work queued so far, and lets it use the elements.
  void handTo(void *stream) const;

  DType dtype() const { return type; }
  const Shape &shape() const { return extents; }
  int device() const;
  bool isWritable() const;

  ArrayView view() const;
  MutableView mutableView() const;
  operator ArrayView() const { return view(); } // NOLINT(google-explicit-constructor)

private:
  struct Storage;

  DeviceArray(DType dtype, ShapeRef shape, std::shared_ptr<Storage> storage)
      : type(dtype), extents(shape.begin(), shape.end()), storage(std::move(storage)) {}

  DType type;
  Shape extents;
  std::shared_ptr<Storage> storage;
};

/// Leaves the results of a function, a training step or an op on the device that computes them.
struct SDFUSE_API DeviceResults final : Caller {
  bool adoptResult(const DeviceArray &result) override;
  /// Refuses a result that the CPU computes.
  void *allocateResult(DType dtype, ShapeRef shape) override;

  std::vector<DeviceArray> arrays;
};

/// Such as "NVIDIA H100 80GB HBM3".
SDFUSE_API std::string deviceName(int device = 0);
/// Waits for the work queued so far, and reports any fault in it.
SDFUSE_API void synchronize(int device = 0);
/// Gives the memory that is kept for later arrays back to the driver.
SDFUSE_API void releaseDeviceMemory(int device = 0);

} // namespace sdfuse

// The buffers of one call, in the order that an entry point takes them. `Program` fills either kind
// of frame in the same way.

#pragma once

#include "jit/call/Executable.h"
#include "jit/call/Layout.h"

#include "llvm/ADT/SmallVector.h"

namespace sdfuse {

class Frame {
public:
  void addExtents(ShapeRef shape, ShapeRef declared) {
    for (size_t axis = 0; axis < declared.size(); ++axis)
      if (declared[axis] == dynamic)
        words.push_back(shape[axis]);
  }

protected:
  explicit Frame(Caller &caller) : caller(caller) {}

  void addAddress(const void *address) { words.push_back(reinterpret_cast<abi::Word>(address)); }

  Caller &caller;
  llvm::SmallVector<abi::Word, 128> words;
};

class HostFrame : public Frame {
public:
  explicit HostFrame(Caller &caller) : Frame(caller) {}

  void addInput(const ArrayView &input) {
    addAddress(isDense(input) ? input.data : temporaries.emplace_back(input).data());
  }

  void addStored(const Stored &array) { addAddress(array.read().data()); }

  void addResult(DType dtype, ShapeRef shape) { addAddress(caller.allocateResult(dtype, shape)); }

  /// Has a result end up in `target`: written there, if it `mayBeDirect`, or else copied after the
  /// run.
  void addTarget(const MutableView &target, bool mayBeDirect) {
    if (mayBeDirect && isDense(readOnly(target)))
      return addAddress(target.data);
    copies.emplace_back(temporaries.size(), target);
    addAddress(temporaries.emplace_back(Array::uninitialized(target.dtype, target.shape)).data());
  }

  void addUpdate(Stored &array, bool mayBeDirect) {
    addTarget(array.write().mutableView(), mayBeDirect);
  }

  void run(const Executable &code) {
    code.run(words.data(), caller);
    for (const auto &[temporary, target] : copies)
      copyElements(temporaries[temporary], target);
  }

private:
  std::vector<Array> temporaries;
  std::vector<std::pair<size_t, MutableView>> copies;
};

/// Whatever is not on the device goes through a temporary there.
class DeviceFrame : public Frame {
public:
  DeviceFrame(Caller &caller, int device);

  void addInput(const ArrayView &input);
  void addStored(const Stored &array) { addAddress(array.readOn(device).data); }
  void addResult(DType dtype, ShapeRef shape);
  void addTarget(const MutableView &target, bool mayBeDirect);
  void addUpdate(Stored &array, bool mayBeDirect) { addTarget(array.writeOn(device), mayBeDirect); }
  void run(const Executable &code);

private:
  /// Whether kernels can use the elements where they are.
  bool isInPlace(const ArrayView &view) const;
  const DeviceArray &addTemporary(DType dtype, ShapeRef shape);

  int device;
  llvm::SmallVector<DeviceArray, 8> temporaries;
  llvm::SmallVector<std::pair<size_t, MutableView>, 4> copies;
};

} // namespace sdfuse

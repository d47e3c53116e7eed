#include "jit/call/Frames.h"

#include "jit/cuda/Device.h"
#include "lowering/gpu/Abi.h"

namespace sdfuse {

/// Any call of the driver may wait for the device.
DeviceFrame::DeviceFrame(Caller &caller, int device) : Frame(caller), device(device) {
  caller.willBlock();
}

bool DeviceFrame::isInPlace(const ArrayView &view) const {
  if (view.device != device)
    return false;
  cuda::checkLayout(view);
  return cuda::addressOf(view.data) % abi::gpu::bufferAlignment == 0;
}

const DeviceArray &DeviceFrame::addTemporary(DType dtype, ShapeRef shape) {
  temporaries.push_back(DeviceArray::uninitialized(dtype, shape, device));
  addAddress(temporaries.back().view().data);
  return temporaries.back();
}

void DeviceFrame::addInput(const ArrayView &input) {
  if (isInPlace(input))
    return addAddress(input.data);
  copyElements(input, addTemporary(input.dtype, input.shape).mutableView());
}

void DeviceFrame::addResult(DType dtype, ShapeRef shape) {
  const DeviceArray &result = addTemporary(dtype, shape);
  if (!caller.adoptResult(result))
    copies.emplace_back(temporaries.size() - 1,
                        MutableView{caller.allocateResult(dtype, shape), dtype, result.shape()});
}

void DeviceFrame::addTarget(const MutableView &target, bool mayBeDirect) {
  if (isInPlace(readOnly(target)) && mayBeDirect)
    return addAddress(target.data);
  copies.emplace_back(temporaries.size(), target);
  addTemporary(target.dtype, target.shape);
}

void DeviceFrame::run(const Executable &code) {
  caller.willBlock();
  code.runOnDevice(words.data());
  for (const auto &[temporary, target] : copies)
    copyElements(temporaries[temporary], target);
}

} // namespace sdfuse

#include "sdfuse/DeviceArray.h"

#include "jit/call/Layout.h"
#include "jit/cuda/Device.h"
#include "jit/support/Fail.h"

#include <atomic>

namespace sdfuse {

/// The elements are either in `block`, or lent by `owner`.
struct DeviceArray::Storage {
  explicit Storage(int ordinal) : device(cuda::Device::at(ordinal)) {}
  Storage(const Storage &) = delete;
  ~Storage() {
    device.memory.release(block, isOnOtherStreams);
    if (owner)
      device.dropLater(std::move(owner));
  }

  cuda::Device &device;
  void *data = nullptr;
  cuda::MemoryPool::Block block;
  std::shared_ptr<const void> owner;
  bool isWritable = true;
  std::atomic<bool> isOnOtherStreams = false;
};

DeviceArray DeviceArray::uninitialized(DType dtype, ShapeRef shape, int device) {
  size_t bytes = elementCount(shape) * byteSize(dtype);
  auto storage = std::make_shared<Storage>(device);
  storage->block = storage->device.memory.allocate(bytes);
  if (!storage->block.address)
    storage->device.failForMemory(
        llvm::formatv("a {0} array of shape {1}", toString(dtype), toString(shape)), bytes);
  storage->data = reinterpret_cast<void *>(storage->block.address);
  return {dtype, shape, std::move(storage)};
}

DeviceArray DeviceArray::copyOf(ArrayView source, int device) {
  DeviceArray array = uninitialized(source.dtype, source.shape, device);
  copyElements(source, array.mutableView());
  return array;
}

DeviceArray DeviceArray::borrow(MutableView elements, std::shared_ptr<const void> owner) {
  if (elements.device == onHost)
    fail("the array is in the host's memory, not in a GPU's");
  cuda::checkLayout(readOnly(elements));
  auto storage = std::make_shared<Storage>(elements.device);
  storage->data = elements.data;
  storage->owner = std::move(owner);
  return {elements.dtype, elements.shape, std::move(storage)};
}

DeviceArray DeviceArray::borrow(ArrayView elements, std::shared_ptr<const void> owner) {
  DeviceArray array = borrow(MutableView{const_cast<void *>(elements.data), elements.dtype,
                                         elements.shape, elements.strides, elements.device},
                             std::move(owner));
  array.storage->isWritable = false;
  return array;
}

void DeviceArray::handTo(void *stream) const {
  // 1 is CU_STREAM_LEGACY, the default stream's other name.
  if (reinterpret_cast<intptr_t>(stream) == 1 || !stream)
    return;
  storage->isOnOtherStreams = true;
  // By DLPack's convention, -1 is a stream that the caller orders by itself.
  if (reinterpret_cast<intptr_t>(stream) == -1)
    return;
  cuda::Device &device = storage->device;
  device.enter()->cuStreamWaitEvent(static_cast<cuda::Stream>(stream),
                                    cuda::recordEvent(device.context).get(), 0);
}

int DeviceArray::device() const { return storage->device.ordinal; }

bool DeviceArray::isWritable() const { return storage->isWritable; }

ArrayView DeviceArray::view() const { return {storage->data, type, extents, {}, device()}; }

MutableView DeviceArray::mutableView() const {
  if (!isWritable())
    fail("the array is read-only");
  return {storage->data, type, extents, {}, device()};
}

bool DeviceResults::adoptResult(const DeviceArray &result) {
  arrays.push_back(result);
  return true;
}

void *DeviceResults::allocateResult(DType, ShapeRef) {
  fail("results can stay on a GPU only with the target 'cuda'");
}

std::string deviceName(int device) { return cuda::Device::at(device).name; }

void synchronize(int device) { cuda::Device::at(device).synchronize(); }

void releaseDeviceMemory(int device) {
  synchronize(device);
  cuda::Device::at(device).memory.freeIdle();
}

} // namespace sdfuse

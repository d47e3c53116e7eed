#include "Bindings.h"
#include "Tensors.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace nanobind::literals;

namespace sdfuse::python {
namespace {

/// How DLPack's Python protocol names the default stream.
constexpr intptr_t legacyStream = 1;

/// The producer makes our stream wait for its own.
nb::object requestCapsule(nb::handle object) {
  try {
    return object.attr("__dlpack__")("stream"_a = legacyStream,
                                     "max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error &error) {
    // The protocol says to try again so, for a producer from before version 1.
    if (!error.matches(PyExc_TypeError))
      throw;
    return object.attr("__dlpack__")("stream"_a = legacyStream);
  }
}

template <typename... Traits>
nb::object exporterOf(const DeviceArray &array) {
  std::vector<size_t> shape(array.shape().begin(), array.shape().end());
  return nb::ndarray<nb::array_api, Traits...>(
             const_cast<void *>(array.view().data), shape.size(), shape.data(), nb::find(array),
             nullptr, toDlpack(array.dtype()), nb::device::cuda::value, array.device())
      .cast();
}

nb::object toCapsule(const DeviceArray &array, std::optional<intptr_t> stream,
                     nb::handle maxVersion, const nb::kwargs &options) {
  if (stream == 0 || (stream && *stream < -1))
    throw nb::value_error("a CUDA stream is None, -1, 1, 2 or its address");
  if (!array.isWritable() && maxVersion.is_none())
    throw nb::buffer_error("a read-only array needs DLPack 1.0 or later");
  array.handTo(reinterpret_cast<void *>(stream.value_or(legacyStream)));
  nb::object exporter = array.isWritable() ? exporterOf(array) : exporterOf<nb::ro>(array);
  return exporter.attr("__dlpack__")("max_version"_a = maxVersion, **options);
}

Array download(const DeviceArray &array) {
  nb::gil_scoped_release release;
  return Array(array);
}

nb::object toHost(const DeviceArray &array, nb::handle dtype, std::optional<bool> copy) {
  if (copy == false)
    throw nb::value_error("an array on a GPU reaches the host only as a copy");
  nb::object result = toNumpy(download(array));
  return dtype.is_none() ? result : result.attr("astype")(dtype);
}

DeviceArray toDevice(nb::handle object, std::optional<int> device) {
  Views views(1);
  ArrayView view = views.add(object);
  if (view.device != onHost && view.device == device.value_or(view.device))
    return nb::isinstance<DeviceArray>(object) ? nb::cast<DeviceArray>(object)
                                               : borrowFromDevice(object);
  nb::gil_scoped_release release;
  return DeviceArray::copyOf(view, device.value_or(0));
}

std::string placeOf(const DeviceArray &array) { return "cuda:" + std::to_string(array.device()); }

} // namespace

DeviceArray borrowFromDevice(nb::handle object) {
  nb::object capsule = requestCapsule(object);
  nb::ndarray<> writable;
  bool isWritable = nb::try_cast(capsule, writable, /*convert=*/false);
  auto tensor = std::make_shared<nb::ndarray<nb::ro>>(
      isWritable ? nb::ndarray<nb::ro>(writable) : nb::cast<nb::ndarray<nb::ro>>(capsule, false));
  Shape strides;
  ArrayView view = viewOf(*tensor, strides);
  if (!isWritable)
    return DeviceArray::borrow(view, tensor);
  return DeviceArray::borrow(
      MutableView{writable.data(), view.dtype, view.shape, view.strides, view.device}, tensor);
}

void bindDeviceArrays(nb::module_ &module) {
  nb::class_<DeviceArray>(module, "DeviceArray", nb::is_final(), "An array in a GPU's memory.")
      .def_prop_ro("dtype", [](const DeviceArray &self) { return toNumpyDType(self.dtype()); })
      .def_prop_ro("shape",
                   [](const DeviceArray &self) { return nb::tuple(nb::cast(self.shape())); })
      .def_prop_ro("device", placeOf)
      .def("__dlpack__", toCapsule, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "options"_a)
      .def("__dlpack_device__",
           [](const DeviceArray &self) {
             return nb::make_tuple(nb::device::cuda::value, self.device());
           })
      .def("__array__", toHost, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__float__", [](const DeviceArray &self) { return download(self).item(); })
      .def("__repr__", [](const DeviceArray &self) {
        return "<DeviceArray on " + placeOf(self) + ": " + toString(self.dtype()) +
               toString(self.shape()) + ">";
      });
  module.def("to_device", toDevice, "array"_a, "device"_a = nb::none());
  nb::call_guard<nb::gil_scoped_release> unlocked;
  module.def("device_name", deviceName, "device"_a = 0, unlocked);
  module.def("synchronize", synchronize, "device"_a = 0, unlocked);
  module.def("release_device_memory", releaseDeviceMemory, "device"_a = 0, unlocked);
}

} // namespace sdfuse::python

#include "Arrays.h"
#include "Tensors.h"

#include <algorithm>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

namespace sdfuse::python {
namespace {

/// NumPy's allocator is the faster for small arrays. Large ones need the pool's warm pages.
constexpr size_t smallestPooledBytes = size_t{32} << 10;

struct Equivalent {
  DType dtype;
  /// NumPy has no bfloat16; that of ml_dtypes gets its number when it is registered.
  int numpy;
  nb::dlpack::dtype_code dlpack;
};

using Code = nb::dlpack::dtype_code;
constexpr Equivalent equivalents[] = {
    {DType::Float32, NPY_FLOAT32, Code::Float}, {DType::Float64, NPY_FLOAT64, Code::Float},
    {DType::Int64, NPY_INT64, Code::Int},       {DType::Int32, NPY_INT32, Code::Int},
    {DType::UInt8, NPY_UINT8, Code::UInt},      {DType::Bool, NPY_BOOL, Code::Bool},
    {DType::Float16, NPY_FLOAT16, Code::Float}, {DType::BFloat16, NPY_NOTYPE, Code::Bfloat}};

nb::object owned(void *newReference) {
  if (!newReference)
    throw nb::python_error();
  return nb::steal(static_cast<PyObject *>(newReference));
}

PyArrayObject *asArray(nb::handle array) { return reinterpret_cast<PyArrayObject *>(array.ptr()); }

/// A new reference.
PyArray_Descr *descriptorOf(DType dtype) {
  int number = std::ranges::find(equivalents, dtype, &Equivalent::dtype)->numpy;
  if (number != NPY_NOTYPE)
    return PyArray_DescrFromType(number);
  return PyArray_DescrFromTypeObject(nb::module_::import_("ml_dtypes").attr("bfloat16").ptr());
}

DType dtypeFromDescriptor(PyArray_Descr *descriptor) {
  const auto *found = std::ranges::find(equivalents, descriptor->type_num, &Equivalent::numpy);
  if (found != std::end(equivalents))
    return found->dtype;
  return dtypeFromName(
      nb::str(nb::handle(reinterpret_cast<PyObject *>(descriptor)).attr("name")).c_str());
}

DType dtypeFromDlpack(nb::dlpack::dtype type) {
  for (const Equivalent &each : equivalents)
    if (type == toDlpack(each.dtype))
      return each.dtype;
  throw Error("DLPack's dtype of code " + std::to_string(type.code) + " and " +
              std::to_string(type.bits) + " bits is not supported");
}

bool isNativeArray(nb::handle object) {
  return PyArray_Check(object.ptr()) && PyArray_ISNOTSWAPPED(asArray(object));
}

ArrayView viewOf(PyArrayObject *array) {
  size_t rank = PyArray_NDIM(array);
  return {PyArray_DATA(array),
          dtypeFromDescriptor(PyArray_DESCR(array)),
          {PyArray_DIMS(array), rank},
          {PyArray_STRIDES(array), PyArray_IS_C_CONTIGUOUS(array) ? 0 : rank}};
}

/// With a null `descriptor`, NumPy chooses the dtype.
nb::object arrayFrom(nb::handle object, PyArray_Descr *descriptor) {
  try {
    return owned(PyArray_FromAny(object.ptr(), descriptor, 0, 0, NPY_ARRAY_FORCECAST, nullptr));
  } catch (const nb::python_error &error) {
    if (!error.matches(PyExc_Exception))
      throw;
    throw Error(std::string("cannot make an array: ") + nb::str(error.value()).c_str());
  }
}

nb::object convertToArray(nb::handle object, const Conversion &conversion) {
  nb::object natural = arrayFrom(object, nullptr);
  PyArrayObject *array = asArray(natural);
  bool hasOwnDType = PyArray_Check(object.ptr()) ||
                     (PyArray_IsScalar(object.ptr(), Generic) && !conversion.required);
  if (hasOwnDType)
    return arrayFrom(natural, descriptorOf(dtypeFromDescriptor(PyArray_DESCR(array))));

  bool isWhole = PyArray_ISINTEGER(array) || PyArray_ISBOOL(array) || PyArray_SIZE(array) == 0;
  bool isReal = isWhole || PyArray_ISFLOAT(array) || PyArray_ISUSERDEF(array);
  if (!isReal)
    throw Error(std::string("expected an array of real numbers but got a ") +
                nb::inst_name(object).c_str());
  DType dtype = conversion.required.value_or(PyArray_ISBOOL(array) ? DType::Bool
                                             : isWhole             ? DType::Int64
                                                                   : conversion.floats);
  if (!isWhole && !isFloat(dtype))
    throw Error("expected " + toString(dtype) + " but got floats");
  nb::object converted = arrayFrom(object, descriptorOf(dtype));
  // NumPy refuses a Python integer that does not fit, but wraps its own, and makes a bool of any.
  bool isChecked = PyLong_Check(object.ptr()) && dtype != DType::Bool;
  if (!isFloat(dtype) && !isChecked && PyArray_TYPE(asArray(converted)) != PyArray_TYPE(array) &&
      converted.attr("tolist")().not_equal(natural.attr("tolist")()))
    throw Error("a number is beyond the range of " + toString(dtype));
  return converted;
}

nb::object newArray(DType dtype, ShapeRef shape, void *data) {
  return owned(PyArray_NewFromDescr(&PyArray_Type, descriptorOf(dtype),
                                    static_cast<int>(shape.size()), shape.data(), nullptr, data,
                                    data ? NPY_ARRAY_CARRAY : 0, nullptr));
}

} // namespace

void importNumpy() {
  if (PyArray_ImportNumPyAPI() < 0)
    throw nb::python_error();
}

DType toDType(nb::handle object) {
  if (nb::isinstance<nb::str>(object))
    return dtypeFromName(nb::borrow<nb::str>(object).c_str());
  PyArray_Descr *descriptor = nullptr;
  if (!PyArray_DescrConverter2(object.ptr(), &descriptor) || !descriptor) {
    PyErr_Clear();
    throw Error(std::string(nb::repr(object).c_str()) + " is not a dtype");
  }
  nb::object reference = owned(descriptor);
  return dtypeFromDescriptor(descriptor);
}

nb::object toNumpyDType(DType dtype) { return owned(descriptorOf(dtype)); }

nb::dlpack::dtype toDlpack(DType dtype) {
  return {static_cast<uint8_t>(std::ranges::find(equivalents, dtype, &Equivalent::dtype)->dlpack),
          static_cast<uint8_t>(byteSize(dtype) * 8), 1};
}

ArrayView viewOf(const nb::ndarray<nb::ro> &tensor, Shape &strides) {
  bool isOnHost = tensor.device_type() == nb::device::cpu::value ||
                  tensor.device_type() == nb::device::cuda_host::value;
  if (!isOnHost && tensor.device_type() != nb::device::cuda::value)
    throw Error("the array is neither in the host's memory nor on a CUDA device");
  DType dtype = dtypeFromDlpack(tensor.dtype());
  for (size_t axis = 0; axis < tensor.ndim(); ++axis)
    strides.push_back(tensor.stride(axis) * static_cast<int64_t>(byteSize(dtype)));
  return {tensor.data(),
          dtype,
          {tensor.shape_ptr(), tensor.ndim()},
          strides,
          isOnHost ? onHost : tensor.device_id()};
}

nb::object toNumpy(Array array) {
  nb::object result = newArray(array.dtype(), array.shape(), array.data());
  nb::capsule owner(new Array(std::move(array)),
                    [](void *held) noexcept { delete static_cast<Array *>(held); });
  if (PyArray_SetBaseObject(asArray(result), owner.release().ptr()) < 0)
    throw nb::python_error();
  return result;
}

struct Views::Borrowed {
  nb::object array;
  nb::ndarray<nb::ro> tensor;
  Shape strides;
  std::optional<DeviceArray> onDevice;
};

Views::Views(size_t capacity) {
  if (capacity > few.size()) {
    many.resize(capacity);
    views = many.data();
  }
}

Views::~Views() = default;

ArrayView Views::add(nb::handle object, const Conversion &conversion) {
  return views[count++] = isNativeArray(object) ? viewOf(asArray(object))
                          : object.is_none()    ? ArrayView()
                                                : borrow(object, conversion);
}

ArrayView Views::note(const DeviceArray &array) {
  hasDeviceArray = true;
  return array;
}

ArrayView Views::borrow(nb::handle object, const Conversion &conversion) {
  if (nb::isinstance<DeviceArray>(object))
    return note(nb::cast<const DeviceArray &>(object));
  Borrowed &held = *borrowed.emplace_front(std::make_shared<Borrowed>());
  bool isNumpy = PyArray_Check(object.ptr()) || PyArray_IsScalar(object.ptr(), Generic);
  if (isNumpy || !nb::try_cast(object, held.tensor, /*convert=*/false)) {
    held.array = convertToArray(object, conversion);
    return viewOf(asArray(held.array));
  }
  // That request named no stream, so its elements may not be ready.
  if (held.tensor.device_type() == nb::device::cuda::value)
    return note(held.onDevice.emplace(borrowFromDevice(object)));
  return viewOf(held.tensor, held.strides);
}

MutableView Views::addWritable(nb::handle object) {
  nb::ndarray<> writable;
  if (PyArray_Check(object.ptr()) ? !isNativeArray(object) || !PyArray_ISWRITEABLE(asArray(object))
      : nb::isinstance<DeviceArray>(object) ? !nb::cast<const DeviceArray &>(object).isWritable()
                                            : !nb::try_cast(object, writable, /*convert=*/false))
    throw Error("an output must be a writable array");
  ArrayView view = add(object);
  return {const_cast<void *>(view.data), view.dtype, view.shape, view.strides, view.device};
}

void *NumpyCaller::allocateResult(DType dtype, ShapeRef shape) {
  resume();
  nb::object array = elementCount(shape) * byteSize(dtype) < smallestPooledBytes
                         ? newArray(dtype, shape, nullptr)
                         : toNumpy(Array::uninitialized(dtype, shape));
  void *data = PyArray_DATA(asArray(array));
  append(std::move(array));
  return data;
}

bool NumpyCaller::adoptResult(const DeviceArray &result) {
  if (!keepsOnDevice)
    return false;
  resume();
  append(nb::cast(result, nb::rv_policy::copy));
  return true;
}

inline void NumpyCaller::append(nb::object result) {
  if (PyTuple_Check(results.ptr()))
    PyTuple_SET_ITEM(results.ptr(), count++, result.release().ptr());
  else
    nb::borrow<nb::list>(results).append(result);
}

void NumpyCaller::willBlock() noexcept {
  if (!suspended)
    suspended = PyEval_SaveThread();
}

void NumpyCaller::resume() {
  if (suspended)
    PyEval_RestoreThread(std::exchange(suspended, nullptr));
}

} // namespace sdfuse::python

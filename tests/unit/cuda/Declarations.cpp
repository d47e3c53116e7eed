// Compares our declarations of CUDA and DLPack with the real headers. It only has to compile.

#include "jit/cuda/Dlpack.h"
#include "jit/cuda/DriverApi.h"

#include <ATen/dlpack.h>
#include <cuda.h>
#include <string_view>

namespace sdfuse::cuda {
namespace {

/// Whether a value of either type is passed as the other is, through any number of pointers.
template <typename Ours, typename Theirs>
constexpr bool isSameLayout() {
  using Our = std::remove_cv_t<Ours>;
  using Their = std::remove_cv_t<Theirs>;
  if constexpr (std::is_pointer_v<Our> && std::is_pointer_v<Their>)
    return isSameLayout<std::remove_pointer_t<Our>, std::remove_pointer_t<Their>>();
  else if constexpr (requires { sizeof(Our) + sizeof(Their); })
    return sizeof(Our) == sizeof(Their) && std::is_pointer_v<Our> == std::is_pointer_v<Their> &&
           std::is_floating_point_v<Our> == std::is_floating_point_v<Their>;
  else
    return !requires { sizeof(Our); } && !requires { sizeof(Their); };
}

template <typename... Ours, typename... Theirs>
constexpr bool isSameCall(Result (*)(Ours...), CUresult (*)(Theirs...)) {
  return (isSameLayout<Ours, Theirs>() && ...);
}

// cuda.h turns each name whose meaning has changed into that of a later version. We keep the first
// cuEventElapsedTime, since its second, with the same parameters, needs CUDA 12.8.
#define SDFUSE_TEXT(name) #name
#define SDFUSE_COMPARE(name, ...)                                                                  \
  static_assert(isSameCall(static_cast<Result (*)(__VA_ARGS__)>(nullptr), &::name));               \
  static_assert(std::string_view(#name) == SDFUSE_TEXT(name) ||                                    \
                std::string_view(#name) == "cuEventElapsedTime");
SDFUSE_CUDA_FUNCTIONS(SDFUSE_COMPARE)

constexpr bool is(auto ours, auto theirs) {
  return static_cast<uint64_t>(ours) == static_cast<uint64_t>(theirs);
}

static_assert(is(Result::Success, CUDA_SUCCESS));
static_assert(is(Result::InvalidValue, CUDA_ERROR_INVALID_VALUE));
static_assert(is(Result::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY));
static_assert(is(Result::NotInitialized, CUDA_ERROR_NOT_INITIALIZED));
static_assert(is(Result::NoDevice, CUDA_ERROR_NO_DEVICE));
static_assert(is(Result::InvalidDevice, CUDA_ERROR_INVALID_DEVICE));
static_assert(is(Result::InvalidContext, CUDA_ERROR_INVALID_CONTEXT));
static_assert(is(Result::InvalidPtx, CUDA_ERROR_INVALID_PTX));
static_assert(is(Result::UnsupportedPtxVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION));
static_assert(is(Result::InvalidHandle, CUDA_ERROR_INVALID_HANDLE));
static_assert(is(Result::NotFound, CUDA_ERROR_NOT_FOUND));
static_assert(is(Result::NotReady, CUDA_ERROR_NOT_READY));
static_assert(is(Result::IllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS));
static_assert(is(Result::MisalignedAddress, CUDA_ERROR_MISALIGNED_ADDRESS));
static_assert(is(Result::LaunchFailed, CUDA_ERROR_LAUNCH_FAILED));
static_assert(is(DeviceAttribute::Multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
static_assert(is(DeviceAttribute::Major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
static_assert(is(DeviceAttribute::Minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
static_assert(is(FunctionAttribute::MaxDynamicSharedBytes,
                 CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
static_assert(is(JitOption::ErrorLog, CU_JIT_ERROR_LOG_BUFFER));
static_assert(is(JitOption::ErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES));
static_assert(is(EventFlags::Timed, CU_EVENT_DEFAULT));
static_assert(is(EventFlags::Untimed, CU_EVENT_DISABLE_TIMING));

#define SDFUSE_FIELD(ours, theirs) static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs))

struct KernelNodeFields {
  using Ours = KernelNode;
  using Theirs = CUDA_KERNEL_NODE_PARAMS_v2;
  SDFUSE_FIELD(kernel, func);
  SDFUSE_FIELD(grid, gridDimX);
  SDFUSE_FIELD(block, blockDimX);
  SDFUSE_FIELD(sharedBytes, sharedMemBytes);
  SDFUSE_FIELD(parameters, kernelParams);
  SDFUSE_FIELD(extra, extra);
  SDFUSE_FIELD(libraryKernel, kern);
  SDFUSE_FIELD(context, ctx);
};

struct TensorFields {
  using Ours = dlpack::Tensor;
  using Theirs = DLManagedTensorVersioned;
  static_assert(sizeof(Ours) == sizeof(Theirs));
  SDFUSE_FIELD(major, version.major);
  SDFUSE_FIELD(manager, manager_ctx);
  SDFUSE_FIELD(deleter, deleter);
  SDFUSE_FIELD(flags, flags);
  SDFUSE_FIELD(data, dl_tensor.data);
  SDFUSE_FIELD(deviceType, dl_tensor.device.device_type);
  SDFUSE_FIELD(device, dl_tensor.device.device_id);
  SDFUSE_FIELD(rank, dl_tensor.ndim);
  SDFUSE_FIELD(code, dl_tensor.dtype.code);
  SDFUSE_FIELD(bits, dl_tensor.dtype.bits);
  SDFUSE_FIELD(lanes, dl_tensor.dtype.lanes);
  SDFUSE_FIELD(shape, dl_tensor.shape);
  SDFUSE_FIELD(strides, dl_tensor.strides);
  SDFUSE_FIELD(byteOffset, dl_tensor.byte_offset);
};

static_assert(is(dlpack::majorVersion, DLPACK_MAJOR_VERSION) && is(dlpack::cudaDevice, kDLCUDA));
static_assert(is(dlpack::readOnlyFlag, DLPACK_FLAG_BITMASK_READ_ONLY));
static_assert(is(dlpack::Code::Int, kDLInt) && is(dlpack::Code::UInt, kDLUInt) &&
              is(dlpack::Code::Float, kDLFloat) && is(dlpack::Code::BFloat, kDLBfloat) &&
              is(dlpack::Code::Bool, kDLBool));

} // namespace
} // namespace sdfuse::cuda

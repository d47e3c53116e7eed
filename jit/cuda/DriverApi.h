// The part of the CUDA driver's interface that we use, so that building needs no toolkit. A test
// compares all of it with NVIDIA's cuda.h.

#pragma once

#include <cstddef>
#include <cstdint>

namespace sdfuse::cuda {

/// 1000 times the major version plus 10 times the minor. `KernelNode` has this version's layout.
inline constexpr int oldestDriver = 12000;

enum class Result : unsigned {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidContext = 201,
  InvalidPtx = 218,
  UnsupportedPtxVersion = 222,
  InvalidHandle = 400,
  NotFound = 500,
  NotReady = 600,
  IllegalAddress = 700,
  MisalignedAddress = 716,
  LaunchFailed = 719,
};

enum class DeviceAttribute : unsigned { Multiprocessors = 16, Major = 75, Minor = 76 };
enum class FunctionAttribute : unsigned { MaxDynamicSharedBytes = 8 };
enum class JitOption : unsigned { ErrorLog = 5, ErrorLogBytes = 6 };
enum class EventFlags : unsigned { Timed = 0, Untimed = 2 };

using Address = uint64_t;
using Context = struct ContextObject *;
using Module = struct ModuleObject *;
using Kernel = struct KernelObject *;
using Stream = struct StreamObject *;
using Event = struct EventObject *;
using GraphTemplate = struct GraphObject *;
using GraphNode = struct GraphNodeObject *;
using GraphInstance = struct GraphInstanceObject *;

/// The legacy default stream, to the entry points below: none is a `_ptsz` or a `_ptds` one.
inline constexpr StreamObject *defaultStream = nullptr;

/// CUDA_KERNEL_NODE_PARAMS_v2.
struct KernelNode {
  Kernel kernel;
  unsigned grid[3];
  unsigned block[3];
  unsigned sharedBytes;
  void **parameters;
  void **extra;
  void *libraryKernel;
  Context context;
};

/// Each function's symbol and parameters. All return a `Result`.
#define SDFUSE_CUDA_FUNCTIONS(X)                                                                   \
  X(cuInit, unsigned)                                                                              \
  X(cuDriverGetVersion, int *)                                                                     \
  X(cuGetErrorName, Result, const char **)                                                         \
  X(cuGetErrorString, Result, const char **)                                                       \
  X(cuDeviceGetCount, int *)                                                                       \
  X(cuDeviceGet, int *, int)                                                                       \
  X(cuDeviceGetName, char *, int, int)                                                             \
  X(cuDeviceGetAttribute, int *, DeviceAttribute, int)                                             \
  X(cuDeviceTotalMem_v2, size_t *, int)                                                            \
  X(cuDevicePrimaryCtxRetain, Context *, int)                                                      \
  X(cuCtxPushCurrent_v2, Context)                                                                  \
  X(cuCtxPopCurrent_v2, Context *)                                                                 \
  X(cuCtxSynchronize, void)                                                                        \
  X(cuMemAlloc_v2, Address *, size_t)                                                              \
  X(cuMemFree_v2, Address)                                                                         \
  X(cuMemcpyHtoD_v2, Address, const void *, size_t)                                                \
  X(cuMemcpyDtoH_v2, void *, Address, size_t)                                                      \
  X(cuMemcpyDtoDAsync_v2, Address, Address, size_t, Stream)                                        \
  X(cuMemsetD32Async, Address, unsigned, size_t, Stream)                                           \
  X(cuModuleLoadDataEx, Module *, const void *, unsigned, JitOption *, void **)                    \
  X(cuModuleUnload, Module)                                                                        \
  X(cuModuleGetFunction, Kernel *, Module, const char *)                                           \
  X(cuFuncSetAttribute, Kernel, FunctionAttribute, int)                                            \
  X(cuLaunchKernel, Kernel, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,  \
    Stream, void **, void **)                                                                      \
  X(cuStreamSynchronize, Stream)                                                                   \
  X(cuStreamWaitEvent, Stream, Event, unsigned)                                                    \
  X(cuEventCreate, Event *, EventFlags)                                                            \
  X(cuEventDestroy_v2, Event)                                                                      \
  X(cuEventRecord, Event, Stream)                                                                  \
  X(cuEventQuery, Event)                                                                           \
  X(cuEventElapsedTime, float *, Event, Event)                                                     \
  X(cuGraphCreate, GraphTemplate *, unsigned)                                                      \
  X(cuGraphDestroy, GraphTemplate)                                                                 \
  X(cuGraphAddKernelNode_v2, GraphNode *, GraphTemplate, const GraphNode *, size_t,                \
    const KernelNode *)                                                                            \
  X(cuGraphInstantiateWithFlags, GraphInstance *, GraphTemplate, uint64_t)                         \
  X(cuGraphExecKernelNodeSetParams_v2, GraphInstance, GraphNode, const KernelNode *)               \
  X(cuGraphExecDestroy, GraphInstance)                                                             \
  X(cuGraphLaunch, GraphInstance, Stream)

} // namespace sdfuse::cuda

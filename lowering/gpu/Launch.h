// How the passes use `gpu.launch`: one dimension, and a constant block and shared memory.

#pragma once

#include "lowering/backend/Index.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace sdfuse::sd::gpu {

using mlir::gpu::LaunchOp;

inline constexpr int64_t warpSize = 32;
/// Of a block's shared memory. A swizzled tile repeats its pattern every so many bytes.
inline constexpr int64_t sharedAlignment = 1024;

/// An integer on a launch: the `origin` of its kernel.
inline constexpr llvm::StringLiteral originAttrName = "sd.origin";
/// Marks a launch, and then its function, whose every `index` fits in 32 bits.
inline constexpr llvm::StringLiteral narrowAttrName = "sd.narrow";
/// An integer on a launch: how many of its blocks must fit in a multiprocessor's registers. Left to
/// itself ptxas aims at many, and spills to get there.
inline constexpr llvm::StringLiteral residentAttrName = "sd.resident";
/// Marks the `gpu.alloc` that stands for `abi::gpu::Runtime::status`. Any other is the arena.
inline constexpr llvm::StringLiteral statusAttrName = "sd.status";

/// Its body has only a terminator.
LaunchOp createLaunch(Emitter &builder, Index blocks, int64_t threads, int64_t origin);

int64_t threadsOf(LaunchOp launch);
void setThreads(LaunchOp launch, int64_t threads);
int64_t residentBlocksOf(LaunchOp launch);
int64_t sharedBytesOf(LaunchOp launch);
void setSharedBytes(LaunchOp launch, int64_t bytes);

/// Makes all that the launch does depend on a condition, which `emitCondition` puts at its start.
void guardLaunch(LaunchOp launch, llvm::function_ref<mlir::Value(Emitter &)> emitCondition);

} // namespace sdfuse::sd::gpu

// The GPU back end's passes, in the order in which they run.

#ifndef SDFUSE_LOWERING_GPU_PASSES_TD
#define SDFUSE_LOWERING_GPU_PASSES_TD

include "mlir/Pass/PassBase.td"

class Gpu_FunctionPass<string name> : Pass<"sd-gpu-" # name, "::mlir::func::FuncOp">;
class Gpu_ModulePass<string name> : Pass<"sd-gpu-" # name, "::mlir::ModuleOp">;

def Gpu_Sm : Option<"sm", "sm", "int64_t", "GpuTarget().sm", "Ten times the compute capability">;

def NarrowOperandsPass : Gpu_FunctionPass<"narrow-operands"> {
  let summary = "Widen a product's 16-bit operands at the last moment";
  let description = [{
    Expects primitives. Where both operands of a float32 product hold only float16 values, or only
    bfloat16 ones, each becomes a conversion of its own. Fusion puts that in the product's kernel,
    which can then use tensor cores.

        contract(load(convert %x), ...)  ->  contract(convert(load %x), ...)
  }];
}

def InvertSpreadsPass : Gpu_FunctionPass<"invert-spreads"> {
  let summary = "Let each element of a spread's result collect its own terms";
  let description = [{
    Expects bufferized kernels. The gradient of a sliding window or of a strided slice becomes an
    ordinary reduction, which needs no cleared result and no order among threads. It skips a spread
    whose positions come from data.

        add_to %y[2 * i + k], %x[i, k]  ->  %y[p] = sum over j of %x[p / 2 - j, p % 2 + 2 * j]
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect"];
}

def ExpandThinProductsPass : Gpu_FunctionPass<"expand-thin-products"> {
  let summary = "Turn the product of a vector and a matrix into a reduction";
  let description = [{
    Expects bufferized kernels. Such a product uses each element of the matrix once, so tiles in
    shared memory would gain nothing. Its prologues become part of the reduction.

        linalg.contract (k), (k, n) -> (n)  ->  linalg.generic
  }];
}

def SchedulePass : Gpu_FunctionPass<"schedule"> {
  let summary = "Turn each kernel into launches of the code of one thread";
  let description = [{
    Expects bufferized kernels. Their loops are dealt to blocks, threads and registers. The order of
    each sum follows from the shapes and the target: a reduction that spans blocks writes a partial
    result for each, and a second launch combines them.

        sd.kernel { linalg.generic }  ->  gpu.launch { vector.load; arith ops; gpu.shuffle }
  }];
  let options = [
    Gpu_Sm,
    Option<"multiprocessors", "multiprocessors", "int64_t", "GpuTarget().multiprocessors",
           "Number of multiprocessors">,
    Option<"tf32", "tf32", "bool", "false", "Round the operands of float32 products to TF32">,
    Option<"portable", "portable", "bool", "false", "Do without what only an sm_90 has">,
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::nvgpu::NVGPUDialect",
                           "::mlir::NVVM::NVVMDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def LowerChecksPass : Gpu_FunctionPass<"lower-checks"> {
  let summary = "Run the checks on the data where the data is";
  let description = [{
    The host never waits for the device, so a check cannot end the call. It records its failure in
    the status word, and the launches that could overwrite an argument then do nothing.

        cf.assert %ok  ->  gpu.launch { memref.store %failure, %status[] }
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect"];
}

def MergeLaunchesPass : Gpu_FunctionPass<"merge-launches"> {
  let summary = "Run neighbouring launches of one block as one";
  let description = [{
    Within a block a barrier orders memory as a launch does, at a hundredth of the cost.

        gpu.launch { a }; gpu.launch { b }  ->  gpu.launch { a; gpu.barrier; b }
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::scf::SCFDialect"];
  let statistics = [Statistic<"numMerged", "merged", "Launches that joined another">];
}

def PlanMemoryPass : Gpu_FunctionPass<"plan-memory"> {
  let summary = "Give every buffer a place, so that one arena is all that is allocated";
  let description = [{
    Results become arguments, and intermediates whose lives do not overlap share space.

        %t = memref.alloc()  ->  %arena = gpu.alloc(%bytes); %t = memref.view %arena[%offset]
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect"];
  let statistics = [Statistic<"numReused", "reused", "Buffers that reuse another's space">];
}

def OutlinePass : Gpu_ModulePass<"outline"> {
  let summary = "Give functions and launches the runtime's calling convention";
  let description = [{
    Each launch becomes a function of one `gpu.module` and a call to the runtime; equal ones share
    the function. It fails if the host would have to touch device memory.

        gpu.launch { ... }  ->  llvm.call %launch(%runtime, %kernel, %blocks, ...)
  }];
  let dependentDialects = ["::mlir::gpu::GPUDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::NVVM::NVVMDialect"];
  let statistics = [Statistic<"numShared", "shared", "Launches that reuse another's function">];
}

def ConvertToNvvmPass : Gpu_ModulePass<"convert-to-nvvm"> {
  let summary = "Convert the kernels to the LLVM and NVVM dialects";
  let description = [{
    Expects no structured control flow. It differs from MLIR's `convert-gpu-to-nvvm` in that no
    function becomes a call to libdevice, and that each kernel has its own width of `index`.

        math.sqrt %x  ->  llvm.intr.sqrt(%x)
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect"];
}

def EmitPtxPass : Gpu_ModulePass<"emit-ptx"> {
  let summary = "Replace the kernels with their PTX";
  let description = [{
    Every float instruction names its rounding, which forbids the driver's compiler to fuse it.

        module { gpu.module { ... } }  ->  module attributes {sd.ptx = "..."}
  }];
  let options = [Gpu_Sm];
}

#endif // SDFUSE_LOWERING_GPU_PASSES_TD

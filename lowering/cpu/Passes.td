// The CPU back end's passes, in the order in which they run. They start from bufferized kernels.

#ifndef SDFUSE_LOWERING_CPU_PASSES_TD
#define SDFUSE_LOWERING_CPU_PASSES_TD

include "mlir/Pass/PassBase.td"

// Takes a CpuTarget.
class Cpu_TargetPass<string name> : Pass<name, "::mlir::func::FuncOp"> {
  let options = [
    Option<"vectorBits", "vector-bits", "int64_t", "CpuTarget().vectorBits", "Width of a vector">,
    Option<"vectorRegisters", "vector-registers", "int64_t", "CpuTarget().vectorRegisters",
           "Number of vector registers">,
    Option<"l1Bytes", "l1-bytes", "int64_t", "CpuTarget().l1Bytes", "A core's first data cache">,
    Option<"l2Bytes", "l2-bytes", "int64_t", "CpuTarget().l2Bytes", "A core's second cache">,
    Option<"l3Bytes", "l3-bytes", "int64_t", "CpuTarget().l3Bytes", "The shared cache">,
    Option<"cores", "cores", "int64_t", "CpuTarget().cores", "The machine's cores">,
  ];
}

def TilePass : Cpu_TargetPass<"sd-cpu-tile"> {
  let summary = "Turn each kernel into a launch over tiles of its shared loops";
  let description = [{
    Tile sizes depend on shapes and on the target, never on the number of threads. A reduction that
    spans tiles writes one partial result for each, and a second launch combines them in order. A
    contraction is packed and cut down to `linalg.contract` ops that fit in registers.

        sd.kernel shared 1 { linalg.generic }  ->  sd_cpu.launch { linalg.generic on views }
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::sdfuse::sd::cpu::CpuDialect"];
}

def PlanMemoryPass : Pass<"sd-cpu-plan-memory", "::mlir::func::FuncOp"> {
  let summary = "Give every buffer a place, so that nothing is allocated";
  let description = [{
    Results become arguments. Intermediates whose lives do not overlap share space in one arena, and a
    launch's own buffers go in its worker's scratch.

        %t = memref.alloc()  ->  %t = memref.view %arena[%offset]
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::sdfuse::sd::cpu::CpuDialect"];
  let statistics = [Statistic<"numReused", "reused", "Buffers that reuse another's space">];
}

def VectorizePass : Cpu_TargetPass<"sd-cpu-vectorize"> {
  let summary = "Turn each linalg op into loops over the target's vectors";
  let description = [{
    Chooses which loop to vectorize from the strides, keeps reductions in registers, and packs short
    rows into whole vectors. No vector is wider than a register, except to hold a sum in float64.

        linalg.generic  ->  scf.for { vector.load; arith ops; vector.store }
  }];
  let dependentDialects = ["::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def OutlinePass : Pass<"sd-cpu-outline", "::mlir::ModuleOp"> {
  let summary = "Give functions and launches the runtime's calling convention";
  let description = [{
    Each launch becomes a function and a call to the runtime; equal ones share the function. It fails
    on an allocation or a copy that is left, since generated code must call nothing else.

        sd_cpu.launch { ... }  ->  llvm.call %launch(%runtime, @kernel, %arguments, ...)
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
  let statistics = [Statistic<"numShared", "shared", "Launches that reuse another's function">];
}

#endif // SDFUSE_LOWERING_CPU_PASSES_TD

// The `sd_cpu` dialect: what generated code asks of the CPU runtime. Abi.h has the other side.

#ifndef SDFUSE_LOWERING_CPU_OPS_TD
#define SDFUSE_LOWERING_CPU_OPS_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "mlir/Interfaces/ViewLikeInterface.td"

def Cpu_Dialect : Dialect {
  let name = "sd_cpu";
  let cppNamespace = "::sdfuse::sd::cpu";
  let summary = "Parallel launches and planned memory";
}

class Cpu_Op<string mnemonic, list<Trait> traits = []> : Op<Cpu_Dialect, mnemonic, traits>;

def Cpu_LaunchOp : Cpu_Op<"launch", [RecursiveMemoryEffects, SingleBlock, NoTerminator]> {
  let summary = "runs its body once for each tile, in any order and on any threads";
  let description = [{
    The body's arguments are the tile, and the tile that the same worker ran last or -1. What the body
    allocates belongs to the worker and keeps its contents from one tile to the next.

    `cycles` estimates the work on one core. A launch marked `once` reads only constants, and runs
    before the first call and not in any.

    Example:
        sd_cpu.launch tiles %n cycles %work {
        ^bb0(%tile: index, %previous: index):
        }
  }];
  let arguments = (ins Index:$tiles, Index:$cycles, UnitAttr:$once,
                       DefaultValuedAttr<I64Attr, "0">:$origin);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`once` $once^)? `tiles` $tiles `cycles` $cycles attr-dict-with-keyword $region
  }];
  let extraClassDeclaration = [{
    mlir::Value getTile() { return getBody()->getArgument(0); }
    mlir::Value getPreviousTile() { return getBody()->getArgument(1); }
  }];
}

def Cpu_StreamOp : Cpu_Op<"stream", [Pure, AllTypesMatch<["source", "result"]>,
                                     DeclareOpInterfaceMethods<ViewLikeOpInterface>]> {
  let summary = "the same view, with a hint that what is written to it may bypass the caches";
  let description = [{
    The hint holds where `bytes`, the traffic of the whole launch, exceed the last cache. Such a store
    saves reading the line that it replaces.
  }];
  let arguments = (ins AnyMemRef:$source, Index:$bytes);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$source `among` $bytes attr-dict `:` type($result)";
  let extraClassDefinition = "mlir::Value $cppClass::getViewSource() { return getSource(); }";
}

def Cpu_FetchNextOp : Cpu_Op<"fetch_next", [Pure, AllTypesMatch<["source", "result"]>,
                                            DeclareOpInterfaceMethods<ViewLikeOpInterface>]> {
  let summary = "the same view, with a hint to prefetch what follows it while it is read";
  let description = [{
    A tile's first stage waits for memory and its others leave memory idle. This overlaps the two.
  }];
  let arguments = (ins AnyMemRef:$source);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$source attr-dict `:` type($result)";
  let extraClassDefinition = "mlir::Value $cppClass::getViewSource() { return getSource(); }";
}

def Cpu_FetchAlongOp : Cpu_Op<"fetch_along", [Pure, AllTypesMatch<["source", "result"]>,
                                              DeclareOpInterfaceMethods<ViewLikeOpInterface>]> {
  let summary = "the same matrix, with a hint to prefetch another part of its buffer row by row";
  let description = [{
    While row `k` is read, element `start + k * step` of the buffer is fetched. A product thus spreads
    the wait for its next block of weights over all its work on this one.
  }];
  let arguments = (ins AnyMemRef:$source, Index:$start, Index:$step);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = "$source `from` $start `step` $step attr-dict `:` type($result)";
  let extraClassDefinition = "mlir::Value $cppClass::getViewSource() { return getSource(); }";
}

def Cpu_Bytes : Type<CPred<"$_self == ::sdfuse::sd::cpu::bytesType($_self.getContext())">,
                     "memref<?xi8>", "::mlir::MemRefType">,
                BuildableType<"::sdfuse::sd::cpu::bytesType($_builder.getContext())">;

def Cpu_ArenaOp : Cpu_Op<"arena"> {
  let summary = "the memory for one call's intermediates";
  let description = [{
    Also sets aside `scratch` bytes for each worker, or `scratch_once` for the `once` launches. If it
    fails, so does the call.
  }];
  let arguments = (ins Index:$bytes, Index:$scratch, DefaultValuedAttr<I64Attr, "0">:$scratch_once);
  let results = (outs Cpu_Bytes:$memory);
  let assemblyFormat = "$bytes `scratch` $scratch attr-dict";
}

def Cpu_ScratchOp : Cpu_Op<"scratch", [Pure, HasParent<"LaunchOp">]> {
  let summary = "the memory of the worker that runs this tile";
  let results = (outs Cpu_Bytes:$memory);
  let assemblyFormat = "attr-dict";
}

def Cpu_PersistentOp : Cpu_Op<"persistent", [Pure]> {
  let summary = "the memory that keeps what `once` launches write";
  let results = (outs Cpu_Bytes:$memory);
  let assemblyFormat = "attr-dict";
}

#endif // SDFUSE_LOWERING_CPU_OPS_TD

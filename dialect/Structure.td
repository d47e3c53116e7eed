// The ops that one pass leaves for another: requests for gradients, fusions and kernels.

#ifndef SDFUSE_DIALECT_STRUCTURE_TD
#define SDFUSE_DIALECT_STRUCTURE_TD

include "dialect/Base.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"

def SD_GradOp : SD_Op<"grad", [Pure,
    RangedTypesMatchWith<"gradients are typed like their values", "wrt", "gradients", "$_self">]> {
  let summary = "the gradients of the sum of a value's elements";
  let description = [{
    Any float value may be in `wrt`, the result of another `sd.grad` included.

    Example:
        %dw, %db = sd.grad %loss : tensor<f32> wrt %w, %b : tensor<4x3xf32>, tensor<3xf32>
  }];
  let arguments = (ins SD_Tensor:$of, Variadic<SD_Tensor>:$wrt);
  let results = (outs Variadic<SD_Tensor>:$gradients);
  let assemblyFormat = "$of `:` type($of) `wrt` $wrt attr-dict `:` type($wrt)";
  let hasVerifier = 1;
}

def SD_FusionOp : SD_Op<"fusion", [RecursiveMemoryEffects, SingleBlock, NoRegionArguments]> {
  let summary = "primitives that run as one kernel";
  let description = [{
    Only the values that it yields, and those that it reads from outside, go through memory.

    Example:
        %y = sd.fusion -> tensor<4xf32> {
          %e = sd.map exp %x : (tensor<4xf32>) -> tensor<4xf32>
          %n = sd.map neg %e : (tensor<4xf32>) -> tensor<4xf32>
          sd.yield %n : tensor<4xf32>
        }
  }];
  let results = (outs Variadic<SD_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "(`->` type($results)^)? attr-dict-with-keyword $region";
  let hasVerifier = 1;
}

def SD_KernelOp : SD_Op<"kernel", [RecursiveMemoryEffects, SingleBlock, NoRegionArguments]> {
  let summary = "linalg ops that are tiled together";
  let description = [{
    The region holds the kernel's stages. The first `shared` loops of each stage are the same loops,
    and no stage needs a value from another point of them, so a back end may run all stages on one
    tile of these loops before it starts the next. Tensors that are created inside never leave their
    tile. A stage that only prepares an operand of a `linalg.contract` follows that operand's axes.

    Example:
        %y = sd.kernel shared 1 -> tensor<4xf32> {
          %e = linalg.exp ins(%x : tensor<4xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
          sd.yield %e : tensor<4xf32>
        }
  }];
  let arguments = (ins I64Attr:$shared);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`shared` $shared (`->` type($results)^)? attr-dict-with-keyword $region";
  let hasVerifier = 1;
}

def SD_YieldOp : SD_Op<"yield", [Pure, ReturnLike, Terminator,
                                 ParentOneOf<["FusionOp", "KernelOp"]>]> {
  let summary = "the results of a fusion or a kernel";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif // SDFUSE_DIALECT_STRUCTURE_TD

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
    `refusals` pairs the name of each producer that it reads with the reason for not taking it in.

    Example:
        %y = sd.fusion -> tensor<4xf32> {
          %e = sd.map exp %x : (tensor<4xf32>) -> tensor<4xf32>
          %n = sd.map neg %e : (tensor<4xf32>) -> tensor<4xf32>
          sd.yield %n : tensor<4xf32>
        }
  }];
  let arguments = (ins OptionalAttr<TypedArrayAttrBase<StrArrayAttr, "pairs of strings">>:$refusals);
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
    `origin` is the position, among the function's kernels, of the fusion that this one came from.

    Example:
        %y = sd.kernel shared 1 -> tensor<4xf32> {
          %e = linalg.exp ins(%x : tensor<4xf32>) outs(%out : tensor<4xf32>) -> tensor<4xf32>
          sd.yield %e : tensor<4xf32>
        }
  }];
  let arguments = (ins I64Attr:$shared, DefaultValuedAttr<I64Attr, "0">:$origin);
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

//===----------------------------------------------------------------------===//
// Scalar accesses in the body of a stage, for positions that an indexing map cannot express
//===----------------------------------------------------------------------===//

class SD_IsElementOfBuffer<string name>
    : TypesMatchWith<name # " has the buffer's element type", "buffer", name,
                     "::llvm::cast<::mlir::MemRefType>($_self).getElementType()">;

def SD_ReadOp : SD_Op<"read", [SD_IsElementOfBuffer<"outside">, SD_IsElementOfBuffer<"result">]> {
  let summary = "an element of a buffer, or `outside` if there is none at that position";
  let description = [{
    Only the `checked` axes may be out of range.

    Example:
        %x = sd.read %image[%row, %column] checked [1] else %zero : memref<4x8xf32>
  }];
  let arguments = (ins Arg<AnyMemRef, "", [MemRead]>:$buffer, Variadic<Index>:$indices,
                       DenseI64ArrayAttr:$checked, AnyType:$outside);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $buffer `[` $indices `]` `checked` $checked `else` $outside attr-dict `:` type($buffer)
  }];
}

def SD_AddToOp : SD_Op<"add_to", [SD_IsElementOfBuffer<"value">]> {
  let summary = "adds to an element of a buffer, if there is one at that position";
  let description = [{
    Only the `checked` axes may be out of range. Iterations that differ in a parallel loop of the
    stage never add to the same element.

    Example:
        sd.add_to %counts[%bin] checked [0], %one : memref<4xf32>
  }];
  let arguments = (ins Arg<AnyMemRef, "", [MemRead, MemWrite]>:$buffer, Variadic<Index>:$indices,
                       DenseI64ArrayAttr:$checked, AnyType:$value);
  let assemblyFormat = [{
    $buffer `[` $indices `]` `checked` $checked `,` $value attr-dict `:` type($buffer)
  }];
}

#endif // SDFUSE_DIALECT_STRUCTURE_TD

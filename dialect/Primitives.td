// The primitives: all that differentiation, fusion and the back ends need to know.
//
// Nothing broadcasts or converts implicitly. Ops that others can express in a few lines are left
// out: negation of a bool is `bit_xor`, `gt` is `lt` with its operands swapped, and slices, pads
// and sliding windows are all `sd.load`.

#ifndef SDFUSE_DIALECT_PRIMITIVES_TD
#define SDFUSE_DIALECT_PRIMITIVES_TD

include "dialect/Base.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"

class SD_Primitive<string mnemonic, list<Trait> traits = [Pure]> : SD_Op<mnemonic, traits> {
  let results = (outs SD_Tensor:$result);
}

//===----------------------------------------------------------------------===//
// Sources
//===----------------------------------------------------------------------===//

def SD_ConstantOp : SD_Primitive<"constant", [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "a small tensor known at compile time";
  let description = [{
    Large constants are function arguments marked `sd.constant`, so that their data is never copied
    into the IR.

    Example:
        %half = sd.constant dense<0.5> : tensor<f32>
  }];
  let arguments = (ins ElementsAttr:$value);
  let assemblyFormat = "attr-dict $value";
  let builders = [
    OpBuilder<(ins "::mlir::DenseElementsAttr":$value),
              [{ build($_builder, $_state, value.getType(), value); }]>
  ];
}

def SD_ExtentOp : SD_Primitive<"extent"> {
  let summary = "a symbolic extent as a number";
  let description = [{
    Example:
        %count = sd.extent affine_map<()[s0] -> (s0 * 10)>
  }];
  let arguments = (ins AffineMapAttr:$map);
  let results = (outs 0DTensorOf<[I64]>:$result);
  let assemblyFormat = "$map attr-dict custom<ScalarIndexType>(type($result))";
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def SD_IotaOp : SD_Primitive<"iota"> {
  let summary = "0, 1, 2, ...";
  let description = [{
    Example:
        %positions = sd.iota : tensor<10xi64>
  }];
  let results = (outs 1DTensorOf<[I32, I64]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

//===----------------------------------------------------------------------===//
// Computation
//===----------------------------------------------------------------------===//

def SD_MapOp : SD_Primitive<"map"> {
  let summary = "a scalar function, applied to each element";
  let description = [{
    All operands have the result's shape. Each float operation rounds once, as IEEE 754 says.

    - `convert` to the operand's own type is a copy. To an integer it truncates and saturates, and
      takes NaN to 0. To a bool it tests for nonzero.
    - `round` takes halves to the even neighbour.
    - Integer `div` truncates, `rem` has the dividend's sign, and both give 0 for a divisor of 0.
    - `max` and `min` propagate NaN.
    - `at_least x, floor` is `x < floor ? floor : x`. Its gradient needs the result and not `x`.
    - `shift_right` shifts zeros in.

    Example:
        %y = sd.map exp %x : (tensor<4xf32>) -> tensor<4xf32>
  }];
  let arguments = (ins SD_Fn:$fn, Variadic<SD_Tensor>:$inputs);
  let assemblyFormat = "$fn $inputs attr-dict `:` functional-type($inputs, $result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def SD_ReduceOp : SD_Primitive<"reduce"> {
  let summary = "combines the elements along some axes, which the result lacks";
  let description = [{
    The order of a sum depends on the shape alone. A sum of `f32` may have an `f64` result: short
    runs of terms are then added in `f32`, and the runs in `f64`.

    Example:
        %rows = sd.reduce sum %x over [1] : tensor<4x3xf32> -> tensor<4xf32>
  }];
  let arguments = (ins SD_Combiner:$combiner, SD_Tensor:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$combiner $input `over` $axes attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def SD_ScanOp : SD_Primitive<"scan", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "running sums along one axis, each including its own element";
  let description = [{
    Example:
        %sums = sd.scan %x along 1 : tensor<4x3xf32>
  }];
  let arguments = (ins SD_Tensor:$input, I64Attr:$axis);
  let assemblyFormat = "$input `along` $axis attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def SD_ContractOp
    : SD_Primitive<"contract", [Pure, AllElementTypesMatch<["lhs", "rhs", "result"]>]> {
  let summary = "sums of products, as in a matrix product";
  let description = [{
    `lhs_loops` and `rhs_loops` name the loop that each axis of an operand follows. The first loops
    are the result's axes, in order. The rest are summed over, and both operands have them.

    Example:
        %z = sd.contract %x [0, 2], %w [2, 1] : (tensor<8x4xf32>, tensor<4x3xf32>) -> tensor<8x3xf32>
  }];
  let arguments = (ins SD_Tensor:$lhs, DenseI64ArrayAttr:$lhs_loops,
                       SD_Tensor:$rhs, DenseI64ArrayAttr:$rhs_loops);
  let assemblyFormat = [{
    $lhs $lhs_loops `,` $rhs $rhs_loops attr-dict `:` functional-type(operands, $result)
  }];
  let extraClassDeclaration = [{
    /// The extent of each loop.
    Shape getLoopShape();
  }];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Movement
//===----------------------------------------------------------------------===//

def SD_ViewOp : SD_Primitive<"view", [Pure, AllElementTypesMatch<["input", "result"]>]> {
  let summary = "transposes, broadcasts, and adds or drops axes of extent 1";
  let description = [{
    Axis `i` of the input becomes axis `axes[i]` of the result, or is dropped if that is -1, which
    needs an extent of 1. The input repeats along the result's other axes.

    Example:
        %rows = sd.view %b [1] : tensor<3xf32> -> tensor<8x3xf32>
  }];
  let arguments = (ins SD_Tensor:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$input $axes attr-dict `:` type($input) `->` type($result)";
  let extraClassDeclaration = [{
    static constexpr int64_t dropped = -1;
    /// The result's axes, other than those of extent 1, along which the input repeats.
    llvm::SmallVector<int64_t> getRepeatedAxes();
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def SD_ReinterpretOp
    : SD_Primitive<"reinterpret", [Pure, AllElementTypesMatch<["input", "result"]>]> {
  let summary = "the same elements, in row-major order, under another shape";
  let description = [{
    Example:
        %flat = sd.reinterpret %x : tensor<4x3xf32> -> tensor<12xf32>
  }];
  let arguments = (ins SD_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def SD_JoinOp : SD_Primitive<"join"> {
  let summary = "tensors laid end to end along one axis";
  let description = [{
    Example:
        %both = sd.join %a, %b along 0 : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  }];
  let arguments = (ins Variadic<SD_Tensor>:$inputs, I64Attr:$axis);
  let assemblyFormat = "$inputs `along` $axis attr-dict `:` functional-type($inputs, $result)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def SD_LoadOp : SD_Primitive<"load", [Pure, AllElementTypesMatch<["source", "result"]>]> {
  let summary = "reads each element from a computed position";
  let description = [{
    `position` maps an element of the result to one of `source`. Its dimensions are the result's
    axes and then one for each of `indices`, which have the result's shape. It is linear in its
    dimensions, and its symbols are the function's. A position outside `source` gives `outside`.

    Example, the rows that `%ids` names:
        %rows = sd.load %table[%ids] at affine_map<(i, j, id) -> (id, j)> else 0.0 : f32
            : (tensor<100x8xf32>, tensor<4x8xi64>) -> tensor<4x8xf32>
  }];
  let arguments = (ins SD_Tensor:$source, Variadic<RankedTensorOf<[I64]>>:$indices,
                       AffineMapAttr:$position, TypedAttrInterface:$outside);
  let assemblyFormat = [{
    $source `[` $indices `]` `at` $position `else` $outside attr-dict
    `:` functional-type(operands, $result)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def SD_SpreadOp : SD_Primitive<"spread", [Pure, AllElementTypesMatch<["updates", "result"]>]> {
  let summary = "adds each element, at a computed position, to a tensor of zeros";
  let description = [{
    The transpose of `sd.load`: `position` maps an element of `updates` to one of the result.
    Updates outside the result are dropped, and those that collide are added in a fixed order.

    Example, a histogram:
        %counts = sd.spread %ones[%bins] at affine_map<(i, bin) -> (bin)>
            : (tensor<50xf32>, tensor<50xi64>) -> tensor<4xf32>
  }];
  let arguments = (ins SD_Tensor:$updates, Variadic<RankedTensorOf<[I64]>>:$indices,
                       AffineMapAttr:$position);
  let assemblyFormat = [{
    $updates `[` $indices `]` `at` $position attr-dict `:` functional-type(operands, $result)
  }];
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Markers and checks
//===----------------------------------------------------------------------===//

def SD_GateOp : SD_Primitive<"gate", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "the input, with a gradient that passes only where `open` holds";
  let description = [{
    Without `open` no gradient passes. Gates are removed once all gradients are built.

    Example:
        %fixed = sd.gate %x : tensor<4xf32>
  }];
  let arguments = (ins SD_Tensor:$input, Optional<RankedTensorOf<[I1]>>:$open);
  let assemblyFormat = "$input (`if` $open^ `:` type($open))? attr-dict `:` type($result)";
}

// Assumptions are not pure: one that no result needs may still have decided a result's shape.
def SD_AssumeShapeOp
    : SD_Primitive<"assume_shape", [AllElementTypesMatch<["input", "result"]>]> {
  let summary = "the input, assumed to have the result's extents";
  let description = [{
    Example:
        %w4 = sd.assume_shape %w : tensor<?xf32, affine_map<()[s0] -> (s0)>> -> tensor<4xf32>
  }];
  let arguments = (ins SD_Tensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
}

def SD_AssumeNonNegativeOp : SD_Op<"assume_non_negative"> {
  let summary = "assumes that an expression in the function's symbols is at least 0";
  let description = [{
    Example:
        sd.assume_non_negative affine_map<()[s0] -> (s0 - 3)>
  }];
  let arguments = (ins AffineMapAttr:$map);
  let assemblyFormat = "$map attr-dict";
}

def SD_RequireOp : SD_Op<"require"> {
  let summary = "ends the call with an error unless a condition on the data holds";
  let description = [{
    Example:
        sd.require %ok : tensor<i1>, "gather: an index is out of range"
  }];
  let arguments = (ins 0DTensorOf<[I1]>:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `:` type($condition) `,` $message attr-dict";
}

#endif // SDFUSE_DIALECT_PRIMITIVES_TD

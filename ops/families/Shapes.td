// Ops that rearrange elements, ask for a shape or make a tensor of one.

#ifndef SDFUSE_OPS_FAMILIES_SHAPES_TD
#define SDFUSE_OPS_FAMILIES_SHAPES_TD

include "ops/SameDiff.td"

def SD_ReshapeOp : SD_NamedOp<"reshape", "reshape"> {
  let summary = "the same elements under another shape";
  let description = [{
    One extent may be -1, which stands for whatever is left. A second input overrides `shape`. In the
    generic form, `shape` may start with ND4J's mark for the order in which elements are counted: -99
    for row-major, the default, or -102 for column-major.
  }];
  let tensorflow = "Reshape";
  let onnx = "Reshape";
  let arguments = (ins SD_Tensor:$x, Optional<SD_Static>:$shape_input, SD_Ints:$shape);
  let parameters = ["x", "shape"];
}

class SD_PermutationOp<string name> : SD_NamedOp<name, name> {
  let summary = "`x` with its axes in another order";
  let description = [{
    Axis `i` of the result is axis `order[i]` of `x`. With no order the axes are reversed. A second
    input overrides `order`.
  }];
  let arguments = (ins SD_Tensor:$x, Optional<SD_Static>:$order_input, SD_Ints:$order);
  let parameters = ["x", "order"];
}

def SD_PermuteOp : SD_PermutationOp<"permute">;
def SD_TransposeOp : SD_PermutationOp<"transpose"> {
  let tensorflow = "Transpose";
  let onnx = "Transpose";
}

def SD_ExpandDimsOp : SD_NamedOp<"expand_dims", "expandDims"> {
  let summary = "`x` with a new axis of extent 1";
  let description = "`axis` is its place in the result. A second input overrides it.";
  let tensorflow = "ExpandDims";
  let onnx = "Unsqueeze";
  let arguments = (ins SD_Tensor:$x, Optional<SD_Static>:$axis_input, SD_Int<"0">:$axis);
  let parameters = ["x", "axis"];
}

def SD_SqueezeOp : SD_NamedOp<"squeeze", "squeeze"> {
  let summary = "`x` without `axes`, whose extents must be 1";
  let description = "With no axes, all those of extent 1 go. A second input overrides `axes`.";
  let tensorflow = "Squeeze";
  let onnx = "Squeeze";
  let arguments = (ins SD_Tensor:$x, Optional<SD_Static>:$axes_input, SD_Ints:$axes);
  let parameters = ["x", "axes"];
}

def SD_ConcatOp : SD_NamedOp<"concat", "concat"> {
  let summary = "the inputs, laid end to end along `axis`";
  let description = "In the generic form, if `axis_is_input`, the last input is the axis.";
  let tensorflow = "ConcatV2";
  let onnx = "Concat";
  let arguments = (ins Variadic<SD_Tensor>:$inputs, SD_Int<"0">:$axis, SD_Flag<>:$axis_is_input);
  let parameters = ["inputs", "axis"];
}

def SD_StackOp : SD_NamedOp<"stack", "stack"> {
  let summary = "inputs of one shape, side by side along a new axis";
  let tensorflow = "Pack";
  let arguments = (ins Variadic<SD_Tensor>:$inputs, SD_Int<"0">:$axis);
}

def SD_SplitOp : SD_NamedOp<"split", "split"> {
  let summary = "`x` in `count` equal parts along `axis`";
  let tensorflow = "Split";
  let onnx = "Split";
  let arguments = (ins SD_Tensor:$x, SD_Int<>:$count, SD_Int<"0">:$axis);
  let results = (outs Variadic<SD_Tensor>:$parts);
}

def SD_SplitVOp : SD_NamedOp<"split_v", "splitV"> {
  let summary = "consecutive parts of `x` along `axis`, with the extents `sizes`";
  let description = [{
    As in ND4J, the parts may end before the axis does. `count` is their number, and is needed only
    where a call decides `sizes`. A third input overrides `axis`.
  }];
  let tensorflow = "SplitV";
  let arguments = (ins SD_Tensor:$x, SD_Static:$sizes, Optional<SD_Static>:$axis_input,
                       SD_Int<"0">:$axis, SD_Int<"0">:$count);
  let parameters = ["x", "sizes", "count", "axis"];
  let results = (outs Variadic<SD_Tensor>:$parts);
}

def SD_UnstackOp : SD_NamedOp<"unstack", "unstack"> {
  let summary = "the slices of `x` along `axis`, which they lack";
  let description = "`count` is the extent of that axis. It is needed only where that is dynamic.";
  let tensorflow = "Unpack";
  let arguments = (ins SD_Tensor:$x, SD_Int<"0">:$axis, SD_Int<"0">:$count);
  let results = (outs Variadic<SD_Tensor>:$parts);
}

def SD_TileOp : SD_NamedOp<"tile", "tile"> {
  let summary = "`x`, repeated `repeats[i]` times along each axis `i`";
  let description = "A second input overrides `repeats`.";
  let tensorflow = "Tile";
  let onnx = "Tile";
  let arguments = (ins SD_Tensor:$x, Optional<SD_Static>:$repeats_input, SD_Ints:$repeats);
  let parameters = ["x", "repeats"];
}

def SD_BroadcastToOp : SD_NamedOp<"broadcast_to", "broadcastTo"> {
  let summary = "`x`, repeated to `shape` as NumPy would broadcast it";
  let tensorflow = "BroadcastTo";
  let onnx = "Expand";
  let arguments = (ins SD_Tensor:$x, SD_Static:$shape);
}

def SD_ReverseOp : SD_NamedOp<"reverse", "reverse"> {
  let summary = "`x` with its elements in the opposite order along `axes`";
  let description = "With no axes nothing moves. A second input overrides `axes`.";
  let aliases = ["reverse_v2"];
  let tensorflow = "ReverseV2";
  let arguments = (ins SD_Tensor:$x, Optional<SD_Static>:$axes_input, SD_Ints:$axes);
  let parameters = ["x", "axes"];
}

def SD_FillDType : SD_DType<"D", "0"> { let typedFallback = "5"; }

def SD_FillOp : SD_NamedOp<"fill", "fill"> {
  let summary = "a tensor of `shape` whose elements are all `value`";
  let description = [{
    A second input, a scalar, overrides `value`. Unless a dArg names a dtype, the result has that of
    this input, or else float32.
  }];
  let tensorflow = "Fill";
  let onnx = "ConstantOfShape";
  let arguments = (ins SD_Static:$shape, Optional<SD_Tensor>:$value_input, SD_Real<"0">:$value,
                       SD_FillDType:$dtype);
  let parameters = ["shape", "dtype", "value"];
}

// Needs only the shape of `x`. The result has ND4J's type `dtypeCode` unless a dArg names another.
class SD_ShapeQueryOp<string name, string method, string what, string dtypeCode,
                      string tensorflow_, string onnx_ = ""> : SD_NamedOp<name, method> {
  let summary = what;
  let tensorflow = tensorflow_;
  let onnx = onnx_;
  let arguments = (ins SD_Tensor:$x, SD_DType<"D", dtypeCode>:$dtype);
  let parameters = ["x"];
  // Java repeats the dtype in the iArgs.
  let ignoresSurplus = "I";
}

def SD_ShapeOfOp
    : SD_ShapeQueryOp<"shape_of", "shape", "the extents of `x`, as int64", "10", "Shape", "Shape">;
def SD_SizeOp
    : SD_ShapeQueryOp<"size", "size", "the number of elements, as an int64", "10", "Size", "Size">;
def SD_RankOp : SD_ShapeQueryOp<"rank", "rank", "the number of axes, as an int32", "9", "Rank">;
def SD_ZerosLikeOp
    : SD_ShapeQueryOp<"zeroslike", "zerosLike", "zeros, typed like `x`", "0", "ZerosLike"> {
  let aliases = ["zeros_as", "zeros_like"];
}
def SD_OnesLikeOp : SD_ShapeQueryOp<"ones_as", "onesLike", "ones, typed like `x`", "0", "OnesLike">;

def SD_SizeAtOp : SD_NamedOp<"size_at", "sizeAt"> {
  let summary = "the extent of `x` along `axis`, as an int64";
  let arguments = (ins SD_Tensor:$x, SD_Int<>:$axis);
}

def SD_RangeOp : SD_NamedOp<"range", "range"> {
  let summary = "`start`, `start + step_size` and so on, up to but not including `limit`";
  let description = [{
    The three decide a shape, so they must follow from constants and extents. The result has the
    dtype of `start` unless a dArg names another.
  }];
  let tensorflow = "Range";
  let onnx = "Range";
  let arguments = (ins SD_Scalar<>:$start, SD_Scalar<>:$limit, SD_Scalar<"1">:$step_size,
                       SD_DType<"D", "0">:$dtype);
  let parameters = ["start", "limit", "step_size"];
}

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

// ND4J wants a mark for the order, but counts in row-major order under either mark.
def : SD_CustomIf<SD_ReshapeOp, [{ !llvm::is_contained(call.list("shape"), -'f') }]> {
  let adjust = [{
    if (lists.iargs.empty() || lists.iargs.front() >= -1)
      lists.iargs.insert(lists.iargs.begin(), -'c');
  }];
}

// ND4J differentiates a `permute` by its order, and a `transpose` as if it had none.
foreach op = [SD_PermuteOp, SD_TransposeOp] in {
  let name = "permute" in
    def : SD_CustomIf<op, [{
      !call.has("order_input") && !call.list("order").empty() && !call.hasNegative("order")
    }]>;
  let name = "transpose" in
    def : SD_CustomIf<op, [{ !call.has("order_input") && call.list("order").empty() }]>;
}

def : SD_CustomIf<SD_ExpandDimsOp, [{ !call.has("axis_input") }]>;
def : SD_CustomIf<SD_SqueezeOp, [{ !call.has("axes_input") }]>;
def : SD_CustomIf<SD_ConcatOp, [{ !call.integer("axis_is_input") }],
                  [SD_Field<"Int", "concatDimension", "axis">]>;
let takes = "Numbers" in {
  def : SD_Custom<SD_SplitOp, [SD_Field<"Int", "numSplit", "count">,
                               SD_Field<"Int", "splitDim", "axis">]>;
  def : SD_CustomIf<SD_SplitVOp, [{ !call.has("axis_input") && call.integer("count") > 0 }],
                    [SD_Field<"Int", "numSplit", "count">, SD_Field<"Int", "splitDim", "axis">]>;
  def : SD_Custom<SD_UnstackOp>;
}
// ND4J differentiates a `reverse` by its iArgs.
def : SD_CustomIf<SD_ReverseOp, [{ !call.has("axes_input") && !call.list("axes").empty() }]>;
// ND4J has no gradient for a value that is an input, and gives an empty result the shape [0].
def : SD_CustomIf<SD_FillOp, [{
  !call.has("value_input") && DType(call.integer("dtype")) != DType::Bool &&
      call.extent("shape", 0) > 0 && Call::isPositive(call.inputs.front())
}]>;
def : SD_Custom<SD_RankOp> { let adjust = [{ lists.dargs.clear(); }]; }

// `broadcast_to` has no form: ND4J cannot differentiate it, but can its decomposition.
foreach op = [SD_StackOp, SD_TileOp, SD_ShapeOfOp, SD_SizeOp, SD_ZerosLikeOp, SD_OnesLikeOp,
              SD_SizeAtOp, SD_RangeOp] in
  def : SD_Custom<op>;

#endif // SDFUSE_OPS_FAMILIES_SHAPES_TD

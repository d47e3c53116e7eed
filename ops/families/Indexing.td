// Ops that pick out, add to or surround parts of a tensor.

#ifndef SDFUSE_OPS_FAMILIES_INDEXING_TD
#define SDFUSE_OPS_FAMILIES_INDEXING_TD

include "ops/SameDiff.td"

def SD_SliceOp : SD_NamedOp<"slice", "slice"> {
  let summary = "the block of `x` that starts at `begin` and has shape `size`";
  let description = [{
    A size of -1 reaches to the end of its axis. Two further inputs override the two lists.
  }];
  let tensorflow = "Slice";
  let arguments = (ins SD_Tensor:$x, Variadic<SD_Static>:$bounds, SD_Ints:$begin, SD_Ints:$size);
  let parameters = ["x", "begin", "size"];
}

def SD_StridedSliceOp : SD_NamedOp<"strided_slice", "stridedSlice"> {
  let summary = "`x[begin:end:strides, ...]`, as in NumPy";
  let description = [{
    Bit `i` of a mask changes entry `i` of the lists. `begin_mask` and `end_mask` leave that bound
    open, `ellipsis_mask` makes the entry `...`, `new_axis_mask` makes it `None`, and
    `shrink_axis_mask` makes it the single index `begin[i]`. Three further inputs override the lists.
  }];
  let aliases = ["stridedslice"];
  let tensorflow = "StridedSlice";
  let onnx = "Slice";
  let arguments = (ins SD_Tensor:$x, Variadic<SD_Static>:$bounds, SD_Int<"0">:$begin_mask,
                       SD_Int<"0">:$ellipsis_mask, SD_Int<"0">:$end_mask,
                       SD_Int<"0">:$new_axis_mask, SD_Int<"0">:$shrink_axis_mask,
                       SD_Ints:$begin, SD_Ints:$end, SD_Ints:$strides);
  let parameters = ["x", "begin", "end", "strides", "begin_mask", "end_mask", "ellipsis_mask",
                    "new_axis_mask", "shrink_axis_mask"];
}

def SD_GatherOp : SD_NamedOp<"gather", "gather"> {
  let summary = "the slices of `x` along `axis` that `indices` names";
  let description = [{
    The axes of `indices` take the place of `axis`, so axis 0 of a table gives an embedding. An index
    that is negative or too large fails the call. In the generic form the indices may follow the axis
    in the iArgs, and a third input overrides `axis`.
  }];
  let tensorflow = "GatherV2";
  let onnx = "Gather";
  let arguments = (ins SD_Tensor:$x, SD_IndicesOrIArgs:$indices, Optional<SD_Static>:$axis_input,
                       SD_Int<"0">:$axis);
  let parameters = ["x", "indices", "axis"];
  let ignoresSurplus = "IB";
}

def SD_GatherNdOp : SD_NamedOp<"gather_nd", "gatherNd"> {
  let summary = "the slices of `x` at the positions that `indices` holds";
  let description = [{
    The last axis of `indices` holds positions along the first axes of `x`. The result has the other
    axes of `indices` and then the other axes of `x`. An index that is negative or too large fails
    the call.
  }];
  let tensorflow = "GatherNd";
  let onnx = "GatherND";
  let arguments = (ins SD_Tensor:$x, SD_Indices:$indices);
  let ignoresSurplus = "B";
}

def SD_ScatterAddOp : SD_NamedOp<"scatter_add", "scatterAdd"> {
  let summary = "`x`, with each slice of `updates` added to the row that `indices` names";
  let description = [{
    `updates` has the axes of `indices` and then those of a row. Updates to one row add up, in a fixed
    order. An index that is negative or too large fails the call.
  }];
  let tensorflow = "ScatterAdd";
  let arguments = (ins SD_Tensor:$x, SD_Indices:$indices, SD_Tensor:$updates);
  let ignoresSurplus = "B";
}

def SD_ScatterNdUpdateOp : SD_NamedOp<"scatter_nd_update", "scatterNdUpdate"> {
  let summary = "`x`, with the slices that `indices` names replaced by those of `updates`";
  let description = [{
    The last axis of `indices` holds positions along the first axes of `x`. `updates` has the other
    axes of `indices` and then the other axes of `x`. Of several updates to one slice, the last
    wins. An index that is negative or too large fails the call.
  }];
  let tensorflow = "ScatterNdUpdate";
  let arguments = (ins SD_Tensor:$x, SD_Indices:$indices, SD_Tensor:$updates);
  let ignoresSurplus = "B";
}

def SD_OneHotOp : SD_NamedOp<"onehot", "oneHot"> {
  let summary = "a new axis of extent `depth`, which holds `on` at the index and `off` elsewhere";
  let description = "As in ND4J and TensorFlow, an index out of range gives `off` throughout.";
  let tensorflow = "OneHot";
  let onnx = "OneHot";
  let arguments = (ins SD_Indices:$indices, SD_Int<"-1">:$axis, SD_Int<>:$depth, SD_Real<"1">:$on,
                       SD_Real<"0">:$off, SD_DType<"D", "5">:$dtype);
  let parameters = ["indices", "depth", "axis", "on", "off", "dtype"];
}

def SD_PadOp : SD_NamedOp<"pad", "nn.pad"> {
  let summary = "`x` with more elements before and after each axis";
  let description = [{
    `paddings` holds the two counts for each axis, as `[rank, 2]` or as one list. By `mode`, the new
    elements are 0: `value`, 1: the reflection of `x` without its edge, or 2: that with its edge.
  }];
  let tensorflow = "Pad";
  let onnx = "Pad";
  let arguments = (ins SD_Tensor:$x, SD_Static:$paddings, SD_Scalar<"0">:$value, SD_Int<"0">:$mode);
  let parameters = ["x", "paddings", "mode", "value"];
  // Java may pass the value in both ways at once.
  let ignoresSurplus = "T";
}

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

foreach op = [SD_SliceOp, SD_ScatterAddOp, SD_ScatterNdUpdateOp] in
  def : SD_Custom<op>;
// ND4J reads the wrong elements at a negative stride.
def : SD_CustomIf<SD_StridedSliceOp, [{
  call.has("bounds") ? Call::isPositive(call.inputs.back()) : !call.hasNegative("strides")
}]>;
def : SD_CustomIf<SD_GatherOp, [{ !call.has("axis_input") }]> { let takes = "Numbers"; }
def : SD_Custom<SD_GatherNdOp> { let takes = "Numbers"; }
def : SD_CustomIf<SD_OneHotOp, [{ DType(call.integer("dtype")) != DType::Bool }]>;
def : SD_CustomIf<SD_PadOp, [{ call.rank("paddings") == 2 && call.isConstant("value") }]>;

#endif // SDFUSE_OPS_FAMILIES_INDEXING_TD

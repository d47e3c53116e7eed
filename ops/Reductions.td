// Reductions over axes.

#ifndef SDFUSE_OPS_REDUCTIONS_TD
#define SDFUSE_OPS_REDUCTIONS_TD

include "ops/NamedOp.td"

// With no axes, all are reduced. A second input overrides them, and reduces nothing if it is empty.
class SD_ReductionOp<string name, string method, string what, string tensorflow_ = "",
                     string onnx_ = ""> : SD_NamedOp<name, method> {
  let summary = what # " along `axes`, or of all elements if there are none";
  let tensorflow = tensorflow_;
  let onnx = onnx_;
  let arguments = (ins SD_Tensor:$x, Optional<SD_Static>:$axes_input, SD_Ints:$axes,
                       SD_Flag<>:$keep_dims);
  let parameters = ["x", "axes", "keep_dims"];
}

def SD_ReduceSumOp : SD_ReductionOp<"reduce_sum", "sum", "the sum", "Sum", "ReduceSum">;
def SD_ReduceMeanOp : SD_ReductionOp<"reduce_mean", "mean", "the mean", "Mean", "ReduceMean"> {
  let description = "The mean of integers is a float32, and that of no elements is NaN.";
}
def SD_ReduceMaxOp : SD_ReductionOp<"reduce_max", "max", "the maximum", "Max", "ReduceMax"> {
  let description = "NaN propagates. The first of equal extremes takes the gradient.";
}
def SD_ReduceMinOp : SD_ReductionOp<"reduce_min", "min", "the minimum", "Min", "ReduceMin"> {
  let description = SD_ReduceMaxOp.description;
}

#endif // SDFUSE_OPS_REDUCTIONS_TD

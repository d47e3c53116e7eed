// Reductions over axes.

#ifndef SDFUSE_OPS_FAMILIES_REDUCTIONS_TD
#define SDFUSE_OPS_FAMILIES_REDUCTIONS_TD

include "ops/SameDiff.td"

// With no axes, all are reduced. A second input overrides them, and reduces nothing if it is empty.
defvar SD_ReducedOperands = (ins SD_Tensor:$x, Optional<SD_Static>:$axes_input, SD_Ints:$axes);

class SD_ReductionOp<string name, string method, string what, string tensorflow_ = "",
                     string onnx_ = ""> : SD_NamedOp<name, method> {
  let summary = what # " along `axes`, or of all elements if there are none";
  let tensorflow = tensorflow_;
  let onnx = onnx_;
  let arguments = !con(SD_ReducedOperands, (ins SD_Flag<>:$keep_dims));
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

def SD_ReduceProdOp : SD_ReductionOp<"reduce_prod", "prod", "the product", "Prod", "ReduceProd">;

def SD_ReduceNorm1Op : SD_ReductionOp<"reduce_norm1", "norm1", "`sum(abs(x))`", "", "ReduceL1">;
def SD_ReduceNorm2Op : SD_ReductionOp<"reduce_norm2", "norm2", "`sqrt(sum(x^2))`", "", "ReduceL2"> {
  let description = "The gradient of a norm of 0 is 0.";
}
def SD_ReduceNormMaxOp : SD_ReductionOp<"reduce_normmax", "normmax", "`max(abs(x))`"> {
  let aliases = ["reduce_norm_max"];
}
def SD_ReduceSqNormOp
    : SD_ReductionOp<"reduce_sqnorm", "squaredNorm", "`sum(x^2)`", "", "ReduceSumSquare">;

def SD_ReduceLogSumExpOp : SD_ReductionOp<"reduce_logsumexp", "math.logSumExp", "`ln(sum(exp(x)))`",
                                          "", "ReduceLogSumExp"> {
  let description = "Large inputs do not overflow.";
  let arguments = !con(SD_ReducedOperands, (ins SD_Flag<"T">:$keep_dims));
}

def SD_AnyOp : SD_ReductionOp<"any", "any", "whether any element is nonzero", "Any">;
def SD_AllOp : SD_ReductionOp<"all", "all", "whether every element is nonzero", "All">;

class SD_SpreadMeasureOp<string name, string method, string what>
    : SD_ReductionOp<name, method, what> {
  let description = "The squared deviations are divided by their number, less 1 if `bias_corrected`.";
  let arguments = !con(SD_ReducedOperands,
                       (ins SD_Flag<>:$keep_dims, SD_Flag<"B", "1">:$bias_corrected));
  let parameters = ["x", "bias_corrected", "axes", "keep_dims"];
}

def SD_VarOp : SD_SpreadMeasureOp<"var", "variance", "the variance">;
def SD_StdOp : SD_SpreadMeasureOp<"std", "standardDeviation", "the standard deviation">;

class SD_PositionOp<string name, string extreme, string foreignName>
    : SD_ReductionOp<name, name, "the position of the first " # extreme, foreignName, foreignName> {
  let description = "Over several axes the position is row-major. NaN counts as the " # extreme # ".";
  let arguments = !con(SD_ReducedOperands, (ins SD_Flag<>:$keep_dims, SD_DType<"D", "10">:$dtype));
}

def SD_ArgMaxOp : SD_PositionOp<"argmax", "maximum", "ArgMax"> { let aliases = ["imax"]; }
def SD_ArgMinOp : SD_PositionOp<"argmin", "minimum", "ArgMin"> { let aliases = ["imin"]; }

def SD_DotOp : SD_ReductionOp<"dot", "dot", "`sum(x * y)`"> {
  let description = "`x` and `y` have one shape.";
  let arguments = (ins SD_Tensor:$x, SD_Tensor:$y, SD_Ints:$axes, SD_Flag<>:$keep_dims);
  let parameters = [];
}

def SD_CumSumOp : SD_NamedOp<"cumsum", "cumsum"> {
  let summary = "the running sums along `axes`, or through all elements if there are none";
  let description = [{
    Several axes are run through in row-major order. If `exclusive`, a sum leaves out its own element.
    If `reverse`, the sums start from the end. A second input overrides `axes`.
  }];
  let tensorflow = "Cumsum";
  let onnx = "CumSum";
  let arguments = (ins SD_Tensor:$x, Optional<SD_Static>:$axes_input, SD_Flag<"I">:$exclusive,
                       SD_Flag<"I">:$reverse, SD_Ints:$axes);
  let parameters = ["x", "exclusive", "reverse", "axes"];
}

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

defvar SD_KeepDims = SD_Field<"Bool", "keepDims", "keep_dims">;

// The first field is `keepDims`, and any others follow the further flags.
class SD_ReductionForm<SD_NamedOp op, string type, int number, list<SD_Field> further = []>
    : SD_Form<op, type, number, [SD_KeepDims] # further> {
  let isWritten = [{ call.extent("axes_input", 0) != 0 }];
}

def : SD_ReductionForm<SD_ReduceSumOp, "ReduceSame", 0>;
def : SD_ReductionForm<SD_ReduceMaxOp, "ReduceSame", 1>;
def : SD_ReductionForm<SD_ReduceMinOp, "ReduceSame", 2>;
def : SD_ReductionForm<SD_ReduceProdOp, "ReduceSame", 3>;
def : SD_ReductionForm<SD_ReduceMeanOp, "ReduceFloat", 0>;
def : SD_ReductionForm<SD_ReduceNorm1Op, "ReduceFloat", 2>;
def : SD_ReductionForm<SD_ReduceNorm2Op, "ReduceFloat", 3>;
def : SD_ReductionForm<SD_ReduceNormMaxOp, "ReduceFloat", 4>;
def : SD_ReductionForm<SD_ReduceSqNormOp, "ReduceFloat", 7>;
def : SD_ReductionForm<SD_AnyOp, "ReduceBool", 0>;
def : SD_ReductionForm<SD_AllOp, "ReduceBool", 1>;
def : SD_ReductionForm<SD_DotOp, "Reduce3", 3> { let takes = "Floats"; }

// ND4J saves this field, but does not read it back.
defvar SD_BiasCorrected = SD_Field<"Bool", "biasCorrected", "bias_corrected">;
let isWritten = [{ !call.has("axes_input") && call.integer("bias_corrected") }],
    takes = "Floats" in {
  def : SD_ReductionForm<SD_VarOp, "SummaryStats", 0, [SD_BiasCorrected]>;
  def : SD_ReductionForm<SD_StdOp, "SummaryStats", 1, [SD_BiasCorrected]>;
}

let isWritten = [{ !call.has("axes_input") }] in {
  def : SD_Custom<SD_ArgMaxOp, [SD_KeepDims]>;
  def : SD_Custom<SD_ArgMinOp, [SD_KeepDims]>;
  def : SD_Custom<SD_ReduceLogSumExpOp, [SD_KeepDims]> { let takes = "Floats"; }
  def : SD_Custom<SD_CumSumOp> { let takes = "Floats"; }
}

// Before 1.0.0-M1.
let isWritten = "false" in {
  let name = "imax" in def : SD_ReductionForm<SD_ArgMaxOp, "IndexReduce", 0>;
  let name = "imin" in def : SD_ReductionForm<SD_ArgMinOp, "IndexReduce", 1>;
}

#endif // SDFUSE_OPS_FAMILIES_REDUCTIONS_TD

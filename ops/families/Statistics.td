// Means, variances and the sums that they come from.

#ifndef SDFUSE_OPS_FAMILIES_STATISTICS_TD
#define SDFUSE_OPS_FAMILIES_STATISTICS_TD

include "ops/SameDiff.td"

def SD_SufficientStatisticsOp : SD_NamedOp<"sufficient_statistics", "math.sufficientStatistics"> {
  let summary = "the count, `sum(x - shift)` and `sum((x - shift)^2)` along `axes`";
  let description = [{
    All results have the dtype of `x`, which may be an integer. A shift that is given comes back as a
    fourth result; one near the mean keeps the variance from cancelling. Empty `axes` reduce
    everything, as in ND4J.
  }];
  let arguments = (ins SD_Tensor:$x, SD_Static:$axes, Optional<SD_Scalar<>>:$shift);
  let results = (outs Variadic<SD_Tensor>:$statistics);
  // Java passes a shift in both ways at once.
  let ignoresSurplus = "T";
}

def SD_NormalizeMomentsOp : SD_NamedOp<"normalize_moments", "math.normalizeMoments"> {
  let summary = "the mean and the variance, from the results of `sufficient_statistics`";
  let description = [{
    With `m = sum / count`, the mean is `m + shift` and the variance `squares / count - m^2`. Integer
    sums give float32 results.
  }];
  let arguments = (ins SD_Tensor:$count, SD_Tensor:$sum, SD_Tensor:$squares, SD_Scalar<"0">:$shift);
  let results = (outs SD_Tensor:$mean, SD_Tensor:$variance);
  let ignoresSurplus = "I";
}

def SD_MomentsOp : SD_NamedOp<"moments", "math.moments"> {
  let summary = "the mean and the population variance along `axes`, or of all elements";
  let description = [{
    Integers give float32 results. A second input holds the axes if `axes` is empty. The generic form
    takes `keep_dims` as a bArg or as a tArg, as ND4J's versions do.
  }];
  let arguments = (ins SD_Tensor:$x, Optional<SD_Static>:$axes_input, SD_Ints:$axes,
                       SD_Flag<>:$keep_dims, SD_Flag<"T">:$keep_dims_targ);
  let results = (outs SD_Tensor:$mean, SD_Tensor:$variance);
  let parameters = ["x", "axes", "keep_dims"];
}

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

// ND4J never subtracts a shift, and fails to add one.
def : SD_CustomIf<SD_SufficientStatisticsOp, [{ !call.has("shift") }]>;

def : SD_CustomIf<SD_MomentsOp, [{ !call.has("axes_input") && !call.integer("keep_dims_targ") }],
                  [SD_Field<"Bool", "keepDims", "keep_dims">,
                   SD_Field<"Ints", "dimensions", "axes">]> {
  let adjust = [{ lists.targs.clear(); }];
}

#endif // SDFUSE_OPS_FAMILIES_STATISTICS_TD

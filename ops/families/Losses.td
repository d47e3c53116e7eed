// Losses. The manual's page on losses has the rules for weights and reduction modes.

#ifndef SDFUSE_OPS_FAMILIES_LOSSES_TD
#define SDFUSE_OPS_FAMILIES_LOSSES_TD

include "ops/SameDiff.td"

class SD_WeightedLossOp<string name, string method, dag further = (ins)>
    : SD_NamedOp<name, "loss." # method> {
  let arguments = !con((ins SD_Tensor:$predictions, SD_Weights:$weights, SD_Tensor:$labels,
                            SD_LossReduce:$reduction), further);
  let parameters = !listconcat(["labels", "predictions", "weights", "reduction"],
                               !foreach(i, !range(!size(further)), !getdagname(further, i)));
}

// ND4J's `_grad` ops have no input for the incoming gradient; ours may take one.
class SD_LossGradOp<SD_NamedOp loss>
    : SD_BackwardOp<loss.opName # "_grad", loss, Optional<SD_Tensor>>;

def SD_LogPoissonLossOp
    : SD_WeightedLossOp<"log_poisson_loss", "logPoisson", (ins SD_Flag<"I">:$full)> {
  let summary = "`exp(p) - y * p`, where `p` is the logarithm of the rate";
  let description = [{
    With `full`, Stirling's term `y * ln(y) - y + ln(2 * pi * y) / 2` is added, except where `y` is
    between 0 and 1.
  }];
}
def SD_LogPoissonLossGradOp : SD_LossGradOp<SD_LogPoissonLossOp>;

def SD_HingeLossOp : SD_WeightedLossOp<"hinge_loss", "hingeLoss"> {
  let summary = "`max(1 - (2 * y - 1) * p, 0)`";
  let description = "Labels are 0 or 1. The gradients at the kink are 0.";
}
def SD_HingeLossGradOp : SD_LossGradOp<SD_HingeLossOp>;

def SD_CosineDistanceLossOp
    : SD_WeightedLossOp<"cosine_distance_loss", "cosineDistance", (ins SD_Int<>:$axis)> {
  let summary = "`1 - sum(p * y)` along an axis";
  let description = [{
    The axis is kept with extent 1, and the weights refer to that shape. Nothing is normalised: the
    caller supplies unit vectors.
  }];
}
def SD_CosineDistanceLossGradOp : SD_LossGradOp<SD_CosineDistanceLossOp>;

def SD_AbsoluteDifferenceLossOp
    : SD_WeightedLossOp<"absolute_difference_loss", "absoluteDifference"> {
  let summary = "`abs(p - y)`";
  let description = "The gradients where `p = y` are 0.";
}
def SD_AbsoluteDifferenceLossGradOp : SD_LossGradOp<SD_AbsoluteDifferenceLossOp>;

def SD_MeanSqErrLossOp : SD_WeightedLossOp<"mean_sqerr_loss", "meanSquaredError"> {
  let summary = "`(p - y)^2`";
}
def SD_MeanSqErrLossGradOp : SD_LossGradOp<SD_MeanSqErrLossOp>;

def SD_HuberLossOp : SD_WeightedLossOp<"huber_loss", "huberLoss", (ins SD_Real<>:$delta)> {
  let summary = "`d^2 / 2` where `d = abs(p - y)` is at most `delta`, else `delta * (d - delta / 2)`";
}
def SD_HuberLossGradOp : SD_LossGradOp<SD_HuberLossOp>;

def SD_LogLossOp : SD_WeightedLossOp<"log_loss", "logLoss", (ins SD_Real<"1e-7">:$epsilon)> {
  let summary = "`-y * ln(p + epsilon) - (1 - y) * ln(1 - p + epsilon)`";
  let description = "`p` holds probabilities.";
}
def SD_LogLossGradOp : SD_LossGradOp<SD_LogLossOp>;

def SD_MeanPairwiseSqErrLossOp
    : SD_WeightedLossOp<"mean_pairwssqerr_loss", "meanPairwiseSquaredError"> {
  let summary = "twice the mean of `(d[i] - d[j])^2` over the pairs in an example, with `d = p - y`";
  let description = [{
    The first axis holds the examples. The others are kept with extent 1, and the weights refer to
    that shape. An example with no pairs has a loss of 0. The factor of two is ND4J's.
  }];
}
def SD_MeanPairwiseSqErrLossGradOp : SD_LossGradOp<SD_MeanPairwiseSqErrLossOp>;

def SD_SigmoidCrossEntropyLossOp
    : SD_WeightedLossOp<"sigm_cross_entropy_loss", "sigmoidCrossEntropy",
                        (ins SD_Real<"0">:$smoothing)> {
  let summary = "`ln(1 + exp(p)) - p * t`, where `p` holds logits";
  let description = "`t = y * (1 - smoothing) + smoothing / 2`.";
}
def SD_SigmoidCrossEntropyLossGradOp : SD_LossGradOp<SD_SigmoidCrossEntropyLossOp>;

def SD_SoftmaxCrossEntropyLossOp
    : SD_WeightedLossOp<"softmax_cross_entropy_loss", "softmaxCrossEntropy",
                        (ins SD_Real<"0">:$smoothing)> {
  let summary = "`-sum(t * log_softmax(p))` along the last axis, where `p` holds logits";
  let description = [{
    `t = y * (1 - smoothing) + smoothing / classes`. The weights are per example: they refer to the
    shape without the last axis. For `[N, C]` logits they may also be `[N, 1]`, and the unreduced loss
    is `[N, 1]`, as in ND4J.
  }];
}
def SD_SoftmaxCrossEntropyLossGradOp : SD_LossGradOp<SD_SoftmaxCrossEntropyLossOp>;

//===----------------------------------------------------------------------===//
// Losses with neither weights nor a reduction mode
//===----------------------------------------------------------------------===//

def SD_SoftmaxCrossEntropyWithLogitsOp
    : SD_NamedOp<"softmax_cross_entropy_loss_with_logits", "loss.softmaxCrossEntropyWithLogits"> {
  let summary = "`-sum(labels * log_softmax(logits))` along an axis, which the result lacks";
  let tensorflow = "SoftmaxCrossEntropyWithLogits";
  let arguments = (ins SD_Tensor:$logits, SD_Tensor:$labels, SD_Int<"-1">:$axis);
}
def SD_SoftmaxCrossEntropyWithLogitsGradOp : SD_LossGradOp<SD_SoftmaxCrossEntropyWithLogitsOp>;

def SD_SparseSoftmaxCrossEntropyOp : SD_NamedOp<"sparse_softmax_cross_entropy_loss_with_logits",
                                                "loss.sparseSoftmaxCrossEntropy"> {
  let summary = "`-log_softmax(logits)[label]` for each example";
  let description = [{
    The labels are integers, shaped like the logits without their last axis, and so is the result. A
    label that is not a class fails the call. In the generic form the labels come first.
  }];
  let tensorflow = "SparseSoftmaxCrossEntropyWithLogits";
  let arguments = (ins SD_Indices:$labels, SD_Tensor:$logits);
  let parameters = ["logits", "labels"];
}
def SD_SparseSoftmaxCrossEntropyGradOp : SD_LossGradOp<SD_SparseSoftmaxCrossEntropyOp>;

def SD_WeightedCrossEntropyWithLogitsOp
    : SD_NamedOp<"weighted_cross_entropy_with_logits", "loss.weightedCrossEntropyWithLogits"> {
  let summary = "sigmoid cross entropy in which the positive class counts `weights` times";
  let description = [{
    With `x` the logits, `y` the targets and `q` the weights, each element is
    `(1 - y) * x + (1 + (q - 1) * y) * ln(1 + exp(-x))`. `weights` is a scalar, or lies along the last
    axis.
  }];
  let arguments = (ins SD_Tensor:$targets, SD_Tensor:$logits, SD_Tensor:$weights);
}

def SD_L2LossOp : SD_NamedOp<"l2_loss", "loss.l2Loss"> {
  let summary = "`sum(x^2) / 2`";
  let tensorflow = "L2Loss";
  let arguments = (ins SD_Tensor:$x);
}

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

defvar SD_Smoothing = SD_Field<"Double", "labelSmoothing", "smoothing">;

let takes = "Floats" in {
  foreach op = [SD_HingeLossOp, SD_AbsoluteDifferenceLossOp, SD_MeanSqErrLossOp,
                SD_SparseSoftmaxCrossEntropyOp, SD_L2LossOp] in
    def : SD_Custom<op>;
  def : SD_Custom<SD_LogPoissonLossOp, [SD_Field<"Bool", "full">]>;
  def : SD_Custom<SD_CosineDistanceLossOp, [SD_Field<"Int", "dimension", "axis">]>;
  def : SD_Custom<SD_HuberLossOp, [SD_Field<"Double", "delta">]>;
  def : SD_Custom<SD_LogLossOp, [SD_Field<"Double", "epsilon">]>;
  def : SD_Custom<SD_SigmoidCrossEntropyLossOp, [SD_Smoothing]>;
  def : SD_Custom<SD_SoftmaxCrossEntropyWithLogitsOp, [SD_Field<"Long", "classesDim", "axis">]>;

  // The manual's page on ND4J has what goes wrong at other ranks.
  def : SD_CustomIf<SD_MeanPairwiseSqErrLossOp, [{ call.rank("predictions") == 2 }]>;
  def : SD_CustomIf<SD_SoftmaxCrossEntropyLossOp, [{
    call.rank("predictions") == 2 ? call.integer("reduction") || call.rank("weights") != 1
                                  : call.rank("predictions") > 2 && call.number("smoothing") == 0
  }], [SD_Smoothing]>;
}

#endif // SDFUSE_OPS_FAMILIES_LOSSES_TD

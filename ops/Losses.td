// Losses. The manual's page on losses has the rules for weights and reduction modes.

#ifndef SDFUSE_OPS_LOSSES_TD
#define SDFUSE_OPS_LOSSES_TD

include "ops/NamedOp.td"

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

#endif // SDFUSE_OPS_LOSSES_TD

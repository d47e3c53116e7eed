// Ops that rescale each slice of a tensor by its own statistics, or by stored ones.

#ifndef SDFUSE_OPS_FAMILIES_NORMALIZATION_TD
#define SDFUSE_OPS_FAMILIES_NORMALIZATION_TD

include "ops/SameDiff.td"

class SD_SoftmaxLikeOp<string name, string method, string foreignName> : SD_NamedOp<name, method> {
  let description = "The maximum is subtracted first, so large inputs do not overflow.";
  let tensorflow = foreignName;
  let onnx = foreignName;
  let arguments = (ins SD_Tensor:$x, SD_Int<"-1">:$axis);
}

def SD_SoftmaxOp : SD_SoftmaxLikeOp<"softmax", "nn.softmax", "Softmax"> {
  let summary = "`exp(x) / sum(exp(x))` along an axis";
}
def SD_SoftmaxBpOp : SD_BackwardOp<"softmax_bp", SD_SoftmaxOp>;

def SD_LogSoftmaxOp : SD_SoftmaxLikeOp<"log_softmax", "nn.logSoftmax", "LogSoftmax"> {
  let summary = "`x - ln(sum(exp(x)))` along an axis";
}
def SD_LogSoftmaxBpOp : SD_BackwardOp<"log_softmax_bp", SD_LogSoftmaxOp>;

def SD_StandardizeOp : SD_NamedOp<"standardize", "math.standardize"> {
  let summary = "`(x - mean) / deviation` along `axes`";
  let description = [{
    The deviation is the population's, with no epsilon. A constant slice gives zeros and a zero
    gradient; NaN propagates. At least one axis is needed, and a second input overrides `axes`.
  }];
  let arguments = (ins SD_Tensor:$x, Optional<SD_Static>:$axes_input, SD_Ints:$axes);
  let parameters = ["x", "axes"];
}
def SD_StandardizeBpOp : SD_BackwardOp<"standardize_bp", SD_StandardizeOp>;

def SD_LayerNormOp : SD_NamedOp<"layer_norm", "nn.layerNorm"> {
  let summary = "`standardize(x, axes) * gain + bias`";
  let description = [{
    `gain` and `bias` have rank 1. They lie along axis 1 if `channels_first`, and else along the last
    axis, whichever axes are normalised. There is no epsilon; see `layer_norm_eps`.
  }];
  let arguments = (ins SD_Tensor:$x, SD_Tensor:$gain, Optional<SD_Tensor>:$bias,
                       SD_Flag<"B", "1">:$channels_first, SD_Ints:$axes);
}
def SD_LayerNormBpOp : SD_BackwardOp<"layer_norm_bp", SD_LayerNormOp>;

def SD_LayerNormEpsOp : SD_NamedOp<"layer_norm_eps", "nn.layerNormEps"> {
  let summary = "`(x - mean) / sqrt(variance + epsilon) * gain + bias`";
  let description = [{
    Layer normalisation as PyTorch defines it. `gain` and `bias` have the shape of the last axes of
    `x`, and those axes are normalised.
  }];
  let onnx = "LayerNormalization";
  let arguments = (ins SD_Tensor:$x, SD_Tensor:$gain, Optional<SD_Tensor>:$bias,
                       SD_Real<"1e-5">:$epsilon);
}

def SD_BatchNormOp : SD_NamedOp<"batchnorm", "nn.batchNorm"> {
  let summary = "`(x - mean) / sqrt(variance + epsilon) * gamma + beta`";
  let description = [{
    The statistics are given: stored ones for inference, or the batch's `moments` for training.
    `axes` are the channel axes, by default the last. With one, the other operands have rank 1. With
    more, they have the rank of `x`, and extent 1 along its other axes.

    In the generic form, a fourth input with no fifth is `beta` if `has_gamma` is false.
  }];
  let onnx = "BatchNormalization";
  let arguments = (ins SD_Tensor:$x, SD_Tensor:$mean, SD_Tensor:$variance, SD_Weights:$gamma,
                       Optional<SD_Tensor>:$beta, SD_Flag<"I", "1">:$has_gamma,
                       SD_Flag<"I", "1">:$has_beta, SD_Real<"1e-5">:$epsilon, SD_Ints:$axes);
  let parameters = ["x", "mean", "variance", "gamma", "beta", "epsilon", "axes"];
}

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

def : SD_Custom<SD_SoftmaxOp, [SD_Field<"Int", "dimension", "axis">]>;
// ND4J cannot differentiate one that names its axis.
def : SD_CustomIf<SD_LogSoftmaxOp, [{
  call.integer("axis") == -1 || call.integer("axis") == call.rank("x") - 1
}]> {
  let adjust = [{ if (call.integer("axis") == -1 || call.rank("x") > 0) lists.iargs.clear(); }];
}
def : SD_CustomIf<SD_StandardizeOp, [{ !call.has("axes_input") }]>;
def : SD_Custom<SD_LayerNormOp, [SD_IsAbsent<"noBias", "bias">]>;

def : SD_CustomIf<SD_BatchNormOp,
                  [{ call.has("beta") && call.rank("gamma") == call.rank("beta") &&
                     call.integer("has_gamma") && call.integer("has_beta") }],
                  [SD_Field<"Bool", "applyGamma", "has_gamma">,
                   SD_Field<"Bool", "applyBeta", "has_beta">, SD_Field<"Double", "epsilon">,
                   SD_Field<"Ints", "jaxis", "axes">]>;

#endif // SDFUSE_OPS_FAMILIES_NORMALIZATION_TD

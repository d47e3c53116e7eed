// Activation functions.

#ifndef SDFUSE_OPS_FAMILIES_ACTIVATIONS_TD
#define SDFUSE_OPS_FAMILIES_ACTIVATIONS_TD

include "ops/families/Elementwise.td"

def SD_ReluOp : SD_UnaryOp<"relu", "nn.relu", "max(x, cutoff)", "Relu", "Relu"> {
  let description = "NaN passes through. The gradient at the cutoff is 0.";
  let arguments = (ins SD_Tensor:$x, SD_Real<"0">:$cutoff);
}
def SD_Relu6Op : SD_UnaryOp<"relu6", "nn.relu6", "min(max(x, cutoff), 6)", "Relu6"> {
  let description = "NaN passes through. The gradient at the cutoff and at 6 is 0.";
  let arguments = SD_ReluOp.arguments;
}
def SD_StepOp : SD_UnaryOp<"step", "math.step", "x > cutoff ? 1 : 0"> {
  let arguments = SD_ReluOp.arguments;
}

def SD_LeakyReluOp
    : SD_UnaryOp<"leakyrelu", "nn.leakyRelu", "x < 0 ? alpha * x : x", "LeakyRelu", "LeakyRelu"> {
  let arguments = (ins SD_Tensor:$x, SD_Real<"0.01">:$alpha);
}
def SD_PreluOp : SD_UnaryOp<"prelu", "nn.prelu", "x < 0 ? alpha * x : x", "", "PRelu"> {
  let description = [{
    `alpha` is learned. It has the shape of `x` without the first axis, and with extent 1 along
    `shared_axes`, which count the first axis too. Any shape with as many elements will do.
  }];
  let arguments = (ins SD_Tensor:$x, SD_Tensor:$alpha, SD_Ints:$shared_axes);
}
def SD_EluOp : SD_UnaryOp<"elu", "nn.elu", "x < 0 ? alpha * (exp(x) - 1) : x", "Elu", "Elu"> {
  let arguments = (ins SD_Tensor:$x, SD_Real<"1">:$alpha);
}
def SD_SeluOp : SD_UnaryOp<"selu", "nn.selu", "1.0507 * elu(x, 1.6733)", "Selu", "Selu">;

def SD_SigmoidOp : SD_UnaryOp<"sigmoid", "nn.sigmoid", "1 / (1 + exp(-x))", "Sigmoid", "Sigmoid">;
def SD_LogSigmoidOp : SD_UnaryOp<"logsigmoid", "nn.logSigmoid", "ln(sigmoid(x))">;
def SD_SoftplusOp : SD_UnaryOp<"softplus", "nn.softplus", "ln(1 + exp(x))", "Softplus", "Softplus">;
def SD_SoftsignOp
    : SD_UnaryOp<"softsign", "nn.softsign", "x / (1 + abs(x))", "Softsign", "Softsign">;
def SD_SwishOp : SD_UnaryOp<"swish", "nn.swish", "x * sigmoid(x)">;
def SD_HardTanhOp : SD_UnaryOp<"hardtanh", "nn.hardTanh", "min(max(x, -1), 1)">;
def SD_HardSigmoidOp
    : SD_UnaryOp<"hard_sigmoid", "nn.hardSigmoid", "min(max(0.2 * x + 0.5, 0), 1)", "",
                 "HardSigmoid">;

def SD_GeluOp : SD_UnaryOp<"gelu", "nn.gelu", "x * sigmoid(1.702 * x)"> {
  let description = "ND4J's definition, kept for saved models. The usual one is `gelu_erf`.";
}
def SD_PreciseGeluOp : SD_UnaryOp<"precise_gelu", "nn.preciseGelu",
                                  "x * (1 + tanh(sqrt(2 / pi) * (x + (0.044715 * x)^3))) / 2"> {
  let description = "ND4J's definition, kept for saved models. The usual one is `gelu_tanh`.";
}
def SD_GeluErfOp : SD_UnaryOp<"gelu_erf", "nn.geluErf", "x * (1 + erf(x / sqrt(2))) / 2", "", "Gelu">;
def SD_GeluTanhOp : SD_UnaryOp<"gelu_tanh", "nn.geluTanh",
                               "x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2">;

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

def : SD_Form<SD_LeakyReluOp, "Scalar", 35, [SD_Field<"Double", "alpha">]>;
def : SD_Form<SD_ReluOp, "Scalar", 39>;
def : SD_Form<SD_Relu6Op, "Scalar", 40>;
def : SD_Form<SD_StepOp, "Scalar", 41>;
def : SD_Custom<SD_EluOp, [SD_Field<"Double", "alpha">]>;
def : SD_CustomIf<SD_PreluOp, [{ !call.hasNegative("shared_axes") }]>;
def : SD_StrictForm<SD_SigmoidOp, 26>;
def : SD_StrictForm<SD_SoftplusOp, 28>;
def : SD_StrictForm<SD_HardTanhOp, 33>;
def : SD_StrictForm<SD_SoftsignOp, 34>;
def : SD_StrictForm<SD_HardSigmoidOp, 36>;
def : SD_StrictForm<SD_SeluOp, 42>;
def : SD_StrictForm<SD_SwishOp, 43>;
def : SD_StrictForm<SD_LogSigmoidOp, 49>;
def : SD_StrictForm<SD_GeluOp, 53>;
def : SD_StrictForm<SD_PreciseGeluOp, 55>;

#endif // SDFUSE_OPS_FAMILIES_ACTIVATIONS_TD

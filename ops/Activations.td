// Activation functions.

#ifndef SDFUSE_OPS_ACTIVATIONS_TD
#define SDFUSE_OPS_ACTIVATIONS_TD

include "ops/NamedOp.td"

def SD_ReluOp : SD_NamedOp<"relu", "nn.relu"> {
  let summary = "`max(x, cutoff)`";
  let description = "NaN passes through. The gradient at the cutoff is 0.";
  let tensorflow = "Relu";
  let onnx = "Relu";
  let arguments = (ins SD_Tensor:$x, SD_Real<"0">:$cutoff);
}

#endif // SDFUSE_OPS_ACTIVATIONS_TD

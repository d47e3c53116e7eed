// Matrix products and the layers built on them.

#ifndef SDFUSE_OPS_FAMILIES_LAYERS_TD
#define SDFUSE_OPS_FAMILIES_LAYERS_TD

include "ops/SameDiff.td"

def SD_MatmulOp : SD_NamedOp<"matmul", "mmul"> {
  let summary = "`alpha * (a @ b)`";
  let description = [{
    Multiplies over the last two axes; leading axes broadcast. An operand of rank 1 is a vector, as
    in NumPy. `beta` scales an output that starts at zero, so it has no effect.
  }];
  let aliases = ["mmul"];
  let tensorflow = "MatMul";
  let onnx = "MatMul";
  let arguments = (ins SD_Tensor:$a, SD_Tensor:$b, SD_Flag<"I">:$transpose_a,
                       SD_Flag<"I">:$transpose_b, SD_Flag<"I">:$transpose_result,
                       SD_Real<"1">:$alpha, SD_Real<"0">:$beta);
  let parameters = ["a", "b", "transpose_a", "transpose_b", "transpose_result"];
}

def SD_TensorDotOp : SD_NamedOp<"tensordot", "tensorMmul"> {
  let summary = "the sum of the products of `a` and `b` over pairs of their axes";
  let description = [{
    `axes` is a count, that many axes of `a`, the count again, and as many axes of `b`. The result has
    the other axes of `a` and then those of `b`.
  }];
  let aliases = ["tensormmul"];
  let arguments = (ins SD_Tensor:$a, SD_Tensor:$b, SD_Ints:$axes);
  // Java passes three flags for transposes, which libnd4j does not read.
  let ignoresSurplus = "B";
}

def SD_XwPlusBOp : SD_NamedOp<"xw_plus_b", "nn.linear"> {
  let summary = "`x @ w + b`";
  let description = [{
    `x` is `[M, K]`, `b` is `[N]`, and `w` is `[K, N]` or, if `transposed`, `[N, K]`. When `K` is 0,
    every row equals `b`.
  }];
  let arguments = (ins SD_Tensor:$x, SD_Tensor:$w, SD_Tensor:$b, SD_Flag<"I">:$transposed);
}

def SD_XwPlusBBpOp : SD_BackwardOp<"xw_plus_b_bp", SD_XwPlusBOp>;

def SD_ReluLayerOp : SD_NamedOp<"relu_layer", "nn.reluLayer"> {
  let summary = "`max(x @ w + b, cutoff)`";
  let description = [{
    Shapes are those of `xw_plus_b`. The cutoff is a floor: smaller values become the cutoff, not 0.
    NaN passes through, and the gradient at the cutoff is 0.
  }];
  let arguments = (ins SD_Tensor:$x, SD_Tensor:$w, Optional<SD_Tensor>:$b, SD_Real<"0">:$cutoff);
}

def SD_BiasAddOp : SD_NamedOp<"biasadd", "nn.biasAdd"> {
  let summary = "`x + b`, with `b` along the channels";
  let description = [{
    `b` has rank 1, and is converted to the dtype of `x`. The channels are axis 1 if `nchw`, and else
    the last axis.
  }];
  let aliases = ["bias_add"];
  let tensorflow = "BiasAdd";
  let arguments = (ins SD_Tensor:$x, SD_Tensor:$b, SD_Flag<>:$nchw);
}

def SD_BiasAddBpOp : SD_BackwardOp<"biasadd_bp", SD_BiasAddOp>;

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

// ND4J's does not broadcast, and its gradient leaves out `alpha`.
def : SD_CustomIf<SD_MatmulOp, [{
  call.sameShape("a", "b", /*except=*/2) && call.number("alpha") == 1
}]>;
def : SD_CustomIf<SD_XwPlusBOp, [{ !call.integer("transposed") }]>;
def : SD_CustomIf<SD_ReluLayerOp, [{ call.has("b") && call.number("cutoff") == 0 }]>;
def : SD_Custom<SD_BiasAddOp, [SD_Field<"Bool", "nchw">]>;

#endif // SDFUSE_OPS_FAMILIES_LAYERS_TD

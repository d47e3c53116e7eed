// Ops that draw from a counter-based generator.

#ifndef SDFUSE_OPS_RANDOM_TD
#define SDFUSE_OPS_RANDOM_TD

include "ops/SameDiff.td"

class SD_DropoutLikeOp<string name, string method> : SD_NamedOp<name, "nn." # method> {
  let description = [{
    The mask depends only on `seed`, on the integer scalar `step` (0 if absent) and on the element's
    row-major position. So the gradient sees the same mask, as does any number of threads, and a new
    step gives a new one. There is no training flag: leave the op out of an inference graph.
  }];
  let arguments = (ins SD_Tensor:$x, Optional<SD_Indices>:$step, SD_Real<>:$keep_probability,
                       SD_Int<"0">:$seed);
  let parameters = ["x", "keep_probability", "seed", "step"];
}

def SD_DropoutOp : SD_DropoutLikeOp<"dropout", "dropout"> {
  let summary = "keeps each element with some probability, and sets the others to 0";
}

def SD_DropoutInvertedOp : SD_DropoutLikeOp<"dropout_inverted", "dropoutInverted"> {
  let summary = "`dropout`, with the kept elements divided by the probability";
  let onnx = "Dropout";
}

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

// ND4J reads no iArgs of a legacy op, so the seed can stay there.
let isWritten = [{ !call.has("step") }], fields = [SD_Field<"Double", "p", "keep_probability">] in {
  def : SD_Form<SD_DropoutOp, "Random", 1>;
  def : SD_Form<SD_DropoutInvertedOp, "Random", 2>;
}

#endif // SDFUSE_OPS_RANDOM_TD

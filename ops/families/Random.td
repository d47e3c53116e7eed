// Ops that draw from a counter-based generator.

#ifndef SDFUSE_OPS_FAMILIES_RANDOM_TD
#define SDFUSE_OPS_FAMILIES_RANDOM_TD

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
class SD_DropoutForm<SD_NamedOp op>
    : SD_Form<op, "Random", 1, [SD_Field<"Double", "p", "keep_probability">]> {
  let name = "dropout";
  let isWritten = [{ !call.has("step") }];
}

def : SD_DropoutForm<SD_DropoutOp>;

// ND4J's inverted one has the shape of its result fixed in the file, batch size and all.
def : SD_DropoutForm<SD_DropoutInvertedOp> {
  let factor = [{ call.number("keep_probability") > 0 ? 1 / call.number("keep_probability") : 0 }];
}
def : SD_Form<SD_DropoutInvertedOp, "Random", 2> { let isWritten = "false"; }

#endif // SDFUSE_OPS_FAMILIES_RANDOM_TD

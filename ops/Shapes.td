// Ops that rearrange elements.

#ifndef SDFUSE_OPS_SHAPES_TD
#define SDFUSE_OPS_SHAPES_TD

include "ops/NamedOp.td"

def SD_ReshapeOp : SD_NamedOp<"reshape", "reshape"> {
  let summary = "the same elements under another shape";
  let description = [{
    One extent may be -1, which stands for whatever is left. A second input overrides `shape`. In the
    generic form, `shape` may start with ND4J's mark for the order in which elements are counted: -99
    for row-major, the default, or -102 for column-major.
  }];
  let tensorflow = "Reshape";
  let onnx = "Reshape";
  let arguments = (ins SD_Tensor:$x, Optional<SD_Static>:$shape_input, SD_Ints:$shape);
  let parameters = ["x", "shape"];
}

class SD_PermutationOp<string name> : SD_NamedOp<name, name> {
  let summary = "`x` with its axes in another order";
  let description = [{
    Axis `i` of the result is axis `order[i]` of `x`. With no order the axes are reversed. A second
    input overrides `order`.
  }];
  let arguments = (ins SD_Tensor:$x, Optional<SD_Static>:$order_input, SD_Ints:$order);
  let parameters = ["x", "order"];
}

def SD_PermuteOp : SD_PermutationOp<"permute">;
def SD_TransposeOp : SD_PermutationOp<"transpose"> {
  let tensorflow = "Transpose";
  let onnx = "Transpose";
}

#endif // SDFUSE_OPS_SHAPES_TD

// The forms that the elementwise families share.

#ifndef SDFUSE_OPS_FAMILIES_ELEMENTWISE_TD
#define SDFUSE_OPS_FAMILIES_ELEMENTWISE_TD

include "ops/SameDiff.td"

class SD_UnaryOp<string name, string method, string formula, string tensorflow_ = "",
                 string onnx_ = ""> : SD_NamedOp<name, method> {
  let summary = "`" # formula # "`";
  let tensorflow = tensorflow_;
  let onnx = onnx_;
  let arguments = (ins SD_Tensor:$x);
}

// The operands share a dtype and broadcast as in NumPy.
class SD_BinaryOp<string name, string method, string formula, string tensorflow = "",
                  string onnx = ""> : SD_UnaryOp<name, method, formula, tensorflow, onnx> {
  let arguments = (ins SD_Tensor:$x, SD_Tensor:$y);
}

// One of ND4J's legacy scalar ops.
class SD_ScalarOp<string name, string method, string formula> : SD_UnaryOp<name, method, formula> {
  let description = "The scalar `value` is first converted to the dtype of `x`.";
  let arguments = (ins SD_Tensor:$x, SD_Scalar<>:$value);
}

// A file holds the scalar of a legacy op, so an operand must be constant to become one.
class SD_ScalarForm<SD_ScalarOp op, int number, string type = "Scalar", list<SD_Field> fields = []>
    : SD_Form<op, type, number, fields> {
  let isWritten = [{ call.isConstant("value") }];
}

class SD_StrictForm<SD_NamedOp op, int number> : SD_Form<op, "TransformStrict", number>;

#endif // SDFUSE_OPS_FAMILIES_ELEMENTWISE_TD

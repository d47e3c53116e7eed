// Comparisons, and the ops that take their results.

#ifndef SDFUSE_OPS_FAMILIES_LOGIC_TD
#define SDFUSE_OPS_FAMILIES_LOGIC_TD

include "ops/families/Elementwise.td"

def SD_EqualsOp : SD_BinaryOp<"equals", "eq", "x == y", "Equal", "Equal">;
def SD_NotEqualsOp : SD_BinaryOp<"not_equals", "neq", "x != y", "NotEqual">;
def SD_GreaterOp : SD_BinaryOp<"greater", "gt", "x > y", "Greater", "Greater">;
def SD_GreaterEqualOp
    : SD_BinaryOp<"greater_equal", "gte", "x >= y", "GreaterEqual", "GreaterOrEqual">;
def SD_LessOp : SD_BinaryOp<"less", "lt", "x < y", "Less", "Less">;
def SD_LessEqualOp : SD_BinaryOp<"less_equal", "lte", "x <= y", "LessEqual", "LessOrEqual">;

def SD_EqualsScalarOp : SD_ScalarOp<"equals_scalar", "", "x == value">;
def SD_NotEqualsScalarOp : SD_ScalarOp<"notequals_scalar", "", "x != value">;
def SD_GreaterScalarOp : SD_ScalarOp<"greaterthan_scalar", "", "x > value">;
def SD_GreaterEqualScalarOp : SD_ScalarOp<"greaterthanorequal_scalar", "", "x >= value">;
def SD_LessScalarOp : SD_ScalarOp<"lessthan_scalar", "", "x < value">;
def SD_LessEqualScalarOp : SD_ScalarOp<"lessthanorequal_scalar", "", "x <= value">;

let description = "Any nonzero value is true. The result is a bool." in {
  def SD_AndOp : SD_BinaryOp<"and", "math.logicalAnd", "x and y", "LogicalAnd", "And">;
  def SD_OrOp : SD_BinaryOp<"or", "math.logicalOr", "x or y", "LogicalOr", "Or">;
  def SD_XorOp : SD_BinaryOp<"xor", "math.logicalXor", "x xor y", "", "Xor">;
  def SD_NotOp : SD_UnaryOp<"bool_not", "math.logicalNot", "not x", "LogicalNot", "Not">;
}

def SD_IsNaNOp : SD_UnaryOp<"isnan", "math.isNaN", "x != x", "IsNan", "IsNaN">;

def SD_SelectOp : SD_NamedOp<"select", "where"> {
  let summary = "`x` where `condition` holds, and `y` elsewhere";
  let description = [{
    `condition` is a bool, and all three operands broadcast as in NumPy. A NaN in the operand that
    is not chosen has no effect on the result.
  }];
  let tensorflow = "SelectV2";
  let onnx = "Where";
  let arguments = (ins SD_Indices:$condition, SD_Tensor:$x, SD_Tensor:$y);
}

def SD_WhereOp : SD_NamedOp<"Where"> {
  let summary = "`select`, but a `condition` of rank 1 lies along the first axis";
  let description = "ND4J's form with one input, which lists positions, is not supported.";
  let tensorflow = "Select";
  let arguments = SD_SelectOp.arguments;
}

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

foreach op = [SD_EqualsOp, SD_NotEqualsOp, SD_GreaterOp, SD_GreaterEqualOp, SD_LessOp,
              SD_LessEqualOp] in
  def : SD_Custom<op>;

def : SD_ScalarForm<SD_EqualsScalarOp, 0, "ScalarBool">;
def : SD_ScalarForm<SD_GreaterScalarOp, 1, "ScalarBool">;
def : SD_ScalarForm<SD_LessScalarOp, 2, "ScalarBool">;
def : SD_ScalarForm<SD_GreaterEqualScalarOp, 4, "ScalarBool">;
def : SD_ScalarForm<SD_NotEqualsScalarOp, 6, "ScalarBool">;
def : SD_ScalarForm<SD_LessEqualScalarOp, 11, "ScalarBool">;

let isWritten = [{ call.is("x", DType::Bool) && call.sameShape("x", "y") }] in {
  def : SD_Form<SD_AndOp, "PairwiseBool", 7>;
  def : SD_Form<SD_OrOp, "PairwiseBool", 8>;
  def : SD_Form<SD_XorOp, "PairwiseBool", 9>;
}
let isWritten = [{ call.is("x", DType::Bool) }] in
  def : SD_Form<SD_NotOp, "TransformBool", 7>;
let isWritten = [{ call.isFloat("x") }] in
  def : SD_Form<SD_IsNaNOp, "TransformBool", 2>;

// ND4J's `select` is our `Where`, and neither broadcasts there.
def : SD_CustomIf<SD_WhereOp, [{ call.sameShape("x", "y") && call.sameShape("condition", "x") }]> {
  let takes = "Numbers";
}
let name = "select" in
  def : SD_CustomIf<SD_WhereOp, "false">;

#endif // SDFUSE_OPS_FAMILIES_LOGIC_TD

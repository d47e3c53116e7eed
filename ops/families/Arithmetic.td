// Elementwise arithmetic on two operands, and conversion.

#ifndef SDFUSE_OPS_FAMILIES_ARITHMETIC_TD
#define SDFUSE_OPS_FAMILIES_ARITHMETIC_TD

include "ops/families/Elementwise.td"

def SD_AddOp : SD_BinaryOp<"add", "math.add", "x + y", "Add", "Add">;
def SD_SubtractOp : SD_BinaryOp<"subtract", "math.sub", "x - y", "Sub", "Sub">;
def SD_MultiplyOp : SD_BinaryOp<"multiply", "math.mul", "x * y", "Mul", "Mul">;
def SD_DivideOp : SD_BinaryOp<"divide", "math.div", "x / y", "Div", "Div"> {
  let description = "A quotient of integers is truncated, and is 0 for a divisor of 0.";
}
def SD_ReverseSubtractOp : SD_BinaryOp<"reversesubtract", "math.rsub", "y - x">;
def SD_ReverseDivideOp : SD_BinaryOp<"reversedivide", "math.rdiv", "y / x">;
def SD_MaximumOp : SD_BinaryOp<"maximum", "math.max", "max(x, y)", "Maximum", "Max"> {
  let description = "NaN propagates. At a tie, `x` takes the gradient.";
}
def SD_MinimumOp : SD_BinaryOp<"minimum", "math.min", "min(x, y)", "Minimum", "Min"> {
  let description = SD_MaximumOp.description;
}
def SD_PowOp : SD_BinaryOp<"Pow", "math.pow", "x ^ y", "Pow", "Pow">;
def SD_SquaredSubtractOp
    : SD_BinaryOp<"squaredsubtract", "math.squaredDifference", "(x - y)^2", "SquaredDifference">;
def SD_FloorDivOp : SD_BinaryOp<"floordiv", "math.floorDiv", "floor(x / y)", "FloorDiv"> {
  let description = "An integer divided by 0 is 0.";
}
def SD_FloorModOp
    : SD_BinaryOp<"floormod", "math.floorMod", "x - floor(x / y) * y", "FloorMod", "Mod"> {
  let description = "The remainder has the sign of `y`. An integer modulo 0 is 0.";
}
def SD_ModOp : SD_BinaryOp<"mod", "math.mod", "x - floor(x / y) * y", "Mod"> {
  let description = [{
    For floats this is `floormod`. The quotient of integers is truncated, as in ND4J, so their
    remainder has the sign of `x`.
  }];
}
def SD_Atan2Op : SD_BinaryOp<"tf_atan2", "math.atan2", "atan2(x, y)", "Atan2"> {
  let description = "The angle of the point whose ordinate is `x` and whose abscissa is `y`.";
}

def SD_AssignOp : SD_BinaryOp<"assign", "", "y", "Assign"> {
  let description = "`y` is broadcast together with `x`, which stays as it is.";
}

def SD_AddScalarOp : SD_ScalarOp<"add_scalar", "", "x + value">;
def SD_SubScalarOp : SD_ScalarOp<"sub_scalar", "", "x - value">;
def SD_MulScalarOp : SD_ScalarOp<"mul_scalar", "", "x * value">;
def SD_DivScalarOp : SD_ScalarOp<"div_scalar", "", "x / value">;
def SD_RsubScalarOp : SD_ScalarOp<"rsub_scalar", "", "value - x">;
def SD_RdivScalarOp : SD_ScalarOp<"rdiv_scalar", "", "value / x">;
let description = SD_AddScalarOp.description # " At a tie it takes the gradient." in {
  def SD_MaxScalarOp : SD_ScalarOp<"max_scalar", "scalarMax", "max(x, value)">;
  def SD_MinScalarOp : SD_ScalarOp<"scalar_min", "scalarMin", "min(x, value)">;
}
def SD_PowScalarOp : SD_ScalarOp<"pow", "", "x ^ value">;

def SD_ClipByValueOp : SD_NamedOp<"ClipByValue", "math.clipByValue"> {
  let summary = "`min(max(x, low), high)`";
  let description = "NaN passes through. The gradient of `x` at a bound is 0.";
  let aliases = ["clipbyvalue"];
  let tensorflow = "ClipByValue";
  let onnx = "Clip";
  let arguments = (ins SD_Tensor:$x, SD_Scalar<>:$low, SD_Scalar<>:$high);
  // Java may pass the bounds in both ways at once.
  let ignoresSurplus = "T";
}

def SD_CastOp : SD_NamedOp<"cast", "castTo"> {
  let summary = "`x` as another dtype";
  let description = [{
    To an integer, a float is truncated and saturates, and NaN becomes 0. To a bool, any nonzero
    value is true.
  }];
  let tensorflow = "Cast";
  let onnx = "Cast";
  let arguments = (ins SD_Tensor:$x, SD_DType<"I">:$dtype);
  let ignoresSurplus = "I";
  let hasFolder = 1;
}

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

foreach op = [SD_AddOp, SD_SubtractOp, SD_MultiplyOp, SD_DivideOp, SD_ReverseSubtractOp,
              SD_ReverseDivideOp, SD_MaximumOp, SD_MinimumOp, SD_PowOp, SD_SquaredSubtractOp,
              SD_FloorModOp, SD_ModOp, SD_Atan2Op, SD_CastOp] in
  def : SD_Custom<op>;
// ND4J truncates a quotient of integers.
def : SD_CustomIf<SD_FloorDivOp, [{ call.isFloat("x") }]>;
def : SD_CustomIf<SD_ClipByValueOp, [{ call.isConstant("low") && call.isConstant("high") }],
                  [SD_Field<"Double", "clipValueMin", "low">,
                   SD_Field<"Double", "clipValueMax", "high">]> {
  let takes = "Floats";
}

def : SD_ScalarForm<SD_AddScalarOp, 0>;
def : SD_ScalarForm<SD_SubScalarOp, 1>;
def : SD_ScalarForm<SD_MulScalarOp, 2>;
def : SD_ScalarForm<SD_DivScalarOp, 3>;
def : SD_ScalarForm<SD_RdivScalarOp, 4>;
def : SD_ScalarForm<SD_RsubScalarOp, 5>;
def : SD_ScalarForm<SD_MaxScalarOp, 6>;
def : SD_ScalarForm<SD_MinScalarOp, 13>;
def : SD_ScalarForm<SD_PowScalarOp, 31, "Scalar", [SD_Field<"Double", "pow", "value">]>;

#endif // SDFUSE_OPS_FAMILIES_ARITHMETIC_TD

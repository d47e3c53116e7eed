// Elementwise functions of one operand.

#ifndef SDFUSE_OPS_FAMILIES_MATH_TD
#define SDFUSE_OPS_FAMILIES_MATH_TD

include "ops/families/Elementwise.td"

def SD_IdentityOp : SD_UnaryOp<"identity", "identity", "x", "Identity", "Identity">;
def SD_IdentityNOp : SD_NamedOp<"identity_n"> {
  let summary = "each of its inputs, as it is";
  let tensorflow = "IdentityN";
  let arguments = (ins Variadic<SD_Tensor>:$inputs);
  let results = (outs Variadic<SD_Tensor>:$outputs);
}
def SD_StopGradientOp : SD_UnaryOp<"stop_gradient", "stopGradient", "x", "StopGradient"> {
  let description = "No gradient passes through it.";
}

def SD_NegOp : SD_UnaryOp<"neg", "math.neg", "-x", "Neg", "Neg">;
def SD_AbsOp : SD_UnaryOp<"abs", "math.abs", "abs(x)", "Abs", "Abs"> {
  let description = "The gradient at 0 is 0.";
}
def SD_SignOp : SD_UnaryOp<"sign", "math.sign", "sign(x)", "Sign", "Sign"> {
  let description = "-1, 0 or 1. NaN passes through.";
}
def SD_SquareOp : SD_UnaryOp<"square", "math.square", "x * x", "Square">;
def SD_CubeOp : SD_UnaryOp<"cube", "math.cube", "x * x * x">;
def SD_ReciprocalOp
    : SD_UnaryOp<"Reciprocal", "math.reciprocal", "1 / x", "Reciprocal", "Reciprocal">;

def SD_FloorOp : SD_UnaryOp<"floor", "math.floor", "floor(x)", "Floor", "Floor">;
def SD_CeilOp : SD_UnaryOp<"ceil", "math.ceil", "ceil(x)", "Ceil", "Ceil">;
def SD_RoundOp : SD_UnaryOp<"round", "math.round", "round(x)", "Round"> {
  let description = "Halves go away from zero, as in ND4J; see `rint`.";
}
def SD_RintOp : SD_UnaryOp<"rint", "math.rint", "round(x)", "Rint", "Round"> {
  let description = "Halves go to the even neighbour.";
}

def SD_SqrtOp : SD_UnaryOp<"sqrt", "math.sqrt", "sqrt(x)", "Sqrt", "Sqrt">;
def SD_RsqrtOp : SD_UnaryOp<"rsqrt", "math.rsqrt", "1 / sqrt(x)", "Rsqrt">;
def SD_ExpOp : SD_UnaryOp<"exp", "math.exp", "exp(x)", "Exp", "Exp">;
def SD_Expm1Op : SD_UnaryOp<"expm1", "math.expm1", "exp(x) - 1", "Expm1">;
def SD_LogOp : SD_UnaryOp<"log", "math.log", "ln(x)", "Log", "Log">;
def SD_Log1pOp : SD_UnaryOp<"log1p", "math.log1p", "ln(1 + x)", "Log1p">;
def SD_SinOp : SD_UnaryOp<"sin", "math.sin", "sin(x)", "Sin", "Sin">;
def SD_CosOp : SD_UnaryOp<"cos", "math.cos", "cos(x)", "Cos", "Cos">;
def SD_TanOp : SD_UnaryOp<"tan", "math.tan", "tan(x)", "Tan", "Tan">;
def SD_AsinOp : SD_UnaryOp<"asin", "math.asin", "asin(x)", "Asin", "Asin">;
def SD_AcosOp : SD_UnaryOp<"acos", "math.acos", "acos(x)", "Acos", "Acos">;
def SD_AtanOp : SD_UnaryOp<"atan", "math.atan", "atan(x)", "Atan", "Atan">;
def SD_SinhOp : SD_UnaryOp<"sinh", "math.sinh", "sinh(x)", "Sinh", "Sinh">;
def SD_CoshOp : SD_UnaryOp<"cosh", "math.cosh", "cosh(x)", "Cosh", "Cosh">;
def SD_AsinhOp : SD_UnaryOp<"asinh", "math.asinh", "asinh(x)", "Asinh", "Asinh">;
def SD_AcoshOp : SD_UnaryOp<"acosh", "math.acosh", "acosh(x)", "Acosh", "Acosh">;
def SD_AtanhOp : SD_UnaryOp<"atanh", "math.atanh", "atanh(x)", "Atanh", "Atanh">;
def SD_TanhOp : SD_UnaryOp<"tanh", "math.tanh", "tanh(x)", "Tanh", "Tanh">;
def SD_ErfOp : SD_UnaryOp<"erf", "math.erf", "erf(x)", "Erf", "Erf">;

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

foreach op = [SD_IdentityOp, SD_IdentityNOp, SD_StopGradientOp] in
  def : SD_Custom<op>;

def : SD_Form<SD_AbsOp, "TransformSame", 0>;
def : SD_Form<SD_SignOp, "TransformSame", 1>;
def : SD_Form<SD_NegOp, "TransformSame", 3>;
def : SD_Form<SD_RoundOp, "TransformSame", 4>;
def : SD_Form<SD_CubeOp, "TransformSame", 6>;
def : SD_Form<SD_ReciprocalOp, "TransformSame", 11>;
def : SD_Form<SD_SquareOp, "TransformSame", 12>;
def : SD_Form<SD_CeilOp, "TransformSame", 17>;
def : SD_Form<SD_FloorOp, "TransformSame", 18>;
def : SD_Form<SD_SqrtOp, "TransformFloat", 1>;
def : SD_Form<SD_RsqrtOp, "TransformFloat", 3>;
def : SD_StrictForm<SD_CosOp, 22>;
def : SD_StrictForm<SD_ExpOp, 23>;
def : SD_StrictForm<SD_LogOp, 24>;
def : SD_StrictForm<SD_SinOp, 27>;
def : SD_StrictForm<SD_TanhOp, 29>;
def : SD_StrictForm<SD_Log1pOp, 44>;
def : SD_StrictForm<SD_ErfOp, 45>;
let isWritten = [{ call.isFloat("x") }] in
  def : SD_StrictForm<SD_RintOp, 48>;
def : SD_StrictForm<SD_Expm1Op, 51>;

def : SD_StrictForm<SD_TanOp, 41>;
def : SD_StrictForm<SD_AsinOp, 31>;
def : SD_StrictForm<SD_AcosOp, 30>;
def : SD_StrictForm<SD_AtanOp, 32>;
def : SD_StrictForm<SD_SinhOp, 39>;
def : SD_StrictForm<SD_CoshOp, 40>;
def : SD_StrictForm<SD_AsinhOp, 47>;
def : SD_StrictForm<SD_AcoshOp, 46>;
def : SD_StrictForm<SD_AtanhOp, 52>;

#endif // SDFUSE_OPS_FAMILIES_MATH_TD

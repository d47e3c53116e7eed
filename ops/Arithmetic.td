// Elementwise arithmetic and comparisons. Two operands share a dtype and broadcast as in NumPy.

#ifndef SDFUSE_OPS_ARITHMETIC_TD
#define SDFUSE_OPS_ARITHMETIC_TD

include "ops/NamedOp.td"

class SD_UnaryOp<string name, string method, string formula, string tensorflow_ = "",
                 string onnx_ = ""> : SD_NamedOp<name, method> {
  let summary = "`" # formula # "`";
  let tensorflow = tensorflow_;
  let onnx = onnx_;
  let arguments = (ins SD_Tensor:$x);
}

class SD_BinaryOp<string name, string method, string formula, string tensorflow = "",
                  string onnx = ""> : SD_UnaryOp<name, method, formula, tensorflow, onnx> {
  let arguments = (ins SD_Tensor:$x, SD_Tensor:$y);
}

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

def SD_EqualsOp : SD_BinaryOp<"equals", "eq", "x == y", "Equal", "Equal">;
def SD_NotEqualsOp : SD_BinaryOp<"not_equals", "neq", "x != y", "NotEqual">;
def SD_GreaterOp : SD_BinaryOp<"greater", "gt", "x > y", "Greater", "Greater">;
def SD_GreaterEqualOp
    : SD_BinaryOp<"greater_equal", "gte", "x >= y", "GreaterEqual", "GreaterOrEqual">;
def SD_LessOp : SD_BinaryOp<"less", "lt", "x < y", "Less", "Less">;
def SD_LessEqualOp : SD_BinaryOp<"less_equal", "lte", "x <= y", "LessEqual", "LessOrEqual">;

def SD_NegOp : SD_UnaryOp<"neg", "math.neg", "-x", "Neg", "Neg">;
def SD_SquareOp : SD_UnaryOp<"square", "math.square", "x * x", "Square">;
def SD_SqrtOp : SD_UnaryOp<"sqrt", "math.sqrt", "sqrt(x)", "Sqrt", "Sqrt">;
def SD_ExpOp : SD_UnaryOp<"exp", "math.exp", "exp(x)", "Exp", "Exp">;
def SD_LogOp : SD_UnaryOp<"log", "math.log", "ln(x)", "Log", "Log">;

def SD_CastOp : SD_NamedOp<"cast", "castTo"> {
  let summary = "`x` as another dtype";
  let description = [{
    To an integer, a float is truncated and saturates, and NaN becomes 0. To a bool, any nonzero
    value is true.
  }];
  let tensorflow = "Cast";
  let onnx = "Cast";
  let arguments = (ins SD_Tensor:$x, SD_DType<"I">:$dtype);
  let hasFolder = 1;
}

#endif // SDFUSE_OPS_ARITHMETIC_TD

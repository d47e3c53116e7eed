// Arithmetic, logic and conversions.

#include "ops/onnx/Node.h"

using namespace mlir;

namespace sdfuse::sd::onnx {
namespace {

Tensor foldInputs(Node &n, StringRef op) {
  SmallVector<Input> inputs = n.allInputs();
  Tensor result = inputs.front();
  for (const Input &input : llvm::drop_begin(inputs)) {
    n.need(n.expect().sameDType(input, inputs.front()));
    result = n.call(op, {result, input});
  }
  return result;
}

Definition folded(StringRef op) {
  return [op](Node &n) -> Results { return {foldInputs(n, op)}; };
}

Results meanOfInputs(Node &n) {
  SmallVector<Input> inputs = n.allStoredInputs();
  n.need(n.expect().isFloat(inputs.front()));
  return {foldInputs(n, "add") / inputs.size()};
}

/// By repeated squaring, since a float64 cannot hold every int64.
Tensor integerPower(Tensor base, Tensor exponent) {
  // Past these bits only a base of -1, 0 or 1 does not overflow, and for those parity decides.
  constexpr int bits = 6;
  Tensor capped = select(isWithin(exponent, 1 << bits), exponent, (exponent & 1) + 2);
  Tensor power = base.scalar(1), factor = base;
  for (int bit : llvm::seq(bits)) {
    power = select(asBool(capped & (1 << bit)), power * factor, power);
    factor = square(factor);
  }
  return select((exponent < 0) & notEqual(abs(base), 1), 0, power);
}

Results power(Node &n) {
  auto [x, y] = n.inputs<2>();
  n.need(n.expect().isNumeric(x).isNumeric(y).broadcastable(x, y));
  if (x.isFloat())
    return {pow(x, convert(y, x.dtype()))};
  if (!y.isFloat())
    return {integerPower(x, convert(y, n.builder().getI64Type()))};
  Type wide = n.builder().getF64Type();
  return {convert(pow(convert(x, wide), convert(y, wide)), x.dtype())};
}

Results modulo(Node &n) {
  auto [a, b] = n.inputs<2>();
  n.need(n.expect().isNumeric(a).sameDType(b, a).broadcastable(a, b));
  if (n.flag("fmod"))
    return {map(Fn::rem, {a, b})};
  Tensor remainder = n.call("floormod", {a, b});
  return {a.isFloat() ? select(equal(remainder, 0), select(b < 0, a.scalar(-0.0), 0), remainder)
                      : remainder};
}

Definition ofIntegers(std::function<Tensor(Node &, Tensor, Tensor)> formula) {
  return [formula = std::move(formula)](Node &n) -> Results {
    auto [a, b] = n.inputs<2>();
    n.need(n.expect().isInteger(a).sameDType(b, a).broadcastable(a, b));
    return {formula(n, a, b)};
  };
}

Definition bitwise(Fn fn) {
  return ofIntegers([fn](Node &, Tensor a, Tensor b) { return map(fn, {a, b}); });
}

Tensor shift(Node &n, Tensor x, Tensor amount) {
  n.need(n.has("direction"), "needs the attribute direction");
  int64_t width = x.dtype().getIntOrFloatBitWidth();
  Tensor isInRange = isWithin(amount, width);
  if (n.choice("direction") == "LEFT") {
    Tensor topBit = x.scalar(std::ldexp(x.dtype().isUnsignedInteger() ? 1 : -1, width - 1));
    return select(isInRange, x * map(Fn::shift_right, {topBit, width - 1 - amount}), 0);
  }
  // The primitive shifts zeros in, so a negative number goes through its complement.
  Tensor sign = -convert(x < 0, x.dtype());
  return select(isInRange, map(Fn::shift_right, {x ^ sign, amount}), 0) ^ sign;
}

Results complement(Node &n) {
  auto [x] = n.inputs<1>();
  n.need(n.expect().isInteger(x));
  return {-x - 1};
}

Results castLike(Node &n) {
  auto [x, model] = n.storedInputs<2>();
  return {convert(x, model.dtype())};
}

Results negation(Node &n) {
  auto [x] = n.inputs<1>();
  n.need(n.expect().isBool(x));
  return {x ^ 1};
}

Tensor isInfinite(Node &n, Tensor x) {
  Tensor above = equal(x, HUGE_VAL) & (n.flag("detect_positive", true) ? 1 : 0);
  return above | (equal(x, -HUGE_VAL) & (n.flag("detect_negative", true) ? 1 : 0));
}

Results clipping(Node &n) {
  auto [x, low, high] = n.inputs<3>();
  Checks checks = n.expect();
  n.need(checks.isNumeric(x).sameDType(low, x).sameDType(high, x).isScalar(low).isScalar(high));
  auto bound = [&](const Input &input, Tensor model) {
    return input               ? scalarLike(input, model)
           : n.has(input.name) ? model.scalar(n.real(input.name, 0))
                               : Tensor();
  };
  Tensor result = x;
  if (Tensor least = bound(low, x))
    result = maximum(result, least);
  if (Tensor most = bound(high, x))
    result = minimum(result, most);
  return {result};
}

/// A scale or a zero point, for all of `x`, for each slice along an axis, or for each block.
Tensor alongQuantizedAxis(Node &n, const Input &x, const Input &parameter) {
  int64_t axis = n.integer("axis", 1), block = n.integer("block_size", 0);
  if (block == 0 && parameter.size() == 1)
    return broadcastTo(parameter, {});
  axis = n.axisOf(x, axis);
  if (block == 0) {
    n.need(n.expect().shape(parameter, x.extent(axis)));
    return alongAxis(parameter, axis, convert(x, parameter.dtype()));
  }
  n.need(n.expect().within("block_size", block, 1));
  Shape blocks = x.shape();
  blocks[axis] = blocks[axis].ceilDiv(block);
  n.need(n.expect().shape(parameter, blocks));
  return take(assumeShape(parameter, blocks), axis, n.iota(x.extent(axis)) / block);
}

Type uint8(Node &n) { return n.builder().getIntegerType(8, /*isSigned=*/false); }

Results quantize(Node &n) {
  auto [x, scale, zero] = n.storedInputs<3>();
  n.need(n.expect().isNumeric(x).isNumeric(scale));
  n.need(scale.isFloat(), "sdfuse lacks a y_scale of integers");
  n.need(n.dtype("output_dtype", zero ? zero.dtype() : uint8(n)) == uint8(n),
         "sdfuse lacks quantization to any data type but UINT8");
  Type precision = n.dtype("precision", scale.dtype());
  n.need(isa<FloatType>(precision), "precision must be a float type");
  Tensor quotient = n.call(
      "divide", {convert(x, precision), convert(alongQuantizedAxis(n, x, scale), precision)});
  Tensor level = map(Fn::round, {widened(quotient)});
  if (zero)
    level = level + convert(alongQuantizedAxis(n, x, zero), level.dtype());
  return {convert(level, uint8(n))};
}

Results dequantize(Node &n) {
  auto [x, scale, zero] = n.storedInputs<3>();
  n.need(n.expect().isInteger(x).isFloat(scale).sameDType(zero, x));
  Tensor step = widened(alongQuantizedAxis(n, x, scale)), level = convert(x, step.dtype());
  if (zero)
    level = level - convert(alongQuantizedAxis(n, x, zero), step.dtype());
  return {convert(level * step, n.dtype("output_dtype", scale.dtype()))};
}

} // namespace

Mappings elementwiseMappings() {
  return {
      {"Identity", 1, "input", "", as("identity")},
      {"Abs", 6, "X", "", as("abs")},
      {"Neg", 6, "X", "", as("neg")},
      {"Sign", 9, "input", "", as("sign")},
      {"Ceil", 6, "X", "", as("ceil")},
      {"Floor", 6, "X", "", as("floor")},
      {"Round", 11, "X", "", as("rint")},
      {"Reciprocal", 6, "X", "", as("Reciprocal")},
      {"Sqrt", 6, "X", "", as("sqrt")},
      {"Exp", 6, "input", "", as("exp")},
      {"Expm1", 29, "input", "", as("expm1")},
      {"Log", 6, "input", "", as("log")},
      {"Log1p", 29, "input", "", as("log1p")},
      {"Erf", 9, "input", "", as("erf")},
      {"Sin", 7, "input", "", as("sin")},
      {"Cos", 7, "input", "", as("cos")},
      {"Tanh", 6, "input", "", as("tanh")},
      {"Tan", 7, "input", "", as("tan")},
      {"Asin", 7, "input", "", as("asin")},
      {"Acos", 7, "input", "", as("acos")},
      {"Atan", 7, "input", "", as("atan")},
      {"Sinh", 9, "input", "", as("sinh")},
      {"Cosh", 9, "input", "", as("cosh")},
      {"Asinh", 9, "input", "", as("asinh")},
      {"Acosh", 9, "input", "", as("acosh")},
      {"Atanh", 9, "input", "", as("atanh")},
      {"Add", 7, "A B", "", as("add")},
      {"Sub", 7, "A B", "", as("subtract")},
      {"Mul", 7, "A B", "", as("multiply")},
      {"Div", 7, "A B", "", as("divide")},
      {"Pow", 7, "X Y", "", power},
      {"Mod", 10, "A B", "fmod", modulo},
      {"Max", 6, "data...", "", folded("maximum")},
      {"Min", 6, "data...", "", folded("minimum")},
      {"Sum", 6, "data...", "", folded("add")},
      {"Mean", 6, "data...", "", meanOfInputs},
      {"Clip", 6, "input min? max?", "min max", clipping},
      {"Equal", 7, "A B", "", as("equals")},
      {"Less", 7, "A B", "", as("less")},
      {"LessOrEqual", 12, "A B", "", as("less_equal")},
      {"Greater", 7, "A B", "", as("greater")},
      {"GreaterOrEqual", 12, "A B", "", as("greater_equal")},
      {"And", 7, "A B", "", as("and")},
      {"Or", 7, "A B", "", as("or")},
      {"Xor", 7, "A B", "", as("xor")},
      {"Not", 1, "X", "", negation},
      {"Where", 9, "condition X Y", "", as("select")},
      {"IsNaN", 9, "X", "", as("isnan")},
      {"IsInf", 10, "X", "detect_negative detect_positive", ofFloat(isInfinite)},
      {"BitwiseAnd", 18, "A B", "", bitwise(Fn::bit_and)},
      {"BitwiseOr", 18, "A B", "", bitwise(Fn::bit_or)},
      {"BitwiseXor", 18, "A B", "", bitwise(Fn::bit_xor)},
      {"BitwiseNot", 18, "X", "", complement},
      {"BitShift", 11, "X Y", "direction=LEFT|RIGHT", ofIntegers(shift)},
      {"Cast", 6, "input", "to:type ~saturate ~round_mode",
       [](Node &n) -> Results { return {convert(n.storedInputs<1>()[0], n.dtype("to"))}; }},
      {"CastLike", 15, "input target_type", "~saturate ~round_mode", castLike},
      {"QuantizeLinear", 10, "x y_scale y_zero_point?",
       "axis block_size output_dtype:type precision:type ~saturate", quantize},
      {"DequantizeLinear", 10, "x x_scale x_zero_point?", "axis block_size output_dtype:type",
       dequantize},
  };
}

} // namespace sdfuse::sd::onnx

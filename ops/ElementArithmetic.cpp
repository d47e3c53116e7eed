#include "ops/ElementArithmetic.h"

#include "dialect/Elements.h"

#include <cmath>

using namespace mlir;

namespace sdfuse::sd {
namespace {

/// Above the 1 and the window sizes that graphs compare an extent with, and below their limits on
/// the length of a sequence.
constexpr int64_t usualExtent = 64;

/// Beyond these limits, a call with static extents decides.
constexpr size_t mostAssumptions = 64;
constexpr int64_t mostTerms = 32, largestCoefficient = int64_t{1} << 28;

bool isSymbolic(const Element &x) {
  return std::holds_alternative<Extent>(x) && !std::get<Extent>(x).isStatic();
}

/// The low bits of `bits`, as an integer of `dtype`.
Extent wrapped(uint64_t bits, Type dtype) {
  unsigned width = dtype.getIntOrFloatBitWidth();
  return isUnsigned(dtype) ? static_cast<int64_t>(bits & llvm::maskTrailingOnes<uint64_t>(width))
                           : llvm::SignExtend64(bits, width);
}

template <typename Number>
bool compare(Fn fn, Number x, Number y) {
  return fn == Fn::eq ? x == y : fn == Fn::ne ? x != y : fn == Fn::lt ? x < y : x <= y;
}

/// Rounding this result again, to a narrower float, gives what that float's own arithmetic does.
double applyToFloats(Fn fn, double x, double y) {
  switch (fn) {
  case Fn::neg:
    return -x;
  case Fn::abs:
    return std::abs(x);
  case Fn::floor:
    return std::floor(x);
  case Fn::ceil:
    return std::ceil(x);
  case Fn::round:
    return std::nearbyint(x);
  case Fn::sqrt:
    return std::sqrt(x);
  case Fn::add:
    return x + y;
  case Fn::sub:
    return x - y;
  case Fn::mul:
    return x * y;
  case Fn::div:
    return x / y;
  case Fn::rem:
    return std::fmod(x, y);
  case Fn::max:
    return std::isnan(x) || x > y ? x : y;
  case Fn::min:
    return std::isnan(x) || x < y ? x : y;
  case Fn::at_least:
    return x < y ? y : x;
  default:
    llvm_unreachable("not an exact function of floats");
  }
}

uint64_t applyToIntegers(Fn fn, int64_t x, int64_t y, unsigned width) {
  auto a = static_cast<uint64_t>(x), b = static_cast<uint64_t>(y);
  switch (fn) {
  case Fn::neg:
    return -a;
  case Fn::abs:
    return x < 0 ? -a : a;
  case Fn::add:
    return a + b;
  case Fn::sub:
    return a - b;
  case Fn::mul:
    return a * b;
  case Fn::div:
    return y == 0 ? 0 : y == -1 ? -a : x / y;
  case Fn::rem:
    return y == 0 || y == -1 ? 0 : x % y;
  case Fn::max:
  case Fn::at_least:
    return std::max(x, y);
  case Fn::min:
    return std::min(x, y);
  case Fn::bit_and:
    return a & b;
  case Fn::bit_or:
    return a | b;
  case Fn::bit_xor:
    return a ^ b;
  case Fn::shift_right:
    return (a & llvm::maskTrailingOnes<uint64_t>(width)) >> (b & (width - 1));
  default:
    llvm_unreachable("not a function of integers");
  }
}

/// No symbol is negative, so neither is an expression without a negative number.
bool isPlainlyNonNegative(AffineExpr expr) {
  auto findNegative = [](AffineExpr part) {
    auto constant = dyn_cast<AffineConstantExpr>(part);
    return constant && constant.getValue() < 0 ? WalkResult::interrupt() : WalkResult::advance();
  };
  return !expr.walk(findNegative).wasInterrupted();
}

} // namespace

double usualValueOf(AffineExpr expr) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return static_cast<double>(constant.getValue());
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return usualExtent;
  double lhs = usualValueOf(binary.getLHS()), rhs = usualValueOf(binary.getRHS());
  return expr.getKind() == AffineExprKind::Add   ? lhs + rhs
         : expr.getKind() == AffineExprKind::Mul ? lhs * rhs
         : expr.getKind() == AffineExprKind::Mod ? std::fmod(lhs, rhs)
                                                 : std::floor(lhs / rhs);
}

Element toElement(Attribute scalar) {
  if (auto integer = dyn_cast<IntegerAttr>(scalar))
    return wrapped(integer.getValue().getZExtValue(), integer.getType());
  return cast<FloatAttr>(scalar).getValueAsDouble();
}

Extent ElementArithmetic::fail() {
  hasFailed = true;
  return 0;
}

int64_t ElementArithmetic::numberOf(Extent x) { return (x.isStatic() ? x : fail()).size(); }

void ElementArithmetic::assume(Extent nonNegative) {
  if (isPlainlyNonNegative(nonNegative.expr(context)) ||
      llvm::is_contained(assumptions, nonNegative))
    return;
  if (assumptions.size() < mostAssumptions)
    assumptions.push_back(nonNegative);
  else
    fail();
}

Extent ElementArithmetic::tame(Extent x) {
  int64_t terms = 0;
  bool isLarge = false;
  x.expr(context).walk([&](AffineExpr part) {
    terms += isa<AffineBinaryOpExpr>(part) ? 0 : 1;
    if (auto constant = dyn_cast<AffineConstantExpr>(part))
      isLarge |= llvm::AbsoluteValue(constant.getValue()) > largestCoefficient;
  });
  return isLarge || terms > mostTerms ? fail() : x;
}

Extent ElementArithmetic::wholeNumberOf(Element x) {
  const double *number = std::get_if<double>(&x);
  if (!number)
    return std::get<Extent>(x);
  return *number == std::trunc(*number) && std::abs(*number) <= largestExtent
             ? static_cast<int64_t>(*number)
             : fail();
}

bool ElementArithmetic::isNonNegative(Extent x) {
  bool holds = usualValueOf(x.expr(context)) >= 0;
  assume(holds ? x : x * -1 - 1);
  return holds;
}

bool ElementArithmetic::isAtMost(Extent x, Extent y) {
  // What holds of the bound holds of any number beyond it, such as the largest int64.
  auto bounded = [&](Extent each) {
    return each.isStatic() ? std::clamp(each.size(), -largestExtent, largestExtent) : tame(each);
  };
  for (Extent each : {x, y}) {
    if (!each.isStatic() && (bounded(x) != x || bounded(y) != y)) {
      assume(largestExtent - 1 - each);
      assume(largestExtent - 1 + each);
    }
  }
  return isNonNegative(bounded(y) - bounded(x));
}

Extent ElementArithmetic::divide(Extent x, Extent y, bool isFloat) {
  if (!isNonNegative(y - 1))
    return fail();
  // Integers truncate.
  Extent quotient = isFloat || isNonNegative(x) ? x.floorDiv(y) : (x * -1).floorDiv(y) * -1;
  return !isFloat || tame(quotient) * y == x ? quotient : fail();
}

Extent ElementArithmetic::applySymbolic(Fn fn, Extent x, Extent y, bool isFloat) {
  switch (fn) {
  case Fn::floor:
  case Fn::ceil:
  case Fn::round:
    return x;
  case Fn::neg:
    return tame(x) * -1;
  case Fn::abs:
    return isAtMost(0, x) ? x : tame(x) * -1;
  case Fn::add:
    return tame(x) + tame(y);
  case Fn::sub:
    return tame(x) - tame(y);
  case Fn::mul:
    return tame(x) * tame(y);
  case Fn::div:
    return divide(tame(x), tame(y), isFloat);
  case Fn::rem:
    return tame(x) - tame(divide(tame(x), tame(y), /*isFloat=*/false)) * tame(y);
  case Fn::max:
  case Fn::at_least:
    return isAtMost(y, x) ? x : y;
  case Fn::min:
    return isAtMost(x, y) ? x : y;
  case Fn::eq:
  case Fn::ne: {
    // The comparison that fails is enough, so it goes first and the other assumes nothing.
    if (usualValueOf(x.expr(context)) < usualValueOf(y.expr(context)))
      std::swap(x, y);
    return (isAtMost(x, y) && isAtMost(y, x)) == (fn == Fn::eq) ? 1 : 0;
  }
  case Fn::lt:
    return isAtMost(y, x) ? 0 : 1;
  case Fn::le:
    return isAtMost(x, y) ? 1 : 0;
  default:
    return fail();
  }
}

Element ElementArithmetic::apply(Fn fn, ArrayRef<Element> operands, Type dtype) {
  Element x = operands.front(), y = operands.back();
  if (fn == Fn::select)
    return std::get<Extent>(x) != 0 ? operands[1] : y;
  if (isSymbolic(x) || isSymbolic(y)) {
    Extent result = applySymbolic(fn, wholeNumberOf(x), wholeNumberOf(y), isa<FloatType>(dtype));
    return isComparison(fn) ? result : convert(result, dtype);
  }
  if (isa<FloatType>(dtype)) {
    double a = std::get<double>(x), b = std::get<double>(y);
    return isComparison(fn) ? Extent(compare(fn, a, b) ? 1 : 0)
                            : convert(applyToFloats(fn, a, b), dtype);
  }
  int64_t a = std::get<Extent>(x).size(), b = std::get<Extent>(y).size();
  return isComparison(fn)
             ? Extent(compare(fn, a, b) ? 1 : 0)
             : wrapped(applyToIntegers(fn, a, b, dtype.getIntOrFloatBitWidth()), dtype);
}

Element ElementArithmetic::convert(Element x, Type dtype) {
  if (const double *number = std::get_if<double>(&x))
    return toElement(scalarAttr(dtype, *number));
  Extent whole = std::get<Extent>(x);
  auto floatType = dyn_cast<FloatType>(dtype);
  if (dtype.isInteger(1))
    return apply(Fn::ne, {whole, Extent(0)}, IntegerType::get(context, 64));
  if (whole.isStatic())
    return floatType ? convert(static_cast<double>(whole.size()), dtype)
                     : wrapped(whole.size(), dtype);
  if (dtype.isInteger(64))
    return whole;
  // It stays the same number as long as the type can hold it.
  int64_t limit = int64_t{1} << (floatType ? floatType.getFPMantissaWidth()
                                           : dtype.getIntOrFloatBitWidth() - 1);
  assume(limit - 1 - tame(whole));
  assume(isUnsigned(dtype) ? whole : tame(whole) + limit);
  return whole;
}

} // namespace sdfuse::sd

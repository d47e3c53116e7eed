// Floating-point arithmetic, and conversions between all types.

#include "Statement.h"

#include <algorithm>
#include <cmath>

namespace sdfuse::emulator {
namespace {

using Bits = uint64_t;

/// Applies `function` to the bits of each of a pair's halves, or of a single number.
template <size_t Arity>
Action eachHalf(const Statement &statement, Type type, auto function) {
  return lanewise<Arity>(statement, [function, isPair = type.isPair](auto... bits) -> Bits {
    return isPair ? function((bits >> 16)...) << 16 | (function(bits...) & 0xffff)
                  : function(bits...);
  });
}

/// 16-bit floats are computed in double, where one operation's double rounding does no harm.
template <size_t Arity>
Action arithmetic(const Statement &statement, Type type, auto function) {
  if (type.format == &f32)
    return lanewise<Arity>(statement, [function](auto... bits) {
      float result = function(std::bit_cast<float>(static_cast<uint32_t>(bits))...);
      return std::isnan(result) ? 0x7fffffff : std::bit_cast<uint32_t>(result);
    });
  if (type.format == &f64)
    return lanewise<Arity>(statement, [function](auto... bits) {
      return std::bit_cast<Bits>(function(std::bit_cast<double>(bits)...));
    });
  return eachHalf<Arity>(statement, type, [function, format = *type.format](auto... bits) {
    return format.encode(function(format.decode(bits)...));
  });
}

/// `a * b + c` for 16-bit floats, rounded to odd so that a second rounding gives the right bits.
double narrowMultiplyAdd(double a, double b, double c) {
  double product = a * b, sum = product + c, back = sum - product;
  double error = (product - (sum - back)) + (c - back);
  bool isInexact = std::isfinite(sum) && error != 0;
  return isInexact && std::bit_cast<Bits>(sum) % 2 == 0 ? std::nextafter(sum, error * HUGE_VAL)
                                                        : sum;
}

Action decodeRounded(Statement &statement, Type type) {
  std::string_view opcode = statement.opcode;
  if (opcode == "add")
    return arithmetic<2>(statement, type, std::plus());
  if (opcode == "sub")
    return arithmetic<2>(statement, type, std::minus());
  if (opcode == "mul")
    return arithmetic<2>(statement, type, std::multiplies());
  if (opcode == "div")
    return arithmetic<2>(statement, type, std::divides());
  if (opcode == "rcp")
    return arithmetic<1>(statement, type, [](auto a) { return 1 / a; });
  if (opcode == "sqrt")
    return arithmetic<1>(statement, type, [](auto a) { return std::sqrt(a); });
  if (opcode != "fma")
    return nullptr;
  if (type.format->fractionBits < f32.fractionBits)
    return arithmetic<3>(statement, type, narrowMultiplyAdd);
  return arithmetic<3>(statement, type, [](auto a, auto b, auto c) { return std::fma(a, b, c); });
}

Action decodeExtremum(Statement &statement, Type type) {
  bool isMin = statement.opcode == "min", keepsNan = statement.take("NaN");
  if (keepsNan || type.format == &f16)
    statement.requireSm(80);
  return arithmetic<2>(statement, type, [=](auto a, auto b) {
    if (std::isunordered(a, b))
      return std::isnan(a) == keepsNan ? a : b;
    return (a == b ? std::signbit(a) : a < b) == isMin ? a : b;
  });
}

Action decodeComparison(Statement &statement, Type type) {
  std::string_view test = statement.takeAny(
      {"eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"});
  statement.require(!test.empty(), "an unknown comparison");
  bool ifNan = test == "nan" || test.ends_with('u');
  bool ifUnequal = test.starts_with("ne") || test == "num";
  bool ifLess = test[0] == 'l' || ifUnequal, ifGreater = test[0] == 'g' || ifUnequal;
  bool ifEqual = test == "num" || test[0] == 'e' || (test[1] == 'e' && !ifUnequal);
  std::vector<Register> results = statement.operand(0, type.isPair ? 2 : 1).registers;
  return [=, format = *type.format, lhs = statement[1], rhs = statement[2]](Warp &warp,
                                                                            Mask lanes) {
    for (size_t half = 0; half < results.size(); ++half)
      forEachLane(lanes, [&](int lane) {
        double a = format.decode(warp[lhs][lane] >> 16 * half);
        double b = format.decode(warp[rhs][lane] >> 16 * half);
        warp[results[half]][lane] = a < b ? ifLess : a > b ? ifGreater : a == b ? ifEqual : ifNan;
      });
  };
}

double toWhole(double value, Rounding rounding) {
  return rounding == Rounding::Zero   ? std::trunc(value)
         : rounding == Rounding::Down ? std::floor(value)
         : rounding == Rounding::Up   ? std::ceil(value)
                                      : std::nearbyint(value);
}

Bits toInteger(double whole, Type to, Type from) {
  Bits top = Bits{1} << (to.bits - 1);
  // NaN gives zero only in the narrower conversions.
  if (std::isnan(whole))
    return to.bits == 64 || from.bits == 64 ? to(top) : 0;
  double limit = std::ldexp(1, to.isSigned ? to.bits - 1 : to.bits);
  if (whole >= limit)
    return to.isSigned ? top - 1 : to(~Bits{0});
  if (whole < 0)
    return to.isSigned ? static_cast<int64_t>(std::max(whole, -limit)) : 0;
  return static_cast<Bits>(whole);
}

Rounding roundingNamed(std::string_view name) {
  return name == "rna"            ? Rounding::NearestAway
         : name.starts_with("rz") ? Rounding::Zero
         : name.starts_with("rm") ? Rounding::Down
         : name.starts_with("rp") ? Rounding::Up
                                  : Rounding::NearestEven;
}

} // namespace

Action decodeFloat(Statement &statement) {
  Type type = statement.takeType();
  if (statement.take("rn"))
    return decodeRounded(statement, type);
  std::string_view opcode = statement.opcode;
  statement.require(opcode != "add" && opcode != "sub" && opcode != "mul",
                    "without .rn the assembler may fuse it with another operation");
  Bits sign = type.format->signBit();
  if (opcode == "neg")
    return eachHalf<1>(statement, type, [sign](Bits a) { return a ^ sign; });
  if (opcode == "abs")
    return eachHalf<1>(statement, type, [sign](Bits a) { return a & ~sign; });
  if (opcode == "copysign")
    return lanewise<2>(statement, [sign](Bits a, Bits b) { return (a & sign) | (b & ~sign); });
  if (opcode == "min" || opcode == "max")
    return decodeExtremum(statement, type);
  return opcode == "setp" ? decodeComparison(statement, type) : nullptr;
}

Action decodeConversion(Statement &statement) {
  if (statement.opcode != "cvt")
    return nullptr;
  Type to = statement.takeType(), from = statement.takeType();
  if (!to.format && !from.format)
    return lanewise<1>(statement, [=](Bits a) { return to(from(a)); });

  std::string_view mode =
      statement.takeAny({"rn", "rna", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"});
  Rounding rounding = roundingNamed(mode);
  bool isWhole = mode.ends_with('i');
  statement.require(!mode.empty() || (to.format && from.format && to.bits >= from.bits),
                    "it names no rounding");
  if (!from.format)
    return lanewise<1>(statement, [=](Bits a) {
      bool isNegative = from.isLess(a, 0);
      return to.format->encode(isNegative, isNegative ? -from(a) : from(a), 0, rounding);
    });
  if (!to.format)
    return lanewise<1>(statement, [=](Bits a) {
      return toInteger(toWhole(from.format->decode(a), rounding), to, from);
    });

  auto convert = [=](Bits a) {
    double value = from.format->decode(a);
    return to.format->encode(isWhole ? toWhole(value, rounding) : value, rounding)
           << (to.format == &tf32 ? tf32Shift : 0);
  };
  if (!to.isPair)
    return lanewise<1>(statement, convert);
  statement.requireSm(80);
  return lanewise<2>(statement,
                     [convert](Bits high, Bits low) { return convert(high) << 16 | convert(low); });
}

} // namespace sdfuse::emulator

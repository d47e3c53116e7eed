// Arithmetic that builds arith and math ops: the language of the elementary functions.
//
// Each value is a scalar or a vector, and a number takes the type of the value beside it. Every
// operation rounds once, exactly as written: the functions' error bounds depend on that.

#pragma once

#include "mlir/IR/Value.h"

#include <cmath>
#include <limits>

namespace mlir {
class ImplicitLocOpBuilder;
} // namespace mlir

namespace sdfuse::sd::elementary {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

template <typename Number>
struct PerFormat {
  std::initializer_list<Number> f32, f64;
};

/// The layout of float32 or float64.
struct Format {
  int width;
  /// Without the implicit one.
  int fractionBits;
  int bias;

  uint64_t fractionMask() const { return (uint64_t{1} << fractionBits) - 1; }
  double smallestNormal() const { return std::ldexp(1, 1 - bias); }
  /// From here to its double, floats are the integers and their low bits count up from zero.
  double integerShift() const { return std::ldexp(1, fractionBits); }
  /// The float whose low bits are the exponent field of 1.
  double shiftedBias() const { return integerShift() + bias; }
  /// Below this a cube is lost beside the number itself.
  double linearBelow() const { return std::ldexp(1, -(fractionBits / 2 + 1)); }

  template <typename Number>
  llvm::ArrayRef<Number> pick(const PerFormat<Number> &table) const {
    return width == 32 ? table.f32 : table.f64;
  }
};

/// A value, and the builder with which ops on it are created. It may be null.
struct Lanes {
  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value value;
};

struct Mask : Lanes {};

/// Unsigned integers as wide as the floats, which wrap around.
struct Bits : Lanes {
  Bits constant(uint64_t number) const;
};

struct Real : Lanes {
  Format format() const;
  Real constant(double number) const;
};

/// A value or a number. One operand of each operation must be a value.
template <typename Kind, typename Number>
struct Either {
  Either(Kind lanes) : lanes(lanes) {}      // NOLINT(google-explicit-constructor)
  Either(Number number) : number(number) {} // NOLINT(google-explicit-constructor)

  Kind lanes;
  Number number = 0;
};
using RealOperand = Either<Real, double>;
using BitsOperand = Either<Bits, uint64_t>;

//===----------------------------------------------------------------------===//
// Floats. A comparison with NaN is false.
//===----------------------------------------------------------------------===//

Real operator-(Real x);
Real operator+(RealOperand a, RealOperand b);
Real operator-(RealOperand a, RealOperand b);
Real operator*(RealOperand a, RealOperand b);
Real operator/(RealOperand a, RealOperand b);
Real fma(RealOperand a, RealOperand b, RealOperand addend);
Real abs(Real x);
Real floor(Real x);
Real sqrt(Real x);
Real copySign(Real magnitude, Real sign);

Mask operator<(RealOperand a, RealOperand b);
Mask operator<=(RealOperand a, RealOperand b);
inline Mask operator>(RealOperand a, RealOperand b) { return b < a; }
inline Mask operator>=(RealOperand a, RealOperand b) { return b <= a; }
Mask equal(RealOperand a, RealOperand b);
Real select(Mask condition, RealOperand whenTrue, RealOperand whenFalse);

/// These keep a NaN in `x`. Unlike `arith.maximumf`, each is one x86 instruction.
inline Real atLeast(Real x, RealOperand low) { return select(x < low, low, x); }
inline Real atMost(Real x, RealOperand high) { return select(x > high, high, x); }

Real polynomial(Real x, const PerFormat<double> &coefficients);

//===----------------------------------------------------------------------===//
// Bits
//===----------------------------------------------------------------------===//

Bits bitsOf(Real x);
Real fromBits(Bits bits);
/// `integerShift` + `n`, which must fit in the fraction. AVX2 cannot convert a 64-bit integer.
Real shiftedInteger(Bits n);
Real toFloat64(Real float32);
Real toFloat32(Real float64);
/// The bits of a float16, in the low half of 32.
Bits bitsOfFloat16(Lanes x);
Lanes float16FromBits(Bits bits);

Bits operator+(BitsOperand a, BitsOperand b);
Bits operator-(BitsOperand a, BitsOperand b);
Bits operator*(BitsOperand a, BitsOperand b);
/// The half of the product that `*` drops.
Bits highProduct(Bits a, Bits b);
Bits operator&(BitsOperand a, BitsOperand b);
Bits operator|(BitsOperand a, BitsOperand b);
Bits operator^(BitsOperand a, BitsOperand b);
Bits operator<<(BitsOperand a, BitsOperand count);
Bits operator>>(BitsOperand a, BitsOperand count);

Mask operator<(BitsOperand a, BitsOperand b);
Mask hasBit(Bits bits, int position);
Bits select(Mask condition, BitsOperand whenTrue, BitsOperand whenFalse);

//===----------------------------------------------------------------------===//
// Masks and control flow
//===----------------------------------------------------------------------===//

Mask operator!(Mask mask);
Mask operator&(Mask a, Mask b);
Mask operator|(Mask a, Mask b);

using Reals = llvm::SmallVector<Real, 3>;

/// Selects between two lists, and computes `rare` only if some lane needs it.
Reals selectRarely(Mask condition, llvm::function_ref<Reals()> rare, const Reals &usual);
/// Applies `step` to all lanes once, and again while any is `unfinished`.
Real iterate(Real start, llvm::function_ref<Real(Real)> step,
             llvm::function_ref<Mask(Real)> unfinished);

} // namespace sdfuse::sd::elementary

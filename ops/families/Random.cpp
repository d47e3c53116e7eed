#include "ops/Tracer.h"

#include "llvm/Support/FormatVariadic.h"

#define GET_OP_CLASSES
#include "ops/families/Random.h.inc"

using namespace mlir;

namespace sdfuse::sd {

/// An integer scalar with the low bits of `bits`. `Tensor::scalar` would round them to a double.
static Tensor bitsLike(Tensor model, uint64_t bits) {
  APInt value = APInt(64, bits).trunc(model.dtype().getIntOrFloatBitWidth());
  return model.create<ConstantOp>(DenseElementsAttr::get(tensorType({}, model.dtype()), value));
}

static Tensor shiftRight(Tensor x, int count) { return map(Fn::shift_right, {x, count}); }
static Tensor xorShift(Tensor x, int count) { return x ^ shiftRight(x, count); }

/// A step of SplitMix64 (Steele, Lea and Flood).
static Tensor mix64(Tensor x) {
  x = x + bitsLike(x, 0x9e3779b97f4a7c15);
  x = xorShift(x, 30) * bitsLike(x, 0xbf58476d1ce4e5b9);
  return xorShift(xorShift(x, 27) * bitsLike(x, 0x94d049bb133111eb), 31);
}

/// MurmurHash3's finalizer: flipping any bit of `x` flips each bit of the result half of the time.
static Tensor mix32(Tensor x) {
  x = xorShift(x, 16) * bitsLike(x, 0x85ebca6b);
  return xorShift(xorShift(x, 13) * bitsLike(x, 0xc2b2ae35), 16);
}

constexpr int wordBits = 31;

/// The low `wordBits` bits of an int64, as an int32.
static Tensor lowWord(Tensor x) {
  return convert(x & ((1U << wordBits) - 1), x.builder().getI32Type());
}

/// 32 random bits for each element of `x`. Only the scalar `key` needs 64-bit products, which most
/// vector units lack. Each round takes its own half of it, so no two streams are shifts of one.
static Tensor randomBits(Tensor x, Tensor key) {
  Tensor positions = positionsWithin(x, x.axes());
  Tensor firstKey = lowWord(key), secondKey = lowWord(shiftRight(key, wordBits));
  if (positions.dtype().isInteger(32))
    return mix32(mix32(positions ^ firstKey) ^ secondKey);
  return mix32(mix32(lowWord(positions) ^ firstKey) ^
               (secondKey + lowWord(shiftRight(positions, wordBits))));
}

template <typename Op>
static Results dropout(Tracer &t, Op op, double scale) {
  auto [x, step] = t.operands<2>();
  double keep = op.getKeepProbability();
  Checks checks = t.expect();
  checks.isFloat(x).isInteger(step).isScalar(step);
  if (!checks.that(keep >= 0 && keep <= 1,
                   llvm::formatv("keep_probability is {0}, expected 0 to 1", keep)))
    return {};

  Tensor key = mix64(bitsLike(convert(x.scalar(0), x.builder().getI64Type()), op.getSeed()));
  key = mix64(step ? key + scalarLike(step, key) : key);
  constexpr int precision = 30;
  Tensor uniform = shiftRight(randomBits(x, key), 32 - precision);
  return {select(uniform < std::round(std::ldexp(keep, precision)), x * scale, 0)};
}

Results DropoutOp::decompose(Tracer &t) { return dropout(t, *this, 1); }

Results DropoutInvertedOp::decompose(Tracer &t) {
  return dropout(t, *this, getKeepProbability() > 0 ? 1 / getKeepProbability() : 0);
}

} // namespace sdfuse::sd

#include "sdfuse/Initializers.h"

#include "jit/support/Fail.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

namespace sdfuse::init {
namespace {

/// The standard fixes the engine's numbers, but not those of its distributions.
class Random {
public:
  explicit Random(uint64_t seed) : engine(seed) {}

  /// In [0, 1).
  double uniform() { return static_cast<double>(engine() >> 11) * 0x1p-53; }

  /// By the Box-Muller transform.
  double normal() {
    double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

private:
  std::mt19937_64 engine;
};

Array generate(const Shape &shape, uint64_t seed, DType dtype, auto draw) {
  if (!isFloat(dtype))
    fail("an initializer gives floats, not {0}", toString(dtype));
  Random random(seed);
  std::vector<double> values(elementCount(shape));
  std::ranges::generate(values, [&] { return draw(random); });
  return Array::fromDoubles(dtype, shape, values);
}

struct Fans {
  double in, out;
};

Fans fansOf(const Shape &shape) {
  if (shape.size() < 2)
    fail("this initializer needs a shape [..., inputs, outputs], but got {0}", toString(shape));
  auto window = static_cast<double>(elementCount(ShapeRef(shape).first(shape.size() - 2)));
  return {window * static_cast<double>(shape.end()[-2]),
          window * static_cast<double>(shape.back())};
}

double xavierVariance(const Shape &shape) {
  Fans fans = fansOf(shape);
  return 2 / (fans.in + fans.out);
}

Array normalOfVariance(double variance, const Shape &shape, uint64_t seed, DType dtype) {
  return normal(shape, 0, std::sqrt(variance), seed, dtype);
}

Array uniformOfVariance(double variance, const Shape &shape, uint64_t seed, DType dtype) {
  double limit = std::sqrt(3 * variance);
  return uniform(shape, -limit, limit, seed, dtype);
}

} // namespace

Array uniform(const Shape &shape, double low, double high, uint64_t seed, DType dtype) {
  return generate(shape, seed, dtype,
                  [&](Random &random) { return std::lerp(low, high, random.uniform()); });
}

Array normal(const Shape &shape, double mean, double deviation, uint64_t seed, DType dtype) {
  return generate(shape, seed, dtype,
                  [&](Random &random) { return mean + deviation * random.normal(); });
}

Array truncatedNormal(const Shape &shape, double mean, double deviation, uint64_t seed,
                      DType dtype) {
  return generate(shape, seed, dtype, [&](Random &random) {
    double drawn = random.normal();
    while (std::abs(drawn) > 2)
      drawn = random.normal();
    return mean + deviation * drawn;
  });
}

Array xavierNormal(const Shape &shape, uint64_t seed, DType dtype) {
  return normalOfVariance(xavierVariance(shape), shape, seed, dtype);
}

Array xavierUniform(const Shape &shape, uint64_t seed, DType dtype) {
  return uniformOfVariance(xavierVariance(shape), shape, seed, dtype);
}

Array heNormal(const Shape &shape, uint64_t seed, DType dtype) {
  return normalOfVariance(2 / fansOf(shape).in, shape, seed, dtype);
}

Array heUniform(const Shape &shape, uint64_t seed, DType dtype) {
  return uniformOfVariance(2 / fansOf(shape).in, shape, seed, dtype);
}

Array lecunNormal(const Shape &shape, uint64_t seed, DType dtype) {
  return normalOfVariance(1 / fansOf(shape).in, shape, seed, dtype);
}

Array lecunUniform(const Shape &shape, uint64_t seed, DType dtype) {
  return uniformOfVariance(1 / fansOf(shape).in, shape, seed, dtype);
}

} // namespace sdfuse::init

// Seeded choices that do not depend on the standard library, so a seed means the same everywhere.

#pragma once

#include <cstdint>
#include <iterator>
#include <vector>

namespace sdfuse::test {

class Random {
public:
  /// Each `stream` of one seed is a sequence of its own.
  explicit Random(uint64_t seed, uint64_t stream = 0) : state(mix(mix(seed) + stream)) {}

  /// SplitMix64.
  uint64_t bits() { return mix(state += 0x9e3779b97f4a7c15); }
  double uniform(double low, double high) {
    return low + (high - low) * 0x1p-53 * static_cast<double>(bits() >> 11);
  }
  /// Both bounds are included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits() % static_cast<uint64_t>(high - low + 1));
  }
  bool chance(double probability) { return uniform(0, 1) < probability; }
  double sign() { return chance(0.5) ? 1 : -1; }

  template <typename T>
  const T &among(const std::vector<T> &choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  template <typename T>
  T among(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

private:
  static uint64_t mix(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  uint64_t state;
};

} // namespace sdfuse::test

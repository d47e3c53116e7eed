#include "sdfuse/Training.h"

#include "jit/Fail.h"

#include <cmath>
#include <numbers>

namespace sdfuse {

static void checkLength(int64_t iterations) {
  if (iterations < 1)
    fail("a schedule's number of iterations must be positive, but is {0}", iterations);
}

/// From 0 to 1.
static double fractionDone(int64_t iteration, int64_t iterations) {
  return std::min(1.0, static_cast<double>(iteration) / static_cast<double>(iterations));
}

Schedule::Schedule(double rate) : rateAt([rate](int64_t) { return rate; }) {}

Schedule Schedule::exponential(double initial, double gamma) { return step(initial, gamma, 1); }

Schedule Schedule::step(double initial, double gamma, int64_t every) {
  checkLength(every);
  return Schedule([=](int64_t iteration) {
    int64_t drops = iteration / every;
    return initial * std::pow(gamma, drops);
  });
}

Schedule Schedule::inverse(double initial, double gamma, double power) {
  return Schedule([=](int64_t iteration) {
    return initial / std::pow(1 + gamma * static_cast<double>(iteration), power);
  });
}

Schedule Schedule::polynomial(double initial, double power, int64_t iterations) {
  checkLength(iterations);
  return Schedule([=](int64_t iteration) {
    return initial * std::pow(1 - fractionDone(iteration, iterations), power);
  });
}

Schedule Schedule::cosine(double initial, int64_t iterations, double last) {
  checkLength(iterations);
  return Schedule([=](int64_t iteration) {
    double angle = std::numbers::pi * fractionDone(iteration, iterations);
    return std::lerp(last, initial, (1 + std::cos(angle)) / 2);
  });
}

Schedule Schedule::withWarmup(int64_t iterations) const {
  checkLength(iterations);
  return Schedule([iterations, then = *this](int64_t iteration) {
    return iteration < iterations ? then(0) * fractionDone(iteration + 1, iterations)
                                  : then(iteration - iterations);
  });
}

} // namespace sdfuse

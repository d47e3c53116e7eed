#include "sdfuse/Training.h"

#include "jit/support/Fail.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sdfuse {

/// Each is a nested call.
constexpr size_t maxWarmups = 64;

static void checkLength(double iterations) {
  if (!(iterations > 0))
    fail("a schedule's number of iterations must be positive, but is {0}", shortest(iterations));
}

/// From 0 to 1.
static double fractionDone(double iteration, double iterations) {
  return std::min(1.0, iteration / iterations);
}

namespace {

/// A rate for each position, from a form's numbers.
struct Kind {
  std::string_view name;
  /// Absent for one or more pairs.
  std::optional<size_t> numNumbers;
  double (*rate)(std::span<const double> numbers, double position);
  /// The number that is a length in iterations.
  std::optional<size_t> length;
};

/// Rises from `n[0]` to `n[1]` and falls back within `n[2]` positions. In the last `n[3]` of them
/// it goes on down, by the factor `n[4]` at each.
double cycle(std::span<const double> n, double i) {
  double at = std::fmod(i, n[2]), half = std::trunc((n[2] - n[3]) / 2);
  if (at >= 2 * half)
    return n[0] * std::pow(n[4], n[3] - (n[2] - at));
  return std::lerp(n[1], n[0], std::abs(at - half) / half);
}

/// Each pair is a position and the rate from there on. The positions ascend.
double lookUp(std::span<const double> pairs, double i) {
  size_t after = *llvm::partition_point(llvm::seq<size_t>(1, pairs.size() / 2),
                                        [&](size_t pair) { return pairs[2 * pair] <= i; });
  return pairs[2 * after - 1];
}

constexpr Kind kinds[] = {
    {"constant", 1, [](auto n, double) { return n[0]; }},
    {"exponential", 2, [](auto n, double i) { return n[0] * std::pow(n[1], i); }},
    {"step", 3, [](auto n, double i) { return n[0] * std::pow(n[1], std::floor(i / n[2])); }, 2},
    {"inverse", 3, [](auto n, double i) { return n[0] / std::pow(1 + n[1] * i, n[2]); }},
    {"polynomial", 3,
     [](auto n, double i) { return n[0] * std::pow(1 - fractionDone(i, n[2]), n[1]); }, 2},
    {"cosine", 3,
     [](auto n, double i) {
       return std::lerp(n[2], n[0], (1 + std::cos(std::numbers::pi * fractionDone(i, n[1]))) / 2);
     },
     1},
    // These come from SameDiff files.
    {"nd4j_polynomial", 3,
     [](auto n, double i) { return i < n[2] ? n[0] * std::pow(1 + i / n[2], n[1]) : 0; }},
    {"sigmoid", 3, [](auto n, double i) { return n[0] / (1 + std::exp(n[1] * (n[2] - i))); }},
    {"cycle", 5, cycle, 2},
    {"map", std::nullopt, lookUp},
};

std::function<double(int64_t)> rateOf(const Schedule::Form &form) {
  if (form.kind == "function")
    return [](int64_t) -> double {
      fail("the learning rate was a function, which a graph does not keep; give the updater again");
    };
  const Kind *kind = std::ranges::find(kinds, form.kind, &Kind::name);
  if (kind == std::end(kinds))
    fail("there is no schedule '{0}'", form.kind);
  size_t count = form.numbers.size();
  if (kind->numNumbers ? count != kind->numNumbers : count == 0 || count % 2 != 0)
    fail("the schedule '{0}' takes {1} numbers but got {2}", form.kind,
         kind->numNumbers ? std::to_string(*kind->numNumbers) : "pairs of", count);
  if (kind->length)
    checkLength(form.numbers[*kind->length]);
  return [kind, numbers = form.numbers](int64_t position) {
    return kind->rate(numbers, static_cast<double>(position));
  };
}

} // namespace

Schedule Schedule::fromForm(const Form &form) {
  Schedule schedule(rateOf(form));
  for (int64_t iterations : form.warmups)
    schedule = schedule.withWarmup(iterations);
  schedule.description = form;
  return schedule;
}

Schedule::Schedule(double rate) : Schedule(fromForm({"constant", {rate}})) {}

Schedule Schedule::exponential(double initial, double gamma) {
  return fromForm({"exponential", {initial, gamma}});
}

Schedule Schedule::step(double initial, double gamma, int64_t every) {
  return fromForm({"step", {initial, gamma, static_cast<double>(every)}});
}

Schedule Schedule::inverse(double initial, double gamma, double power) {
  return fromForm({"inverse", {initial, gamma, power}});
}

Schedule Schedule::polynomial(double initial, double power, int64_t iterations) {
  return fromForm({"polynomial", {initial, power, static_cast<double>(iterations)}});
}

Schedule Schedule::cosine(double initial, int64_t iterations, double last) {
  return fromForm({"cosine", {initial, static_cast<double>(iterations), last}});
}

Schedule Schedule::withWarmup(int64_t iterations) const {
  auto length = static_cast<double>(iterations);
  checkLength(length);
  if (description.warmups.size() >= maxWarmups)
    fail("a schedule may have {0} warm-ups", maxWarmups);
  Schedule warmed([=, then = rateAt](int64_t iteration) {
    return iteration < iterations
               ? then(0) * fractionDone(static_cast<double>(iteration + 1), length)
               : then(iteration - iterations);
  });
  warmed.description = description;
  warmed.description.warmups.push_back(iterations);
  return warmed;
}

} // namespace sdfuse

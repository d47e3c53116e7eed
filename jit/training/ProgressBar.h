#pragma once

#include <chrono>
#include <string>

namespace sdfuse {

/// One line on standard error. A terminal sees it fill up; a log gets only its last state.
class ProgressBar {
public:
  /// `total` is 0 if it is not known.
  ProgressBar(std::string label, int64_t total) : label(std::move(label)), total(total) {}
  ProgressBar(const ProgressBar &) = delete;
  ~ProgressBar();

  void update(int64_t stepsDone, double meanLoss);

private:
  using Clock = std::chrono::steady_clock;

  void draw() noexcept;

  std::string label;
  int64_t total;
  int64_t steps = 0;
  double loss = 0;
  Clock::time_point start = Clock::now();
  Clock::time_point lastLook = start;
};

} // namespace sdfuse

#include "jit/training/ProgressBar.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <unistd.h>

namespace sdfuse {

static bool isTerminal() { return isatty(STDERR_FILENO) != 0; }

ProgressBar::~ProgressBar() {
  if (steps == 0)
    return;
  draw();
  std::fputc('\n', stderr);
}

void ProgressBar::update(int64_t stepsDone, double meanLoss) {
  steps = stepsDone;
  loss = meanLoss;
  if (Clock::now() - lastLook < std::chrono::milliseconds(100))
    return;
  lastLook = Clock::now();
  if (isTerminal())
    draw();
}

void ProgressBar::draw() noexcept {
  constexpr char full[] = "==============================";
  constexpr int width = sizeof full - 1;
  int filled = total > 0 ? std::min(steps, total) * width / total : 0;
  std::chrono::duration<double> elapsed = Clock::now() - start;
  std::fprintf(stderr, "%s%s [%-*.*s] %" PRId64 " steps, loss %-10.5g %.1f s",
               isTerminal() ? "\r" : "", label.c_str(), width, filled, full, steps, loss,
               elapsed.count());
}

} // namespace sdfuse

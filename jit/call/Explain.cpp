#include "jit/call/Explain.h"

#include "llvm/ADT/STLExtras.h"

namespace sdfuse {

static Explanation describe(const ObjectCode &code, std::optional<ShapeRef> symbols) {
  auto evaluate = [&](const Formula &bytes) {
    bool isKnown = symbols || bytes.kind == Formula::Kind::Number;
    return isKnown ? bytes.evaluate(symbols.value_or(ShapeRef())) : std::nullopt;
  };
  Explanation explanation;
  for (const KernelFacts &facts : code.kernels) {
    KernelReport &report = explanation.kernels.emplace_back(facts.report);
    report.bytesRead = evaluate(facts.bytesRead);
    report.bytesWritten = evaluate(facts.bytesWritten);
  }
  return explanation;
}

/// So that timing a training step trains nothing.
static void detachFromVariables(Program::Parts &parts) {
  if (!parts.contentsMutex)
    return;
  std::shared_lock lock(*parts.contentsMutex);
  for (std::shared_ptr<Stored> &array : parts.stored)
    array = std::make_shared<Stored>(array->read());
}

Explanation explain(const Program &program, std::optional<std::span<const ArrayView>> inputs) {
  Program::Parts parts = program.about();
  ObjectCode code = parts.recompile({}, Purpose::Explain);
  if (!inputs)
    return describe(code, std::nullopt);

  Program::Symbols symbols = program.checkInputs(*inputs);
  if (!code.signature.admits(symbols))
    code = parts.recompile(symbols, Purpose::Explain);
  Explanation explanation = describe(code, symbols);

  runtime::CallRecord record;
  parts.run.record = &record;
  detachFromVariables(parts);
  std::vector<int64_t> origins = code.origins;
  Program timed(std::move(parts), std::move(code));
  constexpr int runs = 10;
  for (int run = 0; run < runs; ++run) {
    // Nothing may be thrown through the generated code, which adds to this.
    record.launchSeconds.clear();
    record.launchSeconds.reserve(origins.size());
    ArrayCollector results;
    timed.callLocked(*inputs, nullptr, results);
    std::vector<double> totals(explanation.kernels.size());
    for (auto [origin, seconds] : llvm::zip(origins, record.launchSeconds))
      if (origin >= 0)
        totals.at(origin) += seconds;
    for (auto [kernel, total] : llvm::zip(explanation.kernels, totals))
      kernel.seconds = std::min(total, kernel.seconds.value_or(total));
  }
  explanation.arenaBytes = record.arenaBytes;
  return explanation;
}

} // namespace sdfuse

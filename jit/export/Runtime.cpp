// Goes into each exported library, and not into sdfuse: runs the code that is linked beside it.

#include "jit/export/Manifest.h"
#include "jit/runtime/CallRuntime.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"

#include <atomic>

using namespace sdfuse;

#pragma GCC visibility push(hidden)
extern "C" {

// Export.cpp supplies these.
extern const char sdfuseManifest[], sdfuseManifestEnd[], sdfuseArrays[];
int64_t compiledEntry(abi::Runtime *, const abi::Word *) __asm__("main");
[[gnu::weak]] int64_t compiledPrepare(abi::Runtime *, const abi::Word *) __asm__("main_prepare");

// The functions of CInterface.cpp call these. `extents` has those of the inputs that are dynamic.
int sdfuseRun(const void *const *inputs, const int64_t *extents, void *const *outputs);
int sdfuseShapes(const int64_t *extents, int64_t *const *shapes);
void sdfuseSetThreads(int threads);
const char *sdfuseError();
}
#pragma GCC visibility pop

namespace {

using Extents = llvm::SmallVector<int64_t, 8>;

thread_local std::string lastError;
/// Negative until it is set.
std::atomic<int> chosenThreads = -1;

struct NoCaller final : Caller {
  void *allocateResult(DType, ShapeRef) override { return nullptr; }
};

void checkSize(ShapeRef shape) {
  int64_t count = 1;
  for (int64_t extent : shape)
    if (extent < 0 || __builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count) ||
        count > maxElements)
      throw Error("an extent is negative or too large");
}

class Model {
public:
  Model() {
    ByteReader reader({sdfuseManifest, sdfuseManifestEnd});
    manifest.transferWith(reader);
    inputShapes = std::span(signature().argumentShapes)
                      .first(signature().argumentShapes.size() - manifest.storedOffsets.size());
    llvm::StringMap<bool> available = llvm::sys::getHostCPUFeatures();
    for (const std::string &feature : manifest.features)
      if (!available.lookup(feature))
        throw Error("the library was compiled for a processor with " + feature +
                    ", which this one lacks");
    persistent = runtime::allocateBuffer(signature().persistentBytes);
    if (!persistent)
      throw Error("out of memory for the packed constants");
    if (signature().hasPrepare)
      invoke(compiledPrepare, signature().wordsForPreparing(storedWords()).data());
  }

  void shapes(const int64_t *extents, int64_t *const *shapes) const {
    ShapeRef symbols = checkedSymbols(extents);
    for (const ResultSignature &result : signature().results)
      if (int64_t *shape = *shapes++)
        llvm::copy(shapeOf(result, symbols), shape);
  }

  void run(const void *const *inputs, const int64_t *extents, void *const *outputs) const {
    ShapeRef symbols = checkedSymbols(extents);
    llvm::SmallVector<abi::Word, 128> words;
    auto add = [&](const void *address, ShapeRef shape, ShapeRef declared) {
      if (!address && !llvm::is_contained(shape, 0))
        throw Error("an input or an output is null");
      words.push_back(reinterpret_cast<abi::Word>(address));
      for (auto [extent, wanted] : llvm::zip(shape, declared))
        if (wanted == dynamic)
          words.push_back(extent);
    };
    for (const Shape &declared : inputShapes)
      add(*inputs++, shapeOf(declared, extents), declared);
    llvm::append_range(words, storedWords());
    for (const ResultSignature &result : signature().results)
      add(*outputs++, shapeOf(result, symbols), result.shape);
    invoke(compiledEntry, words.data());
  }

private:
  const Signature &signature() const { return manifest.signature; }

  llvm::SmallVector<abi::Word, 64> storedWords() const {
    llvm::SmallVector<abi::Word, 64> words;
    for (int64_t offset : manifest.storedOffsets)
      words.push_back(reinterpret_cast<abi::Word>(sdfuseArrays + offset));
    return words;
  }

  /// Advances `extents` past those that it takes.
  static Extents shapeOf(const Shape &declared, const int64_t *&extents) {
    Extents shape;
    for (int64_t extent : declared)
      shape.push_back(extent == dynamic ? *extents++ : extent);
    checkSize(shape);
    return shape;
  }

  static Extents shapeOf(const ResultSignature &result, ShapeRef symbols) {
    Extents computed;
    for (const Formula &formula : result.dynamicExtents)
      computed.push_back(formula.evaluate(symbols).value_or(-1));
    const int64_t *next = computed.data();
    return shapeOf(result.shape, next);
  }

  ShapeRef checkedSymbols(const int64_t *extents) const {
    const int64_t *end = extents;
    for (const Shape &declared : inputShapes)
      shapeOf(declared, end);
    if (!signature().admits({extents, end}))
      throw Error("the extents do not fit the model, or do not agree with each other");
    signature().checkSizes({extents, end});
    return {extents, end};
  }

  void invoke(abi::Entry function, const abi::Word *words) const {
    NoCaller nobody;
    int chosen = chosenThreads;
    runtime::CallRuntime runtime(persistent.get(), {chosen < 0 ? manifest.threads : chosen},
                                 nobody);
    signature().throwIfFailed(function(&runtime, words));
  }

  Manifest manifest;
  std::span<const Shape> inputShapes;
  runtime::Buffer persistent;
};

/// Never destroyed, since a thread may call it while the process exits.
const Model &model() {
  static const Model &instance = *new Model;
  return instance;
}

int attempt(auto action) noexcept {
  try {
    action();
    return 0;
  } catch (const std::exception &error) {
    lastError = error.what();
    return 1;
  }
}

} // namespace

int sdfuseRun(const void *const *inputs, const int64_t *extents, void *const *outputs) {
  return attempt([&] { model().run(inputs, extents, outputs); });
}

int sdfuseShapes(const int64_t *extents, int64_t *const *shapes) {
  return attempt([&] { model().shapes(extents, shapes); });
}

void sdfuseSetThreads(int threads) { chosenThreads = std::max(threads, 0); }

const char *sdfuseError() { return lastError.c_str(); }

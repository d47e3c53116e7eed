// What a caller must know of compiled code. It is plain data, with no tie to the compiler.

#pragma once

#include "sdfuse/Array.h"
#include "sdfuse/Explanation.h"

#include <optional>

namespace sdfuse {

/// An integer expression in a function's symbols.
struct Formula {
  enum class Kind : uint8_t { Number, Symbol, Add, Mul, FloorDiv, CeilDiv, Mod };

  Kind kind;
  /// The number, or the symbol's position.
  int64_t value = 0;
  std::vector<Formula> operands;

  /// Fails on an overflow, and on a divisor that is not positive.
  std::optional<int64_t> evaluate(ShapeRef symbols) const;
};

/// `formula == 0` or `formula >= 0`.
struct Assumption {
  Formula formula;
  bool isEquality;
};

struct ResultSignature {
  DType dtype;
  Shape shape;
  /// One for each -1 of `shape`.
  std::vector<Formula> dynamicExtents;
  /// The arguments whose buffer the result may share.
  std::vector<int64_t> mayOverwrite;
};

struct Signature {
  /// The k-th -1 among them is symbol k.
  std::vector<Shape> argumentShapes;
  std::vector<DType> argumentTypes;
  std::vector<ResultSignature> results;
  std::vector<Assumption> assumptions;
  /// The numbers of elements of the intermediate tensors that no argument's bounds.
  std::vector<Formula> sizes;
  /// The message of each check on the data.
  std::vector<std::string> checks;
  int64_t persistentBytes = 0;
  bool hasPrepare = false;

  /// Whether the code is valid for these values of its symbols.
  bool admits(ShapeRef symbols) const;
  /// Refuses values that make a tensor larger than `maxElements`, where offsets might overflow.
  void checkSizes(ShapeRef symbols) const {
    for (const Formula &size : sizes)
      if (size.evaluate(symbols).value_or(INT64_MAX) > maxElements)
        failForSize();
  }
  /// The buffers that the code's `prepare` takes, given the addresses of the last arguments.
  std::vector<int64_t> wordsForPreparing(std::span<const int64_t> stored) const;
  /// Takes what an entry point returns.
  void throwIfFailed(int64_t status) const;

private:
  [[noreturn]] static void failForSize();
};

inline constexpr const char *entryName = "main";

struct KernelFacts {
  KernelReport report;
  Formula bytesRead;
  Formula bytesWritten;
};

enum class Purpose : uint8_t { Run, Explain, Export };

/// A compiled function, before it is loaded.
struct ObjectCode {
  Signature signature;
  /// Relocatable object files, one of which defines `entryName`.
  std::vector<std::string> files;
  /// For a GPU, the module that the host's code launches from, and the names of its kernels.
  std::string ptx;
  std::vector<std::string> kernelNames;
  int device = onHost;
  /// Filled only for `Purpose::Explain`.
  std::vector<KernelFacts> kernels;
  /// For each launch in turn, the position of its kernel.
  std::vector<int64_t> origins;
};

} // namespace sdfuse

#include "jit/runtime/GuardPages.h"

#include "sdfuse/Error.h"

#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

namespace sdfuse::runtime {
namespace {

/// Far more than a page, because the row after a matrix's last may be well past its end.
constexpr size_t guardBytes = size_t{1} << 20;

/// The side of a buffer that touches its guard. Only whole pages could touch on both.
enum class Side : uint8_t { End, Start };

class GuardedBuffer {
public:
  /// Throws `std::bad_alloc` if memory has run out.
  GuardedBuffer(size_t bytes, Side side) : side(side) {
    size_t rounded = llvm::alignTo(bytes, sysconf(_SC_PAGESIZE));
    size_t total = rounded + 2 * guardBytes;
    void *mapped = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
      throw std::bad_alloc();
    mapping = {static_cast<std::byte *>(mapped), Unmap{total}};
    pages = {mapping.get() + guardBytes, rounded};
    contents = side == Side::End ? pages.last(bytes) : pages.first(bytes);
    protect(PROT_READ | PROT_WRITE);
    scramble();
  }

  std::byte *data() const { return contents.data(); }

  /// Floats become NaN on one side and zero on the other.
  void scramble() { std::memset(data(), side == Side::End ? 0xff : 0, contents.size()); }
  void copyFrom(const std::byte *source) { std::copy_n(source, contents.size(), data()); }
  bool equals(const std::byte *other) const {
    return contents.empty() || std::memcmp(data(), other, contents.size()) == 0;
  }

  void protect(int access) {
    if (mprotect(pages.data(), pages.size(), access) != 0)
      throw std::bad_alloc();
  }

private:
  struct Unmap {
    size_t bytes;
    void operator()(void *memory) const { munmap(memory, bytes); }
  };

  Side side;
  std::unique_ptr<std::byte, Unmap> mapping;
  std::span<std::byte> pages;
  std::span<std::byte> contents;
};

/// One run on guarded copies, which leaves the caller's memory as it was.
class Rehearsal : abi::Runtime {
public:
  Rehearsal(const GuardedCall &call, const void *prepared, Side side)
      : Runtime{.reserve =
                    [](Runtime *self, auto... sizes) {
                      return static_cast<Rehearsal *>(self)->reserveArena(sizes...);
                    },
                .launch =
                    [](Runtime *self, auto... launch) {
                      static_cast<Rehearsal *>(self)->launchKernel(launch...);
                    }},
        call(call), side(side), packed(call.persistentBytes, side) {
    persistent = packed.data();
    if (!call.isPreparation) {
      packed.copyFrom(static_cast<const std::byte *>(prepared));
      packed.protect(PROT_READ);
    }
    status = call.entry(this, copyOperands().data());
    if (status == abi::outOfMemory)
      throw std::bad_alloc();
  }

  /// Takes the outcome of the real run. Which of several failed checks it names is left to chance.
  void expectSame(int64_t realStatus) const {
    if (realStatus == abi::outOfMemory)
      return;
    bool succeeded = status == abi::ok;
    auto isSame = [&](const GuardedCall::Operand &operand) {
      return !operand.isResult || copies.at(originalOf(operand)).equals(originalOf(operand).first);
    };
    if (succeeded != (realStatus == abi::ok) ||
        (succeeded && !std::ranges::all_of(call.operands, isSame)))
      throw Error("the results changed between guard pages: the compiled code depends on "
                  "uninitialized memory, on addresses or on the order of its tiles");
  }

private:
  using Range = std::pair<const std::byte *, size_t>;

  Range originalOf(const GuardedCall::Operand &operand) const {
    return {reinterpret_cast<const std::byte *>(call.words[operand.position]), operand.bytes};
  }

  /// A result that is written over an argument shares its copy too.
  std::vector<abi::Word> copyOperands() {
    std::vector<abi::Word> words = call.words;
    for (const GuardedCall::Operand &operand : call.operands) {
      Range original = originalOf(operand);
      auto [entry, isNew] = copies.try_emplace(original, operand.bytes, side);
      GuardedBuffer &copy = entry->second;
      if (isNew && !operand.isResult) {
        copy.copyFrom(original.first);
        copy.protect(PROT_READ);
      } else if (!isNew && operand.isResult) {
        copy.protect(PROT_READ | PROT_WRITE);
      }
      words[operand.position] = reinterpret_cast<abi::Word>(copy.data());
    }
    return words;
  }

  void *reserveArena(int64_t arenaBytes, int64_t scratchBytes) noexcept {
    if (arenaBytes < 0 || scratchBytes < 0)
      return nullptr;
    try {
      for (std::optional<GuardedBuffer> &buffer : scratch)
        buffer.emplace(llvm::alignTo(scratchBytes, abi::alignment), side);
      return arena.emplace(llvm::alignTo(arenaBytes, abi::alignment), side).data();
    } catch (const std::bad_alloc &) {
      return nullptr;
    }
  }

  /// Two workers take turns on this thread, one from the first tile and one from the last.
  void launchKernel(abi::Kernel kernel, const abi::Word *arguments, int64_t tiles, int64_t) {
    std::array<int64_t, 2> previous{-1, -1};
    for (int64_t turn = 0; turn < tiles; ++turn) {
      int64_t worker = turn % 2, tile = worker == 0 ? turn / 2 : tiles - 1 - turn / 2;
      if (previous[worker] < 0)
        scratch[worker]->scramble();
      kernel(arguments, tile, std::exchange(previous[worker], tile), scratch[worker]->data());
    }
  }

  const GuardedCall &call;
  Side side;
  GuardedBuffer packed;
  std::map<Range, GuardedBuffer> copies;
  std::optional<GuardedBuffer> arena;
  std::array<std::optional<GuardedBuffer>, 2> scratch;
  int64_t status;
};

} // namespace

int64_t runGuarded(const GuardedCall &call, abi::Runtime &runtime) try {
  Rehearsal atEnd(call, runtime.persistent, Side::End);
  Rehearsal atStart(call, runtime.persistent, Side::Start);
  int64_t status = call.entry(&runtime, call.words.data());
  atEnd.expectSame(status);
  atStart.expectSame(status);
  return status;
} catch (const std::bad_alloc &) {
  return abi::outOfMemory;
}

} // namespace sdfuse::runtime

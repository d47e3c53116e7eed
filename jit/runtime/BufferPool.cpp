#include "jit/runtime/BufferPool.h"

#include "jit/runtime/Fork.h"
#include "lowering/cpu/Abi.h"

#include "llvm/Support/Compiler.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <sys/mman.h>
#include <unistd.h>

namespace sdfuse::runtime {
namespace {

/// Below this, malloc keeps freed memory by itself.
constexpr size_t smallestPooled = size_t{32} << 10;
constexpr size_t hugePage = size_t{2} << 20;
constexpr size_t maxIdleBlocks = 256;

/// Four classes for each power of two, so that at most a fifth of a block is unused.
size_t sizeClass(size_t bytes) {
  size_t rounded = llvm::alignTo(bytes, std::bit_floor(bytes) / 4);
  return rounded < hugePage ? rounded : llvm::alignTo(rounded, hugePage);
}

/// A huge page is resident as a whole, so only those that `used` fills are asked for.
void *mapHugePages(size_t bytes, size_t used) {
  void *mapped =
      mmap(nullptr, bytes + hugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED)
    return nullptr;
  size_t lead = -reinterpret_cast<uintptr_t>(mapped) % hugePage;
  std::byte *aligned = static_cast<std::byte *>(mapped) + lead;
  if (lead > 0)
    munmap(mapped, lead);
  munmap(aligned + bytes, hugePage - lead);
  madvise(aligned, llvm::alignDown(used, hugePage), MADV_HUGEPAGE);
  return aligned;
}

/// Tells AddressSanitizer, in a build that has it, that only the first bytes of a block are in use.
void *markUsed(void *memory, size_t used, [[maybe_unused]] size_t bytes) {
  if (memory) {
    __asan_poison_memory_region(memory, bytes);
    __asan_unpoison_memory_region(memory, used);
  }
  return memory;
}

/// The idle blocks, oldest first.
class Pool {
public:
  void *take(size_t bytes) {
    std::lock_guard lock(mutex);
    // The newest is the likeliest to be in cache.
    for (size_t index = count; index-- > 0;)
      if (blocks[index].bytes == bytes)
        return remove(index).memory;
    return nullptr;
  }

  void keep(void *memory, size_t bytes) {
    std::unique_lock lock(mutex);
    // An eighth of the machine's memory, and at most 1 GiB.
    static const size_t maxIdleBytes =
        std::min(sysconf(_SC_PHYS_PAGES) / 8 * sysconf(_SC_PAGESIZE), 1L << 30);
    if (bytes > maxIdleBytes) {
      lock.unlock();
      return Block{memory, bytes}.free();
    }
    while (count == maxIdleBlocks || idleBytes + bytes > maxIdleBytes)
      remove(0).free();
    blocks[count++] = {markUsed(memory, 0, bytes), bytes};
    idleBytes += bytes;
  }

  bool freeAll() {
    std::lock_guard lock(mutex);
    bool hadAny = count > 0;
    while (count > 0)
      remove(count - 1).free();
    return hadAny;
  }

private:
  struct Block {
    void *memory;
    size_t bytes;

    void free() const {
      if (bytes >= hugePage)
        munmap(markUsed(memory, bytes, bytes), bytes);
      else
        std::free(memory);
    }
  };

  Block remove(size_t index) {
    Block block = blocks[index];
    std::copy(blocks.begin() + index + 1, blocks.begin() + count, blocks.begin() + index);
    --count;
    idleBytes -= block.bytes;
    return block;
  }

  ForkSafeMutex<> mutex;
  std::array<Block, maxIdleBlocks> blocks{};
  size_t count = 0;
  size_t idleBytes = 0;
};

/// Has no destructor, so arrays may be released while the process exits.
constinit Pool pool;

void *tryAllocate(size_t bytes) {
  if (bytes < smallestPooled) {
    size_t rounded = llvm::alignTo(std::max<size_t>(bytes, 1), abi::alignment);
    return markUsed(std::aligned_alloc(abi::alignment, rounded), bytes, rounded);
  }
  size_t rounded = sizeClass(bytes);
  void *memory = pool.take(rounded);
  if (!memory)
    memory = rounded >= hugePage ? mapHugePages(rounded, bytes)
                                 : std::aligned_alloc(abi::alignment, rounded);
  return markUsed(memory, bytes, rounded);
}

} // namespace

void *allocate(size_t bytes) noexcept {
  void *memory = tryAllocate(bytes);
  return memory || !freeIdleBuffers() ? memory : tryAllocate(bytes);
}

bool freeIdleBuffers() noexcept { return pool.freeAll(); }

void release(void *memory, size_t bytes) noexcept {
  if (bytes < smallestPooled)
    std::free(memory);
  else
    pool.keep(memory, sizeClass(bytes));
}

} // namespace sdfuse::runtime

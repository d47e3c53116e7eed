#include "jit/runtime/Headroom.h"

#include "jit/runtime/BufferPool.h"

#include "sdfuse/Error.h"

#include <string>
#include <sys/mman.h>

namespace sdfuse::runtime {

/// No page is touched. Being writable, the mapping counts against every limit that the heap does.
static bool canMap(size_t bytes) {
  void *mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return mapped != MAP_FAILED && munmap(mapped, bytes) == 0;
}

bool hasHeadroom(size_t bytes) noexcept {
  return canMap(bytes) || (freeIdleBuffers() && canMap(bytes));
}

void requireHeadroom(size_t bytes, const char *task) {
  if (!hasHeadroom(bytes))
    throw Error(std::string("out of memory: ") + task + " needs " + std::to_string(bytes >> 20) +
                " MiB to spare");
}

} // namespace sdfuse::runtime

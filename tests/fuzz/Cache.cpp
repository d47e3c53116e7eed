// An input is an entry's file, whose checksum is taken to be right. The machine code in it is not
// loaded: whoever can forge a checksum can write any code.

#include "jit/compile/Transfer.h"
#include "jit/runtime/DiskCache.h"
#include "tests/fuzz/Findings.h"

#include <fstream>

using namespace sdfuse;

/// The contents must be a miss, or else all that their code was written as.
static void decode(const std::string &contents) {
  if (std::optional<ObjectCode> code = fromBytes<ObjectCode>(contents))
    fuzz::require(toBytes(*code) == contents, "code that was read is written as the same bytes");
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  static const std::filesystem::path folder = fuzz::scratchPath(".cache");
  static const runtime::DiskCache cache(folder, size_t{16} << 20);
  std::string file(data, size), contents = file.substr(file.find('\n') + 1);
  decode(contents);
  // Files cost far more than decoding does.
  if (std::hash<std::string>()(file) % 16 != 0)
    return 0;

  cache.store("A1", contents);
  fuzz::require(cache.load("A1") == contents, "what is stored loads");
  std::fstream entry(folder / "A/A1", std::ios::in | std::ios::out | std::ios::binary);
  entry.seekp(static_cast<std::streamoff>(size % 32)) << file.substr(size / 2) << std::flush;
  fuzz::require(cache.load("A1").value_or(contents) == contents, "a damaged entry is a miss");
  return 0;
}

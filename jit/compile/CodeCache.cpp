#include "jit/compile/CodeCache.h"

#include "jit/compile/Codegen.h"
#include "jit/compile/Transfer.h"
#include "jit/runtime/DiskCache.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Path.h"

#include <link.h>

namespace sdfuse {
namespace {

constexpr size_t maxCacheBytes = size_t{256} << 20;

/// The linker's hash of a loaded library, from its notes; see elf(5).
llvm::StringRef buildIdOf(const dl_phdr_info &library) {
  for (const ElfW(Phdr) &segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE)
      continue;
    auto pad = [&](uintptr_t end) {
      return llvm::alignTo(end, std::max<size_t>(segment.p_align, 4));
    };
    uintptr_t next = library.dlpi_addr + segment.p_vaddr;
    for (uintptr_t end = next + segment.p_memsz; next < end;) {
      const auto *note = reinterpret_cast<const ElfW(Nhdr) *>(next);
      uintptr_t description = pad(next + sizeof *note + note->n_namesz);
      if (note->n_type == NT_GNU_BUILD_ID)
        return {reinterpret_cast<const char *>(description), note->n_descsz};
      next = pad(description + note->n_descsz);
    }
  }
  return {};
}

/// Tells apart the builds of the three libraries that make the code. Empty if it cannot.
std::string compilerBuild() {
  // MLIR and LLVM are not loaded where they are linked into ours.
  std::array<llvm::StringRef, 3> ids{"", "-", "-"};
  dl_iterate_phdr(
      [](dl_phdr_info *library, size_t, void *found) {
        llvm::StringRef name = llvm::sys::path::filename(library->dlpi_name);
        for (auto [id, stem] : llvm::zip(*static_cast<decltype(ids) *>(found),
                                         std::array{"libsdfuse.so", "libMLIR.so", "libLLVM.so"}))
          if (name.starts_with(stem))
            id = buildIdOf(*library);
        return 0;
      },
      &ids);
  return llvm::is_contained(ids, "") ? "" : llvm::join(ids, "");
}

} // namespace

ObjectCode loadOrCompile(llvm::function_ref<std::string()> source,
                         llvm::function_ref<ObjectCode()> compile) {
  static const std::string build = compilerBuild(), host = describeHost();
  llvm::SmallString<128> home;
  if (std::getenv("SDFUSE_NO_CACHE") || build.empty() || !llvm::sys::path::cache_directory(home) ||
      !llvm::sys::path::is_absolute(home))
    return compile();

  runtime::DiskCache cache(std::filesystem::path(home.c_str()) / "sdfuse", maxCacheBytes);
  std::string key =
      llvm::toHex(llvm::BLAKE3::hash(llvm::arrayRefFromStringRef(build + host + source())));
  if (std::optional<std::string> entry = cache.load(key))
    if (std::optional<ObjectCode> code = fromBytes<ObjectCode>(*entry))
      return *std::move(code);
  ObjectCode code = compile();
  cache.store(key, toBytes(code));
  return code;
}

} // namespace sdfuse

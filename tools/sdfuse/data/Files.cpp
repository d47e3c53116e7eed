#include "tools/sdfuse/data/Files.h"

#include "tools/sdfuse/Messages.h"

#include "sdfuse/Limits.h"

#include <cstring>
#include <fstream>
#include <sys/mman.h>
#include <sys/stat.h>

namespace sdfuse::command {

static void checkSize(uint64_t bytes) {
  if (bytes > maxFileBytes)
    fail("it is beyond the limit of ", maxFileBytes, " bytes");
}

InputFile::InputFile(const std::string &path) {
  std::unique_ptr<FILE, int (*)(FILE *)> opened(path == "-" ? nullptr : fopen(path.c_str(), "rb"),
                                                fclose);
  FILE *file = path == "-" ? stdin : opened.get();
  struct stat status{};
  if (!file || fstat(fileno(file), &status) != 0)
    fail(std::strerror(errno));
  if (opened && S_ISCHR(status.st_mode))
    fail("it is a device");
  if (opened && S_ISREG(status.st_mode) && status.st_size > 0) {
    checkSize(status.st_size);
    void *memory =
        mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fileno(file), 0);
    if (memory == MAP_FAILED)
      fail(std::strerror(errno));
    mapped = {static_cast<const char *>(memory), static_cast<size_t>(status.st_size)};
    return;
  }
  char chunk[1 << 16];
  while (size_t count = fread(chunk, 1, sizeof chunk, file))
    checkSize(piped.append(chunk, count).size());
  if (ferror(file))
    fail(std::strerror(errno));
}

InputFile::~InputFile() {
  if (!mapped.empty())
    munmap(const_cast<char *>(mapped.data()), mapped.size());
}

void writeFile(const std::filesystem::path &path,
               const std::function<void(std::ostream &)> &write) {
  std::ofstream stream(path, std::ios::binary);
  bool wasOpened = stream.is_open();
  if (wasOpened) {
    write(stream);
    stream.close();
  }
  if (stream)
    return;
  std::string cause = std::strerror(errno);
  if (std::error_code ignored; wasOpened && is_regular_file(symlink_status(path, ignored)))
    remove(path, ignored);
  fail("cannot write ", inQuotes(path.native()), ": ", cause);
}

} // namespace sdfuse::command

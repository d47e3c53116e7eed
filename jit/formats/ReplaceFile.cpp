#include "jit/formats/ReplaceFile.h"

#include "jit/support/Fail.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace sdfuse {

static int check(int result) {
  if (result < 0)
    fail("{0}", llvm::sys::StrError());
  return result;
}

static void syncFolder(const std::filesystem::path &folder) {
  // The file is in place by now, so a folder that cannot be read or synced is no failure.
  if (int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC); descriptor >= 0) {
    fsync(descriptor);
    close(descriptor);
  }
}

// LLVM's TempFile would install signal handlers, which a library must not, and does not sync.
void replaceFile(const std::filesystem::path &path,
                 llvm::function_ref<void(llvm::raw_ostream &)> write) {
  std::error_code error;
  std::filesystem::path target = weakly_canonical(absolute(path, error), error);
  if (error)
    fail("{0}", error.message());
  struct stat old{};
  bool exists = stat(target.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode))
    fail("it is not a regular file");
  if (exists)
    check(access(target.c_str(), W_OK));

  llvm::SmallString<32> name;
  llvm::sys::fs::createUniquePath(".sdfuse-%%%%%%%%%%%%.tmp", name, /*MakeAbsolute=*/false);
  std::filesystem::path temporary = target.parent_path() / name.c_str();
  int descriptor = check(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/false);
  llvm::scope_exit cleanUp([&] {
    // A stream that is destroyed with an error aborts the process.
    stream.flush();
    stream.clear_error();
    close(descriptor);
    unlink(temporary.c_str());
  });
  if (exists)
    check(fchmod(descriptor, old.st_mode & ALLPERMS));
  write(stream);
  stream.flush();
  if (stream.has_error())
    fail("{0}", stream.error().message());
  check(fsync(descriptor));
  check(rename(temporary.c_str(), target.c_str()));
  syncFolder(target.parent_path());
}

} // namespace sdfuse

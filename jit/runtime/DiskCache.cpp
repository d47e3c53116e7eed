#include "jit/runtime/DiskCache.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/xxhash.h"

#include <algorithm>
#include <fstream>
#include <sys/stat.h>
#include <unistd.h>
#include <vector>

namespace fs = std::filesystem;

namespace sdfuse::runtime {
namespace {

/// There is a subdirectory for each first digit of a key, so that a store looks at few files.
constexpr size_t shards = 16;
constexpr size_t maxShardEntries = 256;

/// An entry's first line. With the key in it, a file under the wrong name is damaged too.
std::string seal(const std::string &key, llvm::StringRef contents) {
  return key + " " + std::to_string(llvm::xxh3_64bits(contents));
}

bool createPrivate(const fs::path &directory) {
  struct stat status{};
  return !llvm::sys::fs::create_directories(directory.string(), /*IgnoreExisting=*/true,
                                            llvm::sys::fs::owner_all) &&
         stat(directory.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// Keeps the newest files. Others may be removing some meanwhile.
void prune(const fs::path &shard, size_t maxBytes) {
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> files;
  std::error_code error, ignored;
  for (fs::directory_iterator file(shard, error), end; !error && file != end; file.increment(error))
    if (uintmax_t bytes = file->file_size(ignored); !ignored)
      files.emplace_back(file->last_write_time(ignored), bytes, file->path());
  std::ranges::sort(files, std::greater());
  size_t total = 0, count = 0;
  for (const auto &[lastUse, bytes, path] : files) {
    total += bytes;
    ++count;
    if (total > maxBytes || count > maxShardEntries)
      fs::remove(path, ignored);
  }
}

} // namespace

DiskCache::DiskCache(fs::path directory, size_t maxBytes)
    : directory(std::move(directory)), maxShardBytes(maxBytes / shards),
      isPrivate(createPrivate(this->directory)) {}

fs::path DiskCache::pathOf(const std::string &key) const {
  return directory / key.substr(0, 1) / key;
}

std::optional<std::string> DiskCache::load(const std::string &key) const {
  // The size of what is no regular file, such as a pipe that would block, is the largest number.
  std::error_code ignored;
  if (!isPrivate || fs::file_size(pathOf(key), ignored) > maxShardBytes)
    return std::nullopt;
  // A mapping would fault if the file were cut short meanwhile.
  auto file = llvm::MemoryBuffer::getFile(pathOf(key).string(), /*IsText=*/false,
                                          /*RequiresNullTerminator=*/true, /*IsVolatile=*/true);
  if (!file)
    return std::nullopt;
  auto [firstLine, contents] = (*file)->getBuffer().split('\n');
  if (firstLine != seal(key, contents))
    return std::nullopt;
  fs::last_write_time(pathOf(key), fs::file_time_type::clock::now(), ignored);
  return contents.str();
}

void DiskCache::store(const std::string &key, const std::string &contents) const {
  fs::path entry = pathOf(key);
  if (!isPrivate || contents.size() > maxShardBytes || !createPrivate(entry.parent_path()))
    return;
  fs::path draft = entry.string() + "." + std::to_string(getpid()) + "." + std::to_string(gettid());
  std::ofstream stream(draft, std::ios::binary);
  stream << seal(key, contents) << '\n' << contents;
  stream.close();
  std::error_code ignored;
  if (stream)
    fs::rename(draft, entry, ignored);
  fs::remove(draft, ignored);
  prune(entry.parent_path(), maxShardBytes);
}

} // namespace sdfuse::runtime

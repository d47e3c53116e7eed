#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace sdfuse::runtime {

/// Entries in a directory that many processes may use at once. No fault is reported: a damaged
/// entry is a miss, and one that cannot be written is lost.
class DiskCache {
public:
  /// Creates the directory. One that anyone else can write to is not used, since entries are code.
  DiskCache(std::filesystem::path directory, size_t maxBytes);

  /// A key is made of hexadecimal digits, evenly distributed.
  std::optional<std::string> load(const std::string &key) const;
  /// Makes room by dropping the entries that have gone unused for longest.
  void store(const std::string &key, const std::string &contents) const;

private:
  std::filesystem::path pathOf(const std::string &key) const;

  std::filesystem::path directory;
  size_t maxShardBytes;
  bool isPrivate;
};

} // namespace sdfuse::runtime

#pragma once

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringMap.h"

#include <algorithm>
#include <span>

namespace sdfuse {

/// Numbers and lists of numbers as the bytes of a key.
class CacheKey {
public:
  void add(uint64_t number) { append(&number, sizeof number); }

  template <typename T>
  void addList(std::span<const T> list) {
    add(list.size());
    append(list.data(), list.size_bytes());
  }

  llvm::StringRef str() const { return bytes; }

private:
  void append(const void *data, size_t size) {
    bytes.append(llvm::StringRef(static_cast<const char *>(data), size));
  }

  llvm::SmallString<256> bytes;
};

/// Forgets the entry that has gone unused for longest. Not thread-safe.
template <typename T>
class BoundedCache {
public:
  explicit BoundedCache(size_t capacity) : capacity(capacity) {}

  /// Null if there is none.
  T *find(const CacheKey &key) {
    auto found = entries.find(key.str());
    if (found == entries.end())
      return nullptr;
    found->second.lastUse = ++clock;
    return &found->second.value;
  }

  /// Returns the value that had to go, so that the caller can drop it outside its lock.
  [[nodiscard]] T store(const CacheKey &key, T value) {
    T dropped = std::exchange(entries[key.str()], {std::move(value), ++clock}).value;
    if (entries.size() > capacity) {
      auto oldest = std::min_element(entries.begin(), entries.end(), [](auto &lhs, auto &rhs) {
        return lhs.second.lastUse < rhs.second.lastUse;
      });
      dropped = std::move(oldest->second.value);
      entries.erase(oldest);
    }
    return dropped;
  }

private:
  struct Entry {
    T value;
    uint64_t lastUse = 0;
  };

  size_t capacity;
  uint64_t clock = 0;
  llvm::StringMap<Entry> entries;
};

} // namespace sdfuse

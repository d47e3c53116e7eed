// NumPy's .npy and .npz files, as numpy.lib.format describes them.

#pragma once

#include "tools/sdfuse/data/Elements.h"

#include <filesystem>
#include <iosfwd>

struct zip;

namespace sdfuse::command {

inline constexpr std::string_view npyMagic = "\x93NUMPY";

inline bool isNpy(std::string_view bytes) { return bytes.starts_with(npyMagic); }
/// Integers of a width that we lack become int64.
Array readNpy(std::string_view bytes);

/// What comes before the elements of `array`, which is no bfloat16.
std::string npyHeader(const Array &array);
/// NumPy has no bfloat16, so that becomes float32, here and in `writeNpz`.
void writeNpy(const Array &array, std::ostream &stream);

inline bool isNpz(std::string_view bytes) {
  return bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6");
}

class NpzReader {
public:
  struct Entry {
    std::string name;
    uint64_t index;
  };

  /// Refers to `bytes`.
  explicit NpzReader(std::string_view bytes);

  const std::vector<Entry> &entries() const { return arrays; }
  Array read(const Entry &entry) const;

private:
  std::unique_ptr<zip, void (*)(zip *)> archive;
  uint64_t archiveBytes;
  std::vector<Entry> arrays;
};

void writeNpz(const std::vector<NamedArray> &arrays, const std::filesystem::path &path);

} // namespace sdfuse::command

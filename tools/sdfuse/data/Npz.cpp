#include "tools/sdfuse/data/NumPy.h"

#include "tools/sdfuse/Messages.h"

#include <zip.h>

#include <algorithm>
#include <deque>
#include <set>

namespace sdfuse::command {
namespace {

constexpr std::string_view extension = ".npy";
/// Deflate takes at least two bits for a run of 258 bytes.
constexpr uint64_t maxDeflateRatio = 1032;

struct ZipError : zip_error_t {
  ZipError() : zip_error_t{} { zip_error_init(this); }
  ZipError(const ZipError &) = delete;
  ~ZipError() { zip_error_fini(this); }
};

/// Takes over `source`, which is null if making it failed.
zip_t *openArchive(zip_source_t *source, int flags, ZipError &error) {
  zip_t *archive = source ? zip_open_from_source(source, flags, &error) : nullptr;
  if (!archive) {
    zip_source_free(source);
    fail(zip_error_strerror(&error));
  }
  return archive;
}

/// An entry keeps its array's name, unless unpacking it would then leave the folder.
std::string entryName(const std::string &name) {
  bool isSafe = !name.starts_with('/') && name.find("..") == std::string::npos;
  std::string entry;
  for (char letter : name)
    entry += letter == '\0'             ? "%00"
             : letter == '\\'           ? "%5C"
             : letter == '/' && !isSafe ? "%2F"
                                        : std::string(1, letter);
  return entry + std::string(extension);
}

/// The bytes must last until the archive is closed.
void addEntry(zip_t *archive, const std::string &name, const std::string &header,
              const Array &array) {
  auto fragment = [](const void *data, size_t size) {
    return zip_buffer_fragment_t{static_cast<uint8_t *>(const_cast<void *>(data)), size};
  };
  zip_buffer_fragment_t fragments[] = {fragment(header.data(), header.size()),
                                       fragment(array.data(), array.bytes())};
  zip_source_t *source = zip_source_buffer_fragment(archive, fragments, 2, /*freep=*/0);
  zip_int64_t index = source ? zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_GUESS) : -1;
  if (index < 0)
    zip_source_free(source);
  if (index < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0)
    fail(zip_strerror(archive));
}

void writeArchive(const std::vector<NamedArray> &arrays, const std::filesystem::path &path) {
  std::deque<std::string> headers;
  std::deque<Array> widened;
  std::set<std::string> names;
  ZipError error;
  std::unique_ptr<zip_t, void (*)(zip_t *)> archive(
      openArchive(zip_source_file_create(path.c_str(), 0, -1, &error), ZIP_CREATE | ZIP_TRUNCATE,
                  error),
      zip_discard);
  for (const auto &[name, given] : arrays) {
    // An output that was asked for twice.
    if (!names.insert(name).second)
      continue;
    const Array &array = given.dtype() == DType::BFloat16
                             ? widened.emplace_back(convert(given, DType::Float32))
                             : given;
    addEntry(archive.get(), entryName(name), headers.emplace_back(npyHeader(array)), array);
  }
  if (zip_close(archive.get()) != 0)
    fail(zip_strerror(archive.get()));
  std::ignore = archive.release();
}

} // namespace

NpzReader::NpzReader(std::string_view bytes)
    : archive(nullptr, zip_discard), archiveBytes(bytes.size()) {
  ZipError error;
  archive.reset(openArchive(zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error),
                            ZIP_RDONLY, error));
  // Of several entries with one name, the last counts, as it does for NumPy.
  std::set<std::string_view> names;
  for (uint64_t index = zip_get_num_entries(archive.get(), 0); index-- > 0;)
    if (const char *entry = zip_get_name(archive.get(), index, 0))
      if (std::string_view name = entry; name.ends_with(extension) && names.insert(name).second)
        arrays.push_back({std::string(name, 0, name.size() - extension.size()), index});
  std::ranges::reverse(arrays);
  if (arrays.empty())
    fail("it is a ZIP file with no .npy arrays; save a spreadsheet as CSV");
}

Array NpzReader::read(const Entry &entry) const {
  zip_stat_t status;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t *)> file(
      zip_fopen_index(archive.get(), entry.index, 0), zip_fclose);
  if (!file || zip_stat_index(archive.get(), entry.index, 0, &status) != 0)
    fail(inQuotes(entry.name), ": ", zip_strerror(archive.get()));
  if (status.size > maxFileBytes)
    fail(inQuotes(entry.name), " is beyond the limit of ", maxFileBytes, " bytes");
  if (status.size / maxDeflateRatio > archiveBytes)
    fail(inQuotes(entry.name), " claims ", status.size, " bytes, more than the file can hold");
  // libzip compares the checksum only when it is asked for more than there is.
  Array bytes = Array::uninitialized(DType::UInt8, Shape{static_cast<int64_t>(status.size) + 1});
  auto *start = static_cast<char *>(bytes.data());
  size_t length = 0;
  while (zip_int64_t count = zip_fread(file.get(), start + length, bytes.bytes() - length)) {
    if (count < 0)
      fail(inQuotes(entry.name), ": ", zip_file_strerror(file.get()));
    length += count;
  }
  if (length != status.size)
    fail(inQuotes(entry.name), " does not have the ", status.size, " bytes that it claims");
  try {
    return readNpy({start, length});
  } catch (const Error &error) {
    fail(inQuotes(entry.name), ": ", error.what());
  }
}

void writeNpz(const std::vector<NamedArray> &arrays, const std::filesystem::path &path) {
  try {
    writeArchive(arrays, path);
  } catch (const Error &error) {
    fail("cannot write ", inQuotes(path.native()), ": ", error.what());
  }
}

} // namespace sdfuse::command

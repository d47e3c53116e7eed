#include "jit/formats/onnx/ExternalData.h"

#include "jit/formats/onnx/onnx.pb.h"

#include <fstream>

namespace fs = std::filesystem;

namespace sdfuse::onnx {

/// Symbolic links are followed first, so that none leads out of the folder.
static fs::path fileWithin(const fs::path &folder, const std::string &location) {
  std::error_code error;
  fs::path root = fs::canonical(folder, error);
  auto isWithinRoot = [&](const fs::path &path) {
    return !root.empty() && std::ranges::mismatch(root, path).in1 == root.end();
  };
  // The lexical check comes first, so that an error says nothing of what lies outside.
  fs::path file = (root / location).lexically_normal();
  if (isWithinRoot(file))
    file = fs::weakly_canonical(file, error);
  if (error || !isWithinRoot(file) || fs::path(location).is_absolute() ||
      location.find('\0') != std::string::npos)
    fail("its external data '{0}' is not within the model's folder", location);
  if (!fs::is_regular_file(file, error))
    fail("its external data '{0}' is missing, or is no regular file", location);
  return file;
}

Array ExternalData::read(const ::onnx::TensorProto &tensor, DType dtype, const Shape &shape) {
  if (!folder)
    fail("it has external data, so the model must be loaded from its file");
  std::string location;
  uint64_t needed = elementCount(shape) * byteSize(dtype), offset = 0, length = needed;
  for (const auto &entry : tensor.external_data()) {
    if (entry.key() == "location")
      location = entry.value();
    else if ((entry.key() == "offset" || entry.key() == "length") &&
             llvm::StringRef(entry.value())
                 .getAsInteger(10, entry.key() == "offset" ? offset : length))
      fail("the {0} of its external data is '{1}', expected a number", entry.key(), entry.value());
  }
  if (length != needed)
    fail("its external data has {0} bytes, but its shape {1} needs {2}", length, toString(shape),
         needed);
  fs::path path = fileWithin(*folder, location);
  std::error_code error;
  uint64_t size = fs::file_size(path, error);
  if (error || offset > size || length > size - offset)
    fail("its external data '{0}' ends before the {1} bytes at offset {2}", location, length,
         offset);
  if (filesRead.insert(path).second)
    expansion.addFile(size);
  expansion.add(length);

  Array array = Array::uninitialized(dtype, shape);
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(offset))
           .read(static_cast<char *>(array.data()), static_cast<std::streamsize>(length)))
    fail("its external data '{0}' cannot be read", location);
  return array;
}

} // namespace sdfuse::onnx

#include "tests/fuzz/Edits.h"
#include "tests/fuzz/Findings.h"
#include "tools/sdfuse/data/NumPy.h"

#include <cstring>
#include <sstream>

using namespace sdfuse;

/// What is read must come back from our writer with the same bits.
static void readAndConvert(std::string_view bytes) {
  Array array = command::readNpy(bytes);
  std::ostringstream written;
  command::writeNpy(array, written);
  Array again = command::readNpy(written.view());
  fuzz::require(again.dtype() == array.dtype() && again.shape() == array.shape() &&
                    std::memcmp(again.data(), array.data(), array.bytes()) == 0,
                "an array comes back as it was written");
  // Converting 16-bit floats compiles a function for each rank.
  if (command::nativeDType(array.dtype()) != array.dtype() && array.shape().size() > 2)
    return;
  for (DType dtype : {DType::Bool, DType::UInt8, DType::Int32, DType::Int64, DType::Float32})
    fuzz::succeeds([&] { command::convert(array, dtype); });
  fuzz::succeeds([&] { command::oneHot(array, 3); });
}

/// Edits the header's dictionary, and keeps the length before it right.
static bool edit(std::string &file, fuzz::Edits &edits) {
  constexpr size_t start = 10;
  size_t end = file.find('\n', start);
  if (end == std::string::npos)
    return false;
  std::string dictionary = edits.textFor(file.substr(start, end - start));
  file.replace(start, end - start, dictionary);
  auto length = static_cast<uint16_t>(dictionary.size() + 1);
  std::memcpy(&file[start - sizeof length], &length, sizeof length);
  return true;
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  fuzz::succeeds([&] { readAndConvert({data, size}); });
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
  // The elements are for libFuzzer to change.
  return seed % 2 == 0 ? fuzz::mutate(data, size, most, seed, edit)
                       : LLVMFuzzerMutate(data, size, most);
}

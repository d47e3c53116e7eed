// This one is for the archive. What lies behind an entry's checksum is a .npy file.

#include "tests/fuzz/Findings.h"
#include "tools/sdfuse/data/NumPy.h"

using namespace sdfuse;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  fuzz::succeeds([&] {
    command::NpzReader archive({data, size});
    for (const command::NpzReader::Entry &entry : archive.entries())
      fuzz::succeeds([&] { archive.read(entry); });
  });
  return 0;
}

// The C functions of an exported library.

#pragma once

#include "sdfuse/TensorInfo.h"

namespace sdfuse {

/// Every header that sdfuse writes starts so.
inline constexpr std::string_view headerStart = "/* A model that sdfuse compiled.";

struct CInterface {
  std::string header;
  /// Defines the header's functions in terms of those of Runtime.cpp. It needs no file of ours.
  std::string source;
  /// For the linker: exports those functions alone.
  std::string versionScript;
};

/// `text` with an underscore for each run of what C allows in no name.
std::string asIdentifier(std::string_view text);

CInterface describeInC(const std::string &prefix, const std::vector<TensorInfo> &inputs,
                       const std::vector<TensorInfo> &outputs);

} // namespace sdfuse

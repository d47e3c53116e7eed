#pragma once

#include "sdfuse/Error.h"

namespace sdfuse {

/// That of the library which is loaded, as MAJOR.MINOR.PATCH.
SDFUSE_API const char *version();

} // namespace sdfuse

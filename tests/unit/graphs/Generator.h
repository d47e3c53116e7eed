#pragma once

#include "Recipe.h"

namespace sdfuse::test {

/// A random graph of the op table's ops. It follows from the seed and from that table.
Recipe drawRecipe(uint64_t seed);

} // namespace sdfuse::test

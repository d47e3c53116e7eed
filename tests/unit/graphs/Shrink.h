#pragma once

#include "Recipe.h"

namespace sdfuse::test {

/// A recipe for which `fails` still holds, and from which no further result, step or element can be
/// taken away.
Recipe shrink(Recipe recipe, const std::function<bool(const Recipe &)> &fails);

} // namespace sdfuse::test

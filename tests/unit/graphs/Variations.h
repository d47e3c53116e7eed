#pragma once

#include "../ops/Row.h"
#include "Random.h"

namespace sdfuse::test {

/// Changes the arguments of one of the op table's cases at random, for a first operand of shape
/// `x`. It may drop or replace the constant inputs. The op need not accept the outcome.
void varyArguments(const std::string &op, Case &call, const Shape &x, Random &random);

} // namespace sdfuse::test

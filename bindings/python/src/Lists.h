// The lists that a caller passes: of inputs, of extents, and an op's arguments.

#pragma once

#include "Arrays.h"

#include "sdfuse/Value.h"

namespace sdfuse::python {

/// Keeps the entries alive, whatever other threads do to a list. Refuses one array or one name,
/// which Python would take apart into rows or letters.
nb::tuple entriesOf(nb::handle list, const char *parameter);

Shape toShape(nb::handle extents);

Arguments toArguments(nb::handle iargs, nb::handle targs, nb::handle bargs, nb::handle dargs);

} // namespace sdfuse::python

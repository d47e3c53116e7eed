// The parts of the module sdfuse._core. Its stub, _core.pyi, documents them.

#pragma once

#include "Arrays.h"

namespace sdfuse::python {

/// `Function`, `Trainer` and `exec_op`. `errorType` is the Python class of `Error`.
void bindCalls(nb::module_ &module, nb::handle errorType);
void bindDeviceArrays(nb::module_ &module);
void bindGraph(nb::module_ &module);

/// A Python object whose call takes the shortest path.
nb::object wrap(Function function);

} // namespace sdfuse::python

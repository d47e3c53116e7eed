// From a call of an op to a node of a file.

#pragma once

#include "jit/formats/samediff/FileBuilder.h"
#include "jit/formats/samediff/Forms.h"

namespace sdfuse::samediff {

/// The first form of the op in which ND4J computes this call as we do, or null.
const Form *formFor(const Call &call);

/// `resultDType` is that of the first result.
void addNode(FileBuilder &file, const Form &form, const Call &call,
             llvm::ArrayRef<VariableId> results, DType resultDType);

/// Adds an op with one result, for which ND4J has a form.
VariableId addOp(FileBuilder &file, const Call &call, DType resultDType);

/// `input`, through a cast if it has another dtype.
Input convert(FileBuilder &file, Input input, DType dtype);

} // namespace sdfuse::samediff

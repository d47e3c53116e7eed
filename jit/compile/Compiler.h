// Runs the stages on a module that holds one function of named ops.

#pragma once

#include "jit/compile/Signature.h"

#include "sdfuse/Function.h"

namespace mlir {
class MLIRContext;
class ModuleOp;
} // namespace mlir

namespace sdfuse {

/// A single-threaded context in which ops can be built and compiled.
std::unique_ptr<mlir::MLIRContext> createContext();

/// Refuses options that no module can be compiled with.
void checkOptions(const CompileOptions &options);

ObjectCode compileModule(mlir::ModuleOp module, const CompileOptions &options, Purpose purpose);

std::vector<std::string> compilerStages(std::string_view target);
std::string printAfterStage(mlir::ModuleOp module, std::string_view stage,
                            const CompileOptions &options);

} // namespace sdfuse

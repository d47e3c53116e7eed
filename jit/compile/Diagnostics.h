#pragma once

#include "mlir/IR/Diagnostics.h"

namespace sdfuse {

/// Collects the errors that MLIR reports while it lives, so that they can be thrown afterwards.
class Diagnostics {
public:
  explicit Diagnostics(mlir::MLIRContext *context);

  /// With its notes.
  std::string firstError() const;
  /// Throws `firstError`.
  [[noreturn]] void raise() const;

private:
  std::string message;
  mlir::ScopedDiagnosticHandler handler;
};

} // namespace sdfuse

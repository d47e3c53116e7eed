#include "jit/compile/Diagnostics.h"

#include "jit/support/Fail.h"

namespace sdfuse {

/// "'sd.add' op ..." becomes "add: ...".
static std::string inUsersTerms(llvm::StringRef text) {
  auto [op, cause] = text.split("' op ");
  return op.consume_front("'sd.") ? (op + ": " + cause).str() : text.str();
}

Diagnostics::Diagnostics(mlir::MLIRContext *context)
    : handler(context, [this](mlir::Diagnostic &diagnostic) {
        if (diagnostic.getSeverity() != mlir::DiagnosticSeverity::Error || !message.empty())
          return;
        message = inUsersTerms(diagnostic.str());
        for (const mlir::Diagnostic &note : diagnostic.getNotes())
          message += "; " + note.str();
      }) {}

std::string Diagnostics::firstError() const {
  return message.empty() ? "the compiler failed and gave no reason" : message;
}

void Diagnostics::raise() const { fail("{0}", firstError()); }

} // namespace sdfuse

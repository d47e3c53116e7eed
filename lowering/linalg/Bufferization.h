#pragma once

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace sdfuse::sd {

/// Teaches One-Shot Bufferize about `sd.kernel`, and registers the upstream ops' models.
void registerBufferization(mlir::DialectRegistry &registry);

} // namespace sdfuse::sd

#include "lowering/linalg/Bufferization.h"

#include "dialect/Structure.h"

#include "mlir/Dialect/Arith/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/Transforms/FuncBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Linalg/Transforms/BufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/Transforms/BufferizableOpInterfaceImpl.h"

using namespace mlir;
using namespace mlir::bufferization;

namespace sdfuse::sd {
namespace {

// A model replaces an interface's default methods by shadowing them.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method)

/// A kernel's results are written in place into tensors from outside it, so on buffers it has none.
struct KernelModel : BufferizableOpInterface::ExternalModel<KernelModel, KernelOp> {
  static OpOperand &yielded(Operation *op, Value result) {
    Operation *yield = cast<KernelOp>(op).getBody()->getTerminator();
    return yield->getOpOperand(cast<OpResult>(result).getResultNumber());
  }

  AliasingOpOperandList getAliasingOpOperands(Operation *op, Value value,
                                              const AnalysisState &) const {
    return {{&yielded(op, value), BufferRelation::Equivalent}};
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options, BufferizationState &state) const {
    auto kernel = cast<KernelOp>(op);
    SmallVector<Value> buffers;
    for (Value result : kernel.getResults()) {
      FailureOr<Value> buffer = getBuffer(rewriter, yielded(op, result).get(), options, state);
      if (failed(buffer) || buffer->getParentRegion() == &kernel.getRegion())
        return op->emitOpError("must write each result into a tensor from outside it");
      buffers.push_back(*buffer);
    }
    kernel.getBody()->getTerminator()->setOperands({});
    auto bare = KernelOp::create(rewriter, op->getLoc(), TypeRange(), kernel.getSharedAttr(),
                                 kernel.getOriginAttr());
    rewriter.inlineRegionBefore(kernel.getRegion(), bare.getRegion(), bare.getRegion().end());
    replaceOpWithBufferizedValues(rewriter, op, buffers);
    return success();
  }
};

struct YieldModel : BufferizableOpInterface::ExternalModel<YieldModel, YieldOp> {
  bool bufferizesToMemoryRead(Operation *, OpOperand &, const AnalysisState &) const {
    return true;
  }
  bool bufferizesToMemoryWrite(Operation *, OpOperand &, const AnalysisState &) const {
    return false;
  }
  bool mustBufferizeInPlace(Operation *, OpOperand &, const AnalysisState &) const { return true; }

  AliasingValueList getAliasingValues(Operation *op, OpOperand &operand,
                                      const AnalysisState &) const {
    return {{op->getParentOp()->getResult(operand.getOperandNumber()), BufferRelation::Equivalent}};
  }

  /// The kernel does it.
  LogicalResult bufferize(Operation *, RewriterBase &, const BufferizationOptions &,
                          BufferizationState &) const {
    return success();
  }
};

// NOLINTEND(bugprone-derived-method-shadowing-base-method)

} // namespace

void registerBufferization(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, SDDialect *) {
    KernelOp::attachInterface<KernelModel>(*context);
    YieldOp::attachInterface<YieldModel>(*context);
  });
  arith::registerBufferizableOpInterfaceExternalModels(registry);
  func_ext::registerBufferizableOpInterfaceExternalModels(registry);
  linalg::registerBufferizableOpInterfaceExternalModels(registry);
  tensor::registerBufferizableOpInterfaceExternalModels(registry);
}

} // namespace sdfuse::sd

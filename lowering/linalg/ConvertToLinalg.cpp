// Leaves the sd dialect's tensors for plain ones. Each fusion becomes a kernel with a linalg op for
// each of its stages, and a concatenation becomes a kernel for each operand.
//
// Expects: every computation is in a fusion.
// Ensures: bufferization needs no copy, since each stage writes into a tensor of its own.
// Skips:   fusions with no elements, and reshapes, which only rename a buffer.

#include "lowering/Passes.h"

#include "dialect/Structure.h"
#include "lowering/Explain.h"
#include "lowering/linalg/EmitStage.h"
#include "lowering/primitives/Scalars.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace sdfuse::sd {

#define GEN_PASS_DEF_CONVERTTOLINALGPASS
#include "lowering/Passes.h.inc"

namespace {

/// Creates a kernel whose stages `build` adds. It returns the kernel's results.
ValueRange createKernel(ImplicitLocOpBuilder &builder, int64_t shared, int64_t origin,
                        function_ref<SmallVector<Value>(ImplicitLocOpBuilder)> build) {
  auto body = std::make_unique<Block>();
  ImplicitLocOpBuilder inside = builder;
  inside.setInsertionPointToEnd(body.get());
  SmallVector<Value> results = build(inside);
  YieldOp::create(inside, results);
  auto kernel = KernelOp::create(builder, ValueRange(results).getTypes(), shared, origin);
  kernel.getRegion().push_back(body.release());
  return kernel.getResults();
}

class FunctionConverter {
public:
  explicit FunctionConverter(func::FuncOp function)
      : function(function), originals(llvm::make_pointer_range(function.front())),
        builder(ImplicitLocOpBuilder::atBlockEnd(function.getLoc(), &function.front())),
        storage(function, builder) {}

  LogicalResult run() {
    for (Operation *op : originals) {
      builder.setLoc(op->getLoc());
      if (auto fusion = dyn_cast<FusionOp>(op)) {
        if (failed(convert(fusion)))
          return failure();
      } else if (auto cast = dyn_cast<ReinterpretOp>(op)) {
        storage.alias(cast, cast.getInput());
      } else if (auto constant = dyn_cast<ConstantOp>(op)) {
        convert(constant);
      } else if (auto join = dyn_cast<JoinOp>(op)) {
        convert(join);
      } else if (auto require = dyn_cast<RequireOp>(op)) {
        convert(require);
      } else if (auto terminator = dyn_cast<func::ReturnOp>(op)) {
        convert(terminator);
      } else {
        return op->emitOpError("is in no fusion; run sd-fuse first");
      }
      origin += isSummarized(op) ? 1 : 0;
    }
    for (Operation *op : llvm::reverse(originals))
      op->erase();
    for (Operation *op : storage.placeholders())
      op->erase();
    return success();
  }

private:
  LogicalResult convert(FusionOp fusion) {
    Block &body = *fusion.getBody();
    auto analysis =
        analyzeNest(llvm::filter_to_vector(llvm::make_pointer_range(body), isComputation));
    if (const Refusal *refusal = std::get_if<Refusal>(&analysis))
      return fusion.emitOpError("cannot run as one kernel because ") << *refusal;
    Nest &nest = std::get<Nest>(analysis);
    SmallVector<Value> results(body.getTerminator()->getOperands());
    if (isa<SpreadOp, ScanOp>(nest.members.front().op)) {
      convertAccumulation(nest, fusion.getResult(0));
      return success();
    }
    if (llvm::is_contained(nest.extents, Extent(0))) {
      for (Value result : fusion.getResults())
        storage.bind(result, storage.emptyTensor(shapeOf(result), getElementTypeOrSelf(result)),
                     shapeOf(result));
      return success();
    }

    collapseLoops(nest, results);
    SmallVector<Shape> shapes;
    ValueRange tensors = createKernel(builder, nest.shared.count(), origin, [&](auto inside) {
      KernelContext kernel{nest, storage, builder, inside};
      for (const KernelStage &stage : planStages(nest, results))
        emitStage(kernel, stage, results);
      return llvm::map_to_vector(results, [&](Value result) {
        shapes.push_back(kernel.shapeAlong(kernel.finished[result].loops));
        return kernel.finished[result].tensor;
      });
    });
    for (auto [result, tensor, shape] : llvm::zip_equal(fusion.getResults(), tensors, shapes))
      storage.bind(result, tensor, shape);
    return success();
  }

  /// One kernel clears the result and a second adds to it.
  void convertAccumulation(const Nest &nest, Value result) {
    Shape shape = shapeOf(result);
    Type dtype = getElementTypeOrSelf(result);
    Value buffer = storage.emptyBuffer(shape, dtype);
    createKernel(builder, 1, origin, [&](auto inside) {
      Value flat = memref::ReinterpretCastOp::create(
          builder, MemRefType::get(product(shape).size(), storageType(dtype)), buffer,
          storage.mixedIndex(0), storage.mixedIndex(product(shape)), storage.mixedIndex(1));
      emitFill(inside, scalarAttr(dtype, 0), flat);
      return SmallVector<Value>();
    });
    createKernel(builder, nest.shared.count(), origin, [&](auto inside) {
      KernelContext kernel{nest, storage, builder, inside};
      StageBuilder stage(kernel, kernel.ordered(nest.members.front().loopSet()));
      stage.addInMemory(nest.members.front(), buffer);
      stage.finish();
      return SmallVector<Value>();
    });
    storage.bindBuffer(result, buffer, shape);
  }

  /// Seen as matrices that split at the axis, the operands are blocks of the result's columns.
  void convert(JoinOp join) {
    auto asMatrix = [&](Value tensor) {
      Shape shape = shapeOf(tensor);
      return Shape{product(ArrayRef(shape).take_front(join.getAxis())),
                   product(ArrayRef(shape).drop_front(join.getAxis()))};
    };
    Value buffer = storage.emptyBuffer(asMatrix(join), join.getType().getElementType());
    auto indices = [&](Extent rows, Extent columns) {
      return SmallVector{storage.mixedIndex(rows), storage.mixedIndex(columns)};
    };
    Extent start = 0;
    for (Value input : join.getInputs()) {
      Shape shape = asMatrix(input);
      Value source = storage.buffer(input, shape);
      Value block = memref::SubViewOp::create(builder, buffer, indices(0, start),
                                              indices(shape[0], shape[1]), indices(1, 1));
      createKernel(builder, 2, origin, [&](auto inside) {
        linalg::CopyOp::create(inside, source, block);
        return SmallVector<Value>();
      });
      start = start + shape[1];
    }
    storage.bindBuffer(join, buffer, asMatrix(join));
  }

  void convert(ConstantOp constant) {
    auto elements =
        llvm::map_to_vector(constant.getValue().getValues<TypedAttr>(),
                            [](TypedAttr each) -> Attribute { return storageAttr(each); });
    auto type = constant.getType().clone(storageType(constant.getType().getElementType()));
    storage.bind(constant,
                 arith::ConstantOp::create(builder, DenseElementsAttr::get(type, elements)),
                 shapeOf(type));
  }

  void convert(RequireOp require) {
    Value stored = storage.onlyElement(require.getCondition());
    cf::AssertOp::create(builder, fromStorage(builder, stored, builder.getI1Type()),
                         require.getMessage());
  }

  void convert(func::ReturnOp terminator) {
    auto results = llvm::map_to_vector(terminator.getOperands(), [&](Value value) {
      return storage.tensor(value, shapeOf(value));
    });
    func::ReturnOp::create(builder, results);
    function.setType(builder.getFunctionType(function.front().getArgumentTypes(),
                                             ValueRange(results).getTypes()));
  }

  func::FuncOp function;
  SmallVector<Operation *> originals;
  ImplicitLocOpBuilder builder;
  Storage storage;
  int64_t origin = 0;
};

struct ConvertToLinalg : impl::ConvertToLinalgPassBase<ConvertToLinalg> {
  void runOnOperation() override {
    if (failed(FunctionConverter(getOperation()).run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace sdfuse::sd

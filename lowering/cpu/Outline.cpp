// Entry points and kernels both take their values as an array of words; Abi.h has the layout.

#include "lowering/cpu/Passes.h"

#include "lowering/cpu/Abi.h"
#include "lowering/cpu/Ops.h"
#include "lowering/cpu/Strided.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace sdfuse::sd::cpu {

#define GEN_PASS_DEF_OUTLINEPASS
#include "lowering/cpu/Passes.h.inc"

namespace {

/// Moves values between their MLIR types and words in memory.
class Words : public Emitter {
public:
  Words(Location location, const LLVMTypeConverter &types)
      : Emitter(location, location.getContext()), types(types) {}

  Type pointerType() { return LLVM::LLVMPointerType::get(getContext()); }
  Value word(int64_t number) { return LLVM::ConstantOp::create(*this, getI64Type(), number); }
  Value cast(Value value, Type type) {
    return UnrealizedConversionCastOp::create(*this, type, value).getResult(0);
  }
  Value addressOf(Value array, size_t position) {
    return LLVM::GEPOp::create(*this, pointerType(), getI64Type(), array,
                               ArrayRef<LLVM::GEPArg>(static_cast<int32_t>(position)));
  }
  Value load(Type type, Value array, size_t position) {
    return LLVM::LoadOp::create(*this, type, addressOf(array, position));
  }

  /// A row-major buffer at `pointer`.
  Value buffer(MemRefType type, Value pointer, ArrayRef<Index> sizes) {
    auto descriptor = MemRefDescriptor::poison(*this, getLoc(), types.convertType(type));
    descriptor.setAllocatedPtr(*this, getLoc(), pointer);
    descriptor.setAlignedPtr(*this, getLoc(), pointer);
    descriptor.setConstantOffset(*this, getLoc(), 0);
    for (auto [axis, size, stride] : llvm::enumerate(sizes, rowMajorStrides(sizes))) {
      descriptor.setSize(*this, getLoc(), axis, cast(size.value(*this), getI64Type()));
      descriptor.setStride(*this, getLoc(), axis, cast(stride.value(*this), getI64Type()));
    }
    return cast(descriptor, type);
  }

  /// Generated code never asks for the size of such memory.
  Value bytes(Value pointer) { return buffer(bytesType(getContext()), pointer, Index(0)); }

  void pack(Value value, SmallVectorImpl<Value> &words) {
    Value lowered = cast(value, types.convertType(value.getType()));
    auto type = dyn_cast<MemRefType>(value.getType());
    if (!type)
      return words.push_back(lowered);
    MemRefDescriptor descriptor(lowered);
    words.push_back(descriptor.alignedPtr(*this, getLoc()));
    for (auto [axis, size] : llvm::enumerate(type.getShape()))
      if (ShapedType::isDynamic(size))
        words.push_back(descriptor.size(*this, getLoc(), axis));
  }

  Value unpack(Type type, Value array, size_t &position) {
    auto memref = dyn_cast<MemRefType>(type);
    if (!memref)
      return cast(load(types.convertType(type), array, position++), type);
    Value pointer = load(pointerType(), array, position++);
    SmallVector<Index> sizes;
    for (int64_t size : memref.getShape())
      sizes.push_back(ShapedType::isStatic(size)
                          ? Index(size)
                          : Index(*this, unpack(getIndexType(), array, position)));
    return buffer(memref, pointer, sizes);
  }

private:
  const LLVMTypeConverter &types;
};

/// The kernels of a module, each once.
class Kernels {
public:
  explicit Kernels(ModuleOp module) : symbols(module) {}

  /// Adds `kernel` to the module, unless it has an equal one. Returns the one to call.
  LLVM::LLVMFuncOp insert(LLVM::LLVMFuncOp kernel) {
    llvm::hash_code hash = 0;
    kernel.getBody().walk([&](Operation *op) {
      hash = llvm::hash_combine(hash, op->getName(), op->hashProperties(), op->getResultTypes());
    });
    for (LLVM::LLVMFuncOp known : byHash[hash]) {
      if (OperationEquivalence::isRegionEquivalentTo(&known.getBody(), &kernel.getBody(),
                                                     OperationEquivalence::IgnoreLocations)) {
        kernel.erase();
        ++numShared;
        return known;
      }
    }
    kernel.setSymName(("kernel" + Twine(numDistinct++)).str());
    symbols.insert(kernel);
    byHash[hash].push_back(kernel);
    return kernel;
  }

  unsigned numDistinct = 0, numShared = 0;

private:
  SymbolTable symbols;
  DenseMap<llvm::hash_code, SmallVector<LLVM::LLVMFuncOp, 1>> byHash;
};

class EntryLowering {
public:
  EntryLowering(func::FuncOp function, Kernels &kernels, const LLVMTypeConverter &types)
      : function(function), kernels(kernels), b(function.getLoc(), types) {}

  void run() {
    Type pointer = b.pointerType();
    b.setInsertionPoint(function);
    entry = LLVM::LLVMFuncOp::create(
        b, function.getName(), LLVM::LLVMFunctionType::get(b.getI64Type(), {pointer, pointer}));
    for (StringRef name : {abi::persistentBytesAttrName, abi::mayOverwriteAttrName})
      if (Attribute value = function->getAttr(name))
        entry->setAttr(name, value);
    Block *block = entry.addEntryBlock(b);
    runtime = block->getArgument(0);
    b.setInsertionPointToEnd(block);
    arguments = LLVM::AllocaOp::create(b, pointer, b.getI64Type(), b.word(0));
    size_t position = 0;
    for (BlockArgument argument : function.getArguments())
      argument.replaceAllUsesWith(b.unpack(argument.getType(), block->getArgument(1), position));

    for (Operation &op : llvm::make_early_inc_range(function.front().without_terminator()))
      lower(&op);
    LLVM::ReturnOp::create(b, b.word(abi::ok));
    b.setInsertionPoint(arguments);
    arguments.getArraySizeMutable().assign(b.word(mostWords));
    entry->setAttr(abi::checksAttrName, b.getArrayAttr(checks));
    entry->setAttr(abi::originsAttrName, b.getDenseI64ArrayAttr(origins));
    function.erase();
  }

private:
  Value runtimeField(size_t offset) {
    return b.load(b.pointerType(), runtime, offset / sizeof(abi::Word));
  }

  Value callRuntime(size_t offset, Type result, SmallVector<Value> operands) {
    operands.insert(operands.begin(), runtime);
    auto type =
        LLVM::LLVMFunctionType::get(result, llvm::to_vector(ValueRange(operands).getTypes()));
    operands.insert(operands.begin(), runtimeField(offset));
    return LLVM::CallOp::create(b, type, operands).getResult();
  }

  Value asWord(Value index) { return b.cast(index, b.getI64Type()); }

  void returnUnless(Value condition, int64_t status) {
    Block *current = b.getInsertionBlock();
    Block *failure = b.createBlock(&entry.getBody(), entry.getBody().end());
    LLVM::ReturnOp::create(b, b.word(status));
    Block *rest = b.createBlock(&entry.getBody(), entry.getBody().end());
    b.setInsertionPointToEnd(current);
    LLVM::CondBrOp::create(b, condition, rest, failure);
    b.setInsertionPointToEnd(rest);
  }

  void lower(Operation *op) {
    b.setLoc(op->getLoc());
    op->moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
    if (auto launch = dyn_cast<LaunchOp>(op)) {
      lower(launch);
    } else if (auto arena = dyn_cast<ArenaOp>(op)) {
      Value memory = callRuntime(offsetof(abi::Runtime, reserve), b.pointerType(),
                                 {asWord(arena.getBytes()), asWord(arena.getScratch())});
      Value null = LLVM::ZeroOp::create(b, b.pointerType());
      returnUnless(LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, memory, null),
                   abi::outOfMemory);
      arena.replaceAllUsesWith(b.bytes(memory));
    } else if (auto persistent = dyn_cast<PersistentOp>(op)) {
      persistent.replaceAllUsesWith(b.bytes(runtimeField(offsetof(abi::Runtime, persistent))));
    } else if (auto check = dyn_cast<cf::AssertOp>(op)) {
      checks.push_back(check.getMsgAttr());
      returnUnless(check.getArg(), std::ssize(checks));
    } else {
      return;
    }
    op->erase();
  }

  void lower(LaunchOp launch) {
    llvm::SetVector<Value> captured;
    getUsedValuesDefinedAbove(launch.getRegion(), captured);
    SmallVector<Value> words;
    for (Value value : captured)
      if (!value.getDefiningOp<arith::ConstantOp>())
        b.pack(value, words);
    for (auto [position, word] : llvm::enumerate(words))
      LLVM::StoreOp::create(b, word, b.addressOf(arguments, position));
    mostWords = std::max(mostWords, std::ssize(words));

    LLVM::LLVMFuncOp outlined = kernels.insert(outline(launch, captured.getArrayRef()));
    Value kernel = LLVM::AddressOfOp::create(b, outlined);
    callRuntime(offsetof(abi::Runtime, launch), LLVM::LLVMVoidType::get(b.getContext()),
                {kernel, arguments, asWord(launch.getTiles()), asWord(launch.getCycles())});
    origins.push_back(launch.getOriginAttr().getInt());
  }

  /// Moves the launch's body into a function that is in no module yet.
  LLVM::LLVMFuncOp outline(LaunchOp launch, ArrayRef<Value> captured) {
    OpBuilder::InsertionGuard guard(b);
    b.clearInsertionPoint();
    auto type = LLVM::LLVMFunctionType::get(
        LLVM::LLVMVoidType::get(b.getContext()),
        {b.pointerType(), b.getI64Type(), b.getI64Type(), b.pointerType()});
    auto kernel = LLVM::LLVMFuncOp::create(b, "", type, LLVM::Linkage::Internal);
    kernel.setNoUnwind(true);
    Block *block = kernel.addEntryBlock(b);
    b.setInsertionPointToEnd(block);

    size_t position = 0;
    for (Value value : captured) {
      auto constant = value.getDefiningOp<arith::ConstantOp>();
      replaceAllUsesInRegionWith(value,
                                 constant
                                     ? b.clone(*constant)->getResult(0)
                                     : b.unpack(value.getType(), block->getArgument(0), position),
                                 launch.getRegion());
    }
    launch.getTile().replaceAllUsesWith(b.cast(block->getArgument(1), b.getIndexType()));
    launch.getPreviousTile().replaceAllUsesWith(b.cast(block->getArgument(2), b.getIndexType()));
    for (ScratchOp scratch : llvm::make_early_inc_range(launch.getOps<ScratchOp>())) {
      scratch.replaceAllUsesWith(b.bytes(block->getArgument(3)));
      scratch.erase();
    }
    block->getOperations().splice(block->end(), launch.getBody()->getOperations());
    LLVM::ReturnOp::create(b, ValueRange());
    return kernel;
  }

  func::FuncOp function;
  Kernels &kernels;
  Words b;
  LLVM::LLVMFuncOp entry;
  Value runtime;
  /// Every launch passes its words in this one array.
  LLVM::AllocaOp arguments;
  int64_t mostWords = 1;
  SmallVector<Attribute> checks;
  SmallVector<int64_t> origins;
};

/// Moves the `once` launches to a function of their own, if there are any.
func::FuncOp splitPreparation(func::FuncOp function) {
  auto isOnce = [](Operation &op) { return isa<LaunchOp>(op) && cast<LaunchOp>(op).getOnce(); };
  if (llvm::none_of(function.front(), isOnce))
    return {};
  OpBuilder builder(function);
  auto prepare = func::FuncOp::create(builder, function.getLoc(),
                                      (function.getName() + abi::prepareSuffix).str(),
                                      function.getFunctionType());
  builder.setInsertionPointToEnd(prepare.addEntryBlock());
  IRMapping mapping;
  mapping.map(function.getArguments(), prepare.getArguments());
  for (Operation &op : llvm::make_early_inc_range(function.front())) {
    if (auto arena = dyn_cast<ArenaOp>(op)) {
      Value zero = arith::ConstantIndexOp::create(builder, op.getLoc(), 0);
      Value scratch =
          arith::ConstantIndexOp::create(builder, op.getLoc(), arena.getScratchOnceAttr().getInt());
      builder.clone(op, mapping)->setOperands({zero, scratch});
    } else if (isOnce(op) || !isa<LaunchOp, cf::AssertOp>(op)) {
      builder.clone(op, mapping);
    }
    if (isOnce(op))
      op.erase();
  }
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(prepare.front())))
    if (isOpTriviallyDead(&op))
      op.erase();
  return prepare;
}

struct Outline : impl::OutlinePassBase<Outline> {
  void runOnOperation() override {
    WalkResult stray = getOperation().walk([](Operation *op) -> WalkResult {
      if (isa<memref::AllocOp, memref::AllocaOp, memref::CopyOp>(op))
        return op->emitOpError("is left after memory was planned");
      return WalkResult::advance();
    });
    if (stray.wasInterrupted())
      return signalPassFailure();

    LLVMTypeConverter types(&getContext());
    Kernels kernels(getOperation());
    for (func::FuncOp function : llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (func::FuncOp prepare = splitPreparation(function))
        EntryLowering(prepare, kernels, types).run();
      EntryLowering(function, kernels, types).run();
    }
    numShared += kernels.numShared;
  }
};

} // namespace
} // namespace sdfuse::sd::cpu

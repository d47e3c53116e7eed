#include "lowering/backend/Entry.h"

#include "lowering/Abi.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace sdfuse::sd {

Value Words::word(int64_t number) { return LLVM::ConstantOp::create(*this, getI64Type(), number); }

Value Words::cast(Value value, Type type) {
  return UnrealizedConversionCastOp::create(*this, type, value).getResult(0);
}

Value Words::addressOf(Value array, size_t position) {
  return LLVM::GEPOp::create(*this, pointerType(), getI64Type(), array,
                             ArrayRef<LLVM::GEPArg>(static_cast<int32_t>(position)));
}

Value Words::load(Type type, Value array, size_t position) {
  return LLVM::LoadOp::create(*this, type, addressOf(array, position));
}

Value Words::buffer(MemRefType type, Value pointer, ArrayRef<Index> sizes) {
  auto descriptor = MemRefDescriptor::poison(*this, getLoc(), types.convertType(type));
  descriptor.setAllocatedPtr(*this, getLoc(), pointer);
  descriptor.setAlignedPtr(*this, getLoc(), pointer);
  descriptor.setConstantOffset(*this, getLoc(), 0);
  for (auto [axis, size, stride] : llvm::enumerate(sizes, rowMajorStrides(sizes))) {
    descriptor.setSize(*this, getLoc(), axis, cast(size.value(*this), types.getIndexType()));
    descriptor.setStride(*this, getLoc(), axis, cast(stride.value(*this), types.getIndexType()));
  }
  return cast(descriptor, type);
}

Value Words::extent(Value buffer, unsigned axis) {
  MemRefDescriptor descriptor(cast(buffer, types.convertType(buffer.getType())));
  return cast(descriptor.size(*this, getLoc(), axis), getIndexType());
}

void Words::pack(Value value, SmallVectorImpl<Value> &words) {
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

Value Words::unpack(Type type, Value array, size_t &position) {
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

LLVM::LLVMFuncOp Kernels::insert(LLVM::LLVMFuncOp kernel) {
  llvm::hash_code hash = 0;
  kernel.getBody().walk([&](Operation *op) {
    hash = llvm::hash_combine(hash, op->getName(), op->hashProperties(), op->getResultTypes());
  });
  for (LLVM::LLVMFuncOp known : byHash[hash]) {
    if (known->getDiscardableAttrDictionary() == kernel->getDiscardableAttrDictionary() &&
        OperationEquivalence::isRegionEquivalentTo(&known.getBody(), &kernel.getBody(),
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

/// MLIR's own pattern would copy all the extents to the stack, and load one from there.
static bool lowerExtent(Words &b, Operation *op) {
  auto dim = dyn_cast<memref::DimOp>(op);
  std::optional<int64_t> axis = dim ? dim.getConstantIndex() : std::nullopt;
  if (axis)
    dim.replaceAllUsesWith(b.extent(dim.getSource(), *axis));
  return axis.has_value();
}

void EntryLowering::run() {
  Type pointer = b.pointerType();
  b.setInsertionPoint(function);
  entry = LLVM::LLVMFuncOp::create(b, function.getName(),
                                   LLVM::LLVMFunctionType::get(b.getI64Type(), {pointer, pointer}));
  entry->setDiscardableAttrs(function->getDiscardableAttrDictionary());
  Block *block = entry.addEntryBlock(b);
  b.setInsertionPointToEnd(block);
  arguments = LLVM::AllocaOp::create(b, pointer, b.getI64Type(), b.word(0));
  size_t position = 0;
  for (BlockArgument argument : function.getArguments())
    argument.replaceAllUsesWith(b.unpack(argument.getType(), block->getArgument(1), position));

  for (Operation &op : llvm::make_early_inc_range(function.front().without_terminator())) {
    b.setLoc(op.getLoc());
    op.moveBefore(b.getInsertionBlock(), b.getInsertionPoint());
    if (lowerExtent(b, &op) || lower(&op))
      op.erase();
  }
  LLVM::ReturnOp::create(b, b.word(abi::ok));
  b.setInsertionPoint(arguments);
  arguments.getArraySizeMutable().assign(b.word(mostWords));
  entry->setAttr(abi::originsAttrName, b.getDenseI64ArrayAttr(origins));
  function.erase();
}

Value EntryLowering::runtimeField(size_t offset) {
  return b.load(b.pointerType(), entry.getArgument(0), offset / sizeof(abi::Word));
}

Value EntryLowering::callRuntime(size_t offset, Type result, SmallVector<Value> operands) {
  operands.insert(operands.begin(), entry.getArgument(0));
  auto type = LLVM::LLVMFunctionType::get(result, llvm::to_vector(ValueRange(operands).getTypes()));
  operands.insert(operands.begin(), runtimeField(offset));
  return LLVM::CallOp::create(b, type, operands).getResult();
}

Value EntryLowering::reserve(size_t offset, ValueRange sizes) {
  Value memory =
      callRuntime(offset, b.pointerType(),
                  llvm::map_to_vector(sizes, [&](Value size) { return b.asWord(size); }));
  Value null = LLVM::ZeroOp::create(b, b.pointerType());
  returnUnless(LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, memory, null), abi::outOfMemory);
  return memory;
}

void EntryLowering::returnUnless(Value condition, int64_t status) {
  Block *current = b.getInsertionBlock();
  Block *failure = b.createBlock(&entry.getBody(), entry.getBody().end());
  LLVM::ReturnOp::create(b, b.word(status));
  Block *rest = b.createBlock(&entry.getBody(), entry.getBody().end());
  b.setInsertionPointToEnd(current);
  LLVM::CondBrOp::create(b, condition, rest, failure);
  b.setInsertionPointToEnd(rest);
}

Value EntryLowering::pass(ValueRange words) {
  for (auto [position, word] : llvm::enumerate(words))
    LLVM::StoreOp::create(b, word, b.addressOf(arguments, position));
  mostWords = std::max<int64_t>(mostWords, std::ssize(words));
  return arguments;
}

void replaceCaptured(Region &region, ArrayRef<Value> captured,
                     function_ref<Value(Value)> replacementOf) {
  llvm::SmallDenseMap<Value, Value, 32> replacements;
  for (Value value : captured)
    replacements[value] = replacementOf(value);
  region.walk([&](Operation *op) {
    for (OpOperand &operand : op->getOpOperands())
      if (Value replacement = replacements.lookup(operand.get()))
        operand.set(replacement);
  });
}

} // namespace sdfuse::sd

// Turns each function into an entry point on the host, and each launch into a kernel of one module.
// Abi.h describes the calls that the entry point makes, and the parameters of a kernel.
//
// Expects: planned memory.
// Ensures: the host computes only extents and addresses, and constants live on the device.
// Skips:   the ops inside a kernel, which `sd-gpu-convert-to-nvvm` lowers.

#include "lowering/gpu/Passes.h"

#include "lowering/backend/Entry.h"
#include "lowering/gpu/Abi.h"
#include "lowering/gpu/DeviceTypes.h"
#include "lowering/gpu/Launch.h"
#include "lowering/linalg/Buffers.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

#define GEN_PASS_DEF_OUTLINEPASS
#include "lowering/gpu/Passes.h.inc"

namespace {

using abi::gpu::Runtime;

/// Such a value is not passed, but made again inside a kernel.
bool isKnownOnDevice(Value value) {
  return isa_and_present<arith::ConstantOp, memref::GetGlobalOp>(rootBuffer(value).getDefiningOp());
}

/// The module of all kernels.
class Device {
public:
  explicit Device(ModuleOp host)
      : host(host), module(createModule(host)), kernels(module), wide(host.getContext(), false),
        narrow(host.getContext(), true) {}

  /// Moves the launch's body into a function. Returns that function's position.
  int64_t add(LaunchOp launch, ArrayRef<Value> captured) {
    LLVM::LLVMFuncOp kernel = kernels.insert(outline(launch, captured));
    return positions.try_emplace(kernel, positions.size()).first->second;
  }

  ArrayAttr kernelNames() {
    SmallVector<Attribute> names;
    for (LLVM::LLVMFuncOp kernel : llvm::make_first_range(positions))
      names.push_back(kernel.getSymNameAttr());
    return ArrayAttr::get(host.getContext(), names);
  }

  unsigned numShared() const { return kernels.numShared; }

private:
  static mlir::gpu::GPUModuleOp createModule(ModuleOp host) {
    auto builder = Emitter::atBlockEnd(host.getLoc(), host.getBody());
    return mlir::gpu::GPUModuleOp::create(builder, "device");
  }

  LLVM::LLVMFuncOp outline(LaunchOp launch, ArrayRef<Value> captured) {
    bool isNarrow = launch->hasAttr(narrowAttrName);
    Words b(launch.getLoc(), isNarrow ? narrow : wide);
    SmallVector<Type> parameters;
    for (Value value : llvm::make_filter_range(captured, std::not_fn(isKnownOnDevice)))
      parameters.push_back(value.getType().isIndex() ? b.getI64Type() : b.pointerType());
    auto kernel = LLVM::LLVMFuncOp::create(
        b, "", LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(b.getContext()), parameters));
    kernel->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), b.getUnitAttr());
    kernel->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                    b.getDenseI32ArrayAttr(static_cast<int32_t>(threadsOf(launch))));
    kernel->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                    b.getI32IntegerAttr(static_cast<int32_t>(residentBlocksOf(launch))));
    if (isNarrow)
      kernel->setAttr(narrowAttrName, b.getUnitAttr());
    Block *block = kernel.addEntryBlock(b);
    b.setInsertionPointToEnd(block);

    const BlockArgument *parameter = block->args_begin();
    replaceCaptured(launch.getBody(), captured, [&](Value value) {
      return isKnownOnDevice(value) ? remake(b, value) : receive(b, value, *parameter++);
    });
    replaceIds(b, launch);
    launch.walk([&](mlir::gpu::DynamicSharedMemoryOp memory) {
      memory.replaceAllUsesWith(b.unsizedBuffer(memory.getType(), addressOfSharedMemory(b)));
      memory.erase();
    });
    Block &body = launch.getBody().front();
    block->getOperations().splice(block->end(), body.getOperations(), body.begin(),
                                  std::prev(body.end()));
    LLVM::ReturnOp::create(b, ValueRange());
    return kernel;
  }

  /// Their bounds let LLVM shorten the arithmetic on them.
  static void replaceIds(Words &b, LaunchOp launch) {
    auto x = mlir::gpu::Dimension::x;
    int64_t blocks = getConstantIntValue(launch.getGridSizeX()).value_or(INT32_MAX);
    launch.getThreadIds().x.replaceAllUsesWith(
        mlir::gpu::ThreadIdOp::create(b, x, b.getIndexAttr(threadsOf(launch))));
    launch.getBlockIds().x.replaceAllUsesWith(mlir::gpu::BlockIdOp::create(
        b, x, b.getIndexAttr(std::clamp<int64_t>(blocks, 1, INT32_MAX))));
  }

  /// A kernel's buffers have at most one axis, and it never asks for their size.
  static Value receive(Words &b, Value value, Value parameter) {
    auto type = dyn_cast<MemRefType>(value.getType());
    if (!type)
      return arith::IndexCastOp::create(b, value.getType(), parameter);
    return b.buffer(type, parameter, SmallVector<Index>(type.getRank()));
  }

  Value remake(Words &b, Value value) {
    auto use = rootBuffer(value).getDefiningOp<memref::GetGlobalOp>();
    if (!use)
      return b.clone(*value.getDefiningOp())->getResult(0);
    auto elements = cast<DenseElementsAttr>(
        host.lookupSymbol<memref::GlobalOp>(use.getName()).getConstantInitValue());
    LLVM::GlobalOp &global = constants[elements];
    if (!global) {
      auto flat = RankedTensorType::get(elements.size(), elements.getElementType());
      global = createGlobal(("constant" + Twine(constants.size())).str(), flat,
                            elements.reshape(flat), NVVM::NVVMMemorySpace::Global);
    }
    return receive(
        b, value,
        LLVM::AddrSpaceCastOp::create(b, b.pointerType(), LLVM::AddressOfOp::create(b, global)));
  }

  Value addressOfSharedMemory(Words &b) {
    if (!sharedMemory)
      sharedMemory = createGlobal("shared_memory", RankedTensorType::get(0, b.getI8Type()),
                                  Attribute(), NVVM::NVVMMemorySpace::Shared);
    return LLVM::AddressOfOp::create(b, sharedMemory);
  }

  /// One without a value is the launch's dynamic shared memory.
  LLVM::GlobalOp createGlobal(StringRef name, ShapedType type, Attribute value,
                              NVVM::NVVMMemorySpace space) {
    auto builder = Emitter::atBlockBegin(module.getLoc(), module.getBody());
    return LLVM::GlobalOp::create(
        builder, LLVM::LLVMArrayType::get(type.getElementType(), type.getNumElements()),
        /*isConstant=*/static_cast<bool>(value),
        value ? LLVM::Linkage::Internal : LLVM::Linkage::External, name, value,
        value ? abi::gpu::bufferAlignment : sharedAlignment, llvm::to_underlying(space));
  }

  ModuleOp host;
  mlir::gpu::GPUModuleOp module;
  Kernels kernels;
  DeviceTypes wide, narrow;
  llvm::MapVector<LLVM::LLVMFuncOp, int64_t> positions;
  DenseMap<Attribute, LLVM::GlobalOp> constants;
  LLVM::GlobalOp sharedMemory;
};

class HostEntry : public EntryLowering {
public:
  HostEntry(func::FuncOp function, Device &device, const LLVMTypeConverter &types)
      : EntryLowering(function, types), device(device) {}

  bool hasFailed = false;

private:
  bool lower(Operation *op) override {
    if (auto launch = dyn_cast<LaunchOp>(op)) {
      lower(launch);
      return true;
    }
    if (auto alloc = dyn_cast<mlir::gpu::AllocOp>(op)) {
      MemRefType type = alloc.getType();
      alloc.getMemref().replaceAllUsesWith(
          alloc->hasAttr(statusAttrName)
              ? b.buffer(type, runtimeField(offsetof(Runtime, status)), {})
              : b.unsizedBuffer(type, reserve(offsetof(Runtime, reserve), op->getOperands())));
      return true;
    }
    if (!isMemoryEffectFree(op)) {
      op->emitOpError("would run on the host, which cannot touch device memory");
      hasFailed = true;
    }
    return false;
  }

  void lower(LaunchOp launch) {
    llvm::SetVector<Value> captured;
    getUsedValuesDefinedAbove(launch.getBody(), captured);
    SmallVector<Value> words;
    for (Value value : llvm::make_filter_range(captured, std::not_fn(isKnownOnDevice))) {
      SmallVector<Value> addressAndExtents;
      b.pack(value, addressAndExtents);
      words.push_back(addressAndExtents.front());
    }
    if (std::ssize(words) > abi::gpu::maxArguments) {
      launch.emitError() << "a kernel needs " << words.size() << " arguments, but CUDA allows "
                         << abi::gpu::maxArguments << "; compile without fusion";
      hasFailed = true;
    }
    callRuntime(offsetof(Runtime, launch), LLVM::LLVMVoidType::get(b.getContext()),
                {b.word(device.add(launch, captured.getArrayRef())),
                 b.asWord(launch.getGridSizeX()), b.word(threadsOf(launch)),
                 b.word(sharedBytesOf(launch)), pass(words), b.word(std::ssize(words))});
    origins.push_back(launch->getAttrOfType<IntegerAttr>(originAttrName).getInt());
  }

  Device &device;
};

struct Outline : impl::OutlinePassBase<Outline> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    LLVMTypeConverter types(&getContext());
    Device device(module);
    for (func::FuncOp function : llvm::to_vector(module.getOps<func::FuncOp>())) {
      HostEntry entry(function, device, types);
      entry.run();
      if (entry.hasFailed)
        return signalPassFailure();
    }
    module->setAttr(abi::gpu::kernelsAttrName, device.kernelNames());
    numShared += device.numShared();
  }
};

} // namespace
} // namespace sdfuse::sd::gpu

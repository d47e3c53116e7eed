// Turning a function into an entry point as lowering/Abi.h describes it, and its launches into
// functions.

#pragma once

#include "lowering/backend/Strided.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace sdfuse::sd {

/// Moves values between their MLIR types and words in memory.
class Words : public Emitter {
public:
  Words(mlir::Location location, const mlir::LLVMTypeConverter &types)
      : Emitter(location, location.getContext()), types(types) {}

  mlir::Type pointerType() { return mlir::LLVM::LLVMPointerType::get(getContext()); }
  mlir::Value word(int64_t number);
  mlir::Value asWord(mlir::Value index) { return cast(index, getI64Type()); }
  mlir::Value cast(mlir::Value value, mlir::Type type);
  mlir::Value addressOf(mlir::Value array, size_t position);
  mlir::Value load(mlir::Type type, mlir::Value array, size_t position);

  /// A row-major buffer at `pointer`.
  mlir::Value buffer(mlir::MemRefType type, mlir::Value pointer, llvm::ArrayRef<Index> sizes);
  /// A buffer of rank 1 whose size generated code never asks for.
  mlir::Value unsizedBuffer(mlir::MemRefType type, mlir::Value pointer) {
    return buffer(type, pointer, Index(0));
  }

  mlir::Value extent(mlir::Value buffer, unsigned axis);

  /// A buffer is its address and then its dynamic extents.
  void pack(mlir::Value value, llvm::SmallVectorImpl<mlir::Value> &words);
  mlir::Value unpack(mlir::Type type, mlir::Value array, size_t &position);

private:
  const mlir::LLVMTypeConverter &types;
};

/// The kernels of a module, each once.
class Kernels {
public:
  explicit Kernels(mlir::Operation *module) : symbols(module) {}

  /// Adds `kernel` to the module, unless it has an equal one. Returns the one to call.
  mlir::LLVM::LLVMFuncOp insert(mlir::LLVM::LLVMFuncOp kernel);

  unsigned numDistinct = 0, numShared = 0;

private:
  mlir::SymbolTable symbols;
  llvm::DenseMap<llvm::hash_code, llvm::SmallVector<mlir::LLVM::LLVMFuncOp, 1>> byHash;
};

/// A back end says what becomes of the ops that concern its runtime.
class EntryLowering {
public:
  EntryLowering(mlir::func::FuncOp function, const mlir::LLVMTypeConverter &types)
      : function(function), b(function.getLoc(), types) {}
  virtual ~EntryLowering() = default;

  /// Replaces the function. The entry point keeps its discardable attributes.
  void run();

protected:
  /// `op` is now in the entry point, just before `b`. Returns whether to erase it.
  virtual bool lower(mlir::Operation *op) = 0;

  // An `offset` is that of a member of the runtime's table.

  mlir::Value runtimeField(size_t offset);
  mlir::Value callRuntime(size_t offset, mlir::Type result,
                          llvm::SmallVector<mlir::Value> operands);
  /// Calls for the arena with `sizes`, and ends the call if there is none. Returns its address.
  mlir::Value reserve(size_t offset, mlir::ValueRange sizes);
  void returnUnless(mlir::Value condition, int64_t status);
  /// Returns an array that holds `words` until the next launch.
  mlir::Value pass(mlir::ValueRange words);

  mlir::func::FuncOp function;
  Words b;
  mlir::LLVM::LLVMFuncOp entry;
  /// Of the launches so far.
  llvm::SmallVector<int64_t> origins;

private:
  /// Every launch passes its words in this one array.
  mlir::LLVM::AllocaOp arguments;
  int64_t mostWords = 1;
};

/// Replaces each value that `region` captures, where it uses it. Unlike
/// `replaceAllUsesInRegionWith`, this takes no longer for a value that thousands of other launches
/// use.
void replaceCaptured(mlir::Region &region, llvm::ArrayRef<mlir::Value> captured,
                     llvm::function_ref<mlir::Value(mlir::Value)> replacementOf);

} // namespace sdfuse::sd

// Array arithmetic that writes ND4J's ops, and keeps track of shapes that may be symbolic.

#pragma once

#include "jit/formats/samediff/FileBuilder.h"

namespace sdfuse::samediff {

/// A variable of the file whose rank is known.
struct Term {
  VariableId variable;
  DType dtype;
  sd::Shape shape;
  /// The element of a constant scalar.
  std::optional<double> number;

  Input input() const { return {variable, dtype, shape, number}; }
  int64_t rank() const { return std::ssize(shape); }
};

class Emitter {
public:
  struct Setting {
    Setting(llvm::StringRef key, int64_t value) : key(key), values{value} {}
    Setting(llvm::StringRef key, llvm::ArrayRef<int64_t> values) : key(key), values(values) {}

    llvm::StringRef key;
    llvm::SmallVector<int64_t> values;
  };
  using Settings = llvm::ArrayRef<Setting>;

  Emitter(FileBuilder &file, mlir::MLIRContext *context) : file(file), builder(context) {}

  /// Tells where the symbols among the extents of `placeholder` can be had.
  void noteSymbolsOf(const Term &placeholder);

  /// Any op of the catalogue whose arguments are integers or flags.
  Term op(llvm::StringRef name, llvm::ArrayRef<Term> inputs, DType dtype, sd::Shape shape,
          Settings settings = {});
  Term unary(llvm::StringRef name, const Term &x) { return op(name, x, x.dtype, x.shape); }
  /// The operands broadcast. The result has the dtype of `x` unless one is given.
  Term binary(llvm::StringRef name, const Term &x, const Term &y, std::optional<DType> dtype = {});
  Term convert(const Term &x, DType dtype);

  Term constant(Array contents);
  Term scalar(double number, DType dtype);
  /// An int64 scalar.
  Term extent(sd::Extent extent);
  /// 0, 1, 2 and so on, as int64.
  Term positions(sd::Extent count);

  Term reshape(const Term &x, llvm::ArrayRef<sd::Extent> shape);
  Term permute(const Term &x, llvm::ArrayRef<int64_t> order);
  /// `x` is a scalar, or has the rank of `shape`.
  Term broadcast(const Term &x, llvm::ArrayRef<sd::Extent> shape);

private:
  /// An int64 vector.
  Term extents(llvm::ArrayRef<sd::Extent> shape);
  Term evaluate(mlir::AffineExpr expr);
  /// Gives `shape` to an op as its argument `list`, or as a second input if it is symbolic.
  Term withExtents(llvm::StringRef name, const Term &x, llvm::StringRef list,
                   llvm::ArrayRef<sd::Extent> given, llvm::ArrayRef<sd::Extent> shape);

  FileBuilder &file;
  mlir::Builder builder;
  llvm::DenseMap<mlir::AffineExpr, std::pair<Term, int64_t>> symbols;
  llvm::DenseMap<mlir::AffineExpr, Term> evaluated;
};

} // namespace sdfuse::samediff

#include "jit/formats/samediff/Emitter.h"

#include "jit/formats/samediff/Encode.h"
#include "jit/graph/AddOp.h"
#include "jit/support/Fail.h"
#include "ops/Tensor.h"

namespace sdfuse::samediff {

using mlir::AffineExprKind;

static bool isStatic(llvm::ArrayRef<sd::Extent> shape) {
  return llvm::all_of(shape, std::mem_fn(&sd::Extent::isStatic));
}

static Shape sizesOf(llvm::ArrayRef<sd::Extent> shape) {
  Shape sizes;
  for (sd::Extent extent : shape)
    sizes.push_back(extent.sizeOr(dynamic));
  return sizes;
}

void Emitter::noteSymbolsOf(const Term &placeholder) {
  for (auto [axis, extent] : llvm::enumerate(placeholder.shape))
    if (!extent.isStatic())
      symbols.try_emplace(extent.expr(builder.getContext()), placeholder, axis);
}

Term Emitter::op(llvm::StringRef name, llvm::ArrayRef<Term> inputs, DType dtype, sd::Shape shape,
                 Settings settings) {
  Call call{opNamed(name), llvm::map_to_vector(inputs, std::mem_fn(&Term::input))};
  for (const auto &[key, values] : settings) {
    const auto *argument = llvm::find_if(
        call.op.arguments, [&](const sd::ArgumentInfo &each) { return each.name == key; });
    call.attributes.set(key, argument->kind == sd::ArgumentKind::Ints
                                 ? mlir::Attribute(builder.getDenseI64ArrayAttr(values))
                                 : builder.getI64IntegerAttr(values.front()));
  }
  return {addOp(file, call, dtype), dtype, std::move(shape)};
}

Term Emitter::binary(llvm::StringRef name, const Term &x, const Term &y,
                     std::optional<DType> dtype) {
  return op(name, {x, y}, dtype.value_or(x.dtype),
            sd::broadcastShapes(x.shape, y.shape).value_or(x.shape));
}

Term Emitter::convert(const Term &x, DType dtype) {
  if (x.dtype == dtype)
    return x;
  if (x.number && x.shape.empty() && isFloat(dtype))
    return scalar(*x.number, dtype);
  return op("cast", x, dtype, x.shape);
}

Term Emitter::constant(Array contents) {
  Input added = file.addConstant(std::move(contents));
  return {added.variable, added.dtype, added.shape.value_or(sd::Shape()), added.number};
}

Term Emitter::scalar(double number, DType dtype) {
  return constant(Array::fromDoubles(dtype, {}, {number}));
}

Term Emitter::evaluate(mlir::AffineExpr expr) {
  if (auto number = dyn_cast<mlir::AffineConstantExpr>(expr))
    return constant(Array::scalar(number.getValue()));
  if (auto found = evaluated.find(expr); found != evaluated.end())
    return found->second;
  auto operation = dyn_cast<mlir::AffineBinaryOpExpr>(expr);
  if (!operation) {
    auto found = symbols.find(expr);
    if (found == symbols.end())
      fail("it needs an extent that no placeholder has");
    auto [placeholder, axis] = found->second;
    Term size = op("size_at", placeholder, DType::Int64, {}, {{"axis", axis}});
    return evaluated[expr] = size;
  }
  Term x = evaluate(operation.getLHS()), y = evaluate(operation.getRHS());
  AffineExprKind kind = expr.getKind();
  if (kind == AffineExprKind::CeilDiv)
    x = binary("subtract", binary("add", x, y), scalar(1, DType::Int64));
  // ND4J truncates every quotient of integers.
  if (kind == AffineExprKind::CeilDiv || kind == AffineExprKind::FloorDiv)
    x = binary("subtract", x, binary("floormod", x, y));
  Term result = binary(kind == AffineExprKind::Add   ? "add"
                       : kind == AffineExprKind::Mul ? "multiply"
                       : kind == AffineExprKind::Mod ? "floormod"
                                                     : "divide",
                       x, y);
  return evaluated[expr] = result;
}

Term Emitter::extent(sd::Extent extent) { return evaluate(extent.expr(builder.getContext())); }

Term Emitter::extents(llvm::ArrayRef<sd::Extent> shape) {
  auto each = llvm::map_to_vector(shape, [&](sd::Extent entry) { return extent(entry); });
  return op("stack", each, DType::Int64, {std::ssize(shape)});
}

Term Emitter::positions(sd::Extent count) {
  if (count == 0)
    return constant(Array::zeros(DType::Int64, {0}));
  return op("range", {extent(0), extent(count), extent(1)}, DType::Int64, {count});
}

Term Emitter::withExtents(llvm::StringRef name, const Term &x, llvm::StringRef list,
                          llvm::ArrayRef<sd::Extent> given, llvm::ArrayRef<sd::Extent> shape) {
  if (isStatic(given))
    return op(name, x, x.dtype, sd::Shape(shape), {{list, sizesOf(given)}});
  return op(name, {x, extents(given)}, x.dtype, sd::Shape(shape));
}

Term Emitter::reshape(const Term &x, llvm::ArrayRef<sd::Extent> shape) {
  if (llvm::equal(x.shape, shape))
    return x;
  Shape sizes = sizesOf(shape);
  if (llvm::count(sizes, dynamic) == 1 && !llvm::is_contained(sizes, 0))
    return withExtents("reshape", x, "shape", sd::Shape(sizes.begin(), sizes.end()), shape);
  return withExtents("reshape", x, "shape", shape, shape);
}

Term Emitter::permute(const Term &x, llvm::ArrayRef<int64_t> order) {
  if (llvm::is_sorted(order))
    return x;
  sd::Shape shape(llvm::map_range(order, [&](int64_t axis) { return x.shape[axis]; }));
  return op("permute", x, x.dtype, shape, {{"order", order}});
}

Term Emitter::broadcast(const Term &x, llvm::ArrayRef<sd::Extent> shape) {
  Term ranked = x.shape.empty() ? reshape(x, sd::Shape(shape.size(), 1)) : x;
  sd::Shape repeats;
  for (auto [has, wanted] : llvm::zip(ranked.shape, shape))
    repeats.push_back(has == 1 ? wanted : 1);
  if (llvm::all_of(repeats, [](sd::Extent count) { return count == 1; }))
    return {ranked.variable, ranked.dtype, sd::Shape(shape), ranked.number};
  return withExtents("tile", ranked, "repeats", repeats, shape);
}

} // namespace sdfuse::samediff

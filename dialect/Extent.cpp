#include "dialect/Extent.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <map>

using namespace mlir;

namespace sdfuse::sd {
namespace {

/// Orders expressions by structure, so that the normal form is the same in every run.
std::strong_ordering compare(AffineExpr lhs, AffineExpr rhs) {
  if (lhs == rhs)
    return std::strong_ordering::equal;
  if (lhs.getKind() != rhs.getKind())
    return lhs.getKind() <=> rhs.getKind();
  if (auto symbol = dyn_cast<AffineSymbolExpr>(lhs))
    return symbol.getPosition() <=> cast<AffineSymbolExpr>(rhs).getPosition();
  if (auto dim = dyn_cast<AffineDimExpr>(lhs))
    return dim.getPosition() <=> cast<AffineDimExpr>(rhs).getPosition();
  if (auto constant = dyn_cast<AffineConstantExpr>(lhs))
    return constant.getValue() <=> cast<AffineConstantExpr>(rhs).getValue();
  auto left = cast<AffineBinaryOpExpr>(lhs), right = cast<AffineBinaryOpExpr>(rhs);
  std::strong_ordering order = compare(left.getLHS(), right.getLHS());
  return std::is_neq(order) ? order : compare(left.getRHS(), right.getRHS());
}

bool precedes(AffineExpr lhs, AffineExpr rhs) { return std::is_lt(compare(lhs, rhs)); }

/// A sorted product of symbols, dimensions and quotients.
using Monomial = SmallVector<AffineExpr, 2>;

struct MonomialOrder {
  bool operator()(const Monomial &lhs, const Monomial &rhs) const {
    return std::ranges::lexicographical_compare(lhs, rhs, precedes);
  }
};

/// The nonzero coefficient of each monomial. MLIR's own simplifier knows no products of symbols.
using Polynomial = std::map<Monomial, int64_t, MonomialOrder>;

// These saturate, so that an absurd shape is refused for its size instead of wrapping around.

int64_t multiply(int64_t lhs, int64_t rhs) {
  int64_t result = 0;
  return llvm::MulOverflow(lhs, rhs, result) ? std::numeric_limits<int64_t>::max() : result;
}

int64_t add(int64_t lhs, int64_t rhs) {
  int64_t result = 0;
  return llvm::AddOverflow(lhs, rhs, result) ? std::numeric_limits<int64_t>::max() : result;
}

void addTerm(Polynomial &sum, const Monomial &monomial, int64_t coefficient) {
  sum[monomial] = add(sum[monomial], coefficient);
  if (sum[monomial] == 0)
    sum.erase(monomial);
}

AffineExpr toExpr(const Polynomial &polynomial, MLIRContext *context) {
  AffineExpr sum = getAffineConstantExpr(0, context);
  for (const auto &[monomial, coefficient] : polynomial) {
    AffineExpr term = getAffineConstantExpr(1, context);
    for (AffineExpr factor : monomial)
      term = term * factor;
    sum = sum + term * coefficient;
  }
  return sum;
}

/// Moves the terms that a one-term divisor divides out of the quotient.
Polynomial floorDivide(const Polynomial &dividend, const Polynomial &divisor,
                       MLIRContext *context) {
  Polynomial quotient, remainder;
  for (const auto &[monomial, coefficient] : dividend) {
    if (divisor.size() != 1 || coefficient % divisor.begin()->second != 0 ||
        !std::ranges::includes(monomial, divisor.begin()->first, precedes)) {
      addTerm(remainder, monomial, coefficient);
      continue;
    }
    Monomial rest;
    std::ranges::set_difference(monomial, divisor.begin()->first, std::back_inserter(rest),
                                precedes);
    addTerm(quotient, rest, coefficient / divisor.begin()->second);
  }
  if (remainder.empty())
    return quotient;
  AffineExpr rest = remainder == divisor
                        ? getAffineConstantExpr(1, context)
                        : toExpr(remainder, context).floorDiv(toExpr(divisor, context));
  if (auto constant = dyn_cast<AffineConstantExpr>(rest))
    addTerm(quotient, {}, constant.getValue());
  else
    addTerm(quotient, {rest}, 1);
  return quotient;
}

Polynomial toPolynomial(AffineExpr expr) {
  Polynomial result;
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (auto constant = dyn_cast<AffineConstantExpr>(expr)) {
    addTerm(result, {}, constant.getValue());
  } else if (expr.getKind() == AffineExprKind::Add) {
    result = toPolynomial(binary.getLHS());
    for (const auto &[monomial, coefficient] : toPolynomial(binary.getRHS()))
      addTerm(result, monomial, coefficient);
  } else if (expr.getKind() == AffineExprKind::Mul) {
    Polynomial rhs = toPolynomial(binary.getRHS());
    for (const auto &[left, leftCoefficient] : toPolynomial(binary.getLHS())) {
      for (const auto &[right, rightCoefficient] : rhs) {
        Monomial merged;
        std::ranges::merge(left, right, std::back_inserter(merged), precedes);
        addTerm(result, merged, multiply(leftCoefficient, rightCoefficient));
      }
    }
  } else if (expr.getKind() == AffineExprKind::FloorDiv) {
    return floorDivide(toPolynomial(binary.getLHS()), toPolynomial(binary.getRHS()),
                       expr.getContext());
  } else {
    addTerm(result, {expr}, 1);
  }
  return result;
}

} // namespace

Extent::Extent(AffineExpr expr) {
  if (!isa<AffineSymbolExpr, AffineConstantExpr>(expr))
    expr = toExpr(toPolynomial(expr), expr.getContext());
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    number = constant.getValue();
  else
    symbolic = expr;
}

Extent Extent::symbol(unsigned position, MLIRContext *context) {
  return Extent(getAffineSymbolExpr(position, context));
}

AffineExpr Extent::expr(MLIRContext *context) const {
  return symbolic ? symbolic : getAffineConstantExpr(number, context);
}

Extent operator+(Extent lhs, Extent rhs) {
  if (lhs.isStatic())
    return rhs.isStatic() ? Extent(add(lhs.number, rhs.number)) : rhs + lhs;
  return Extent(lhs.symbolic + rhs.expr(lhs.symbolic.getContext()));
}

Extent operator*(Extent lhs, Extent rhs) {
  if (lhs.isStatic())
    return rhs.isStatic() ? Extent(multiply(lhs.number, rhs.number)) : rhs * lhs;
  return Extent(lhs.symbolic * rhs.expr(lhs.symbolic.getContext()));
}

Extent Extent::floorDiv(Extent divisor) const {
  if (isStatic() && divisor.isStatic())
    return llvm::divideFloorSigned(number, divisor.number);
  MLIRContext *context = (symbolic ? symbolic : divisor.symbolic).getContext();
  return Extent(expr(context).floorDiv(divisor.expr(context)));
}

bool mayBeEqual(ArrayRef<Extent> lhs, ArrayRef<Extent> rhs) {
  return std::ranges::equal(lhs, rhs, [](Extent a, Extent b) { return mayBeEqual(a, b); });
}

Extent product(ArrayRef<Extent> extents) {
  Extent result = 1;
  for (Extent extent : extents)
    result = result * extent;
  return result;
}

std::string toString(ArrayRef<Extent> shape) {
  return "[" + llvm::join(llvm::map_range(shape, [](Extent e) { return e.str(); }), ", ") + "]";
}

Shape shapeOf(Type tensorType) {
  auto type = cast<RankedTensorType>(tensorType);
  auto extents = dyn_cast_if_present<AffineMapAttr>(type.getEncoding());
  Shape shape;
  unsigned next = 0;
  for (int64_t size : type.getShape()) {
    if (ShapedType::isStatic(size))
      shape.push_back(size);
    else if (extents)
      shape.emplace_back(extents.getValue().getResult(next++));
    else
      shape.push_back(Extent::symbol(next++, type.getContext()));
  }
  return shape;
}

RankedTensorType tensorType(ArrayRef<Extent> shape, Type elementType) {
  MLIRContext *context = elementType.getContext();
  SmallVector<int64_t> sizes;
  SmallVector<AffineExpr> dynamic;
  for (Extent extent : shape) {
    sizes.push_back(extent.size());
    if (!extent.isStatic())
      dynamic.push_back(extent.expr(context));
  }
  Attribute encoding;
  if (!dynamic.empty())
    encoding = AffineMapAttr::get(mapWithSymbols(0, dynamic, context));
  return RankedTensorType::get(sizes, elementType, encoding);
}

AffineMap mapWithSymbols(unsigned numDims, ArrayRef<AffineExpr> results, MLIRContext *context) {
  int64_t maxDim = -1, maxSymbol = -1;
  getMaxDimAndSymbol<ArrayRef<AffineExpr>>({results}, maxDim, maxSymbol);
  return AffineMap::get(numDims, maxSymbol + 1, results, context);
}

std::optional<LinearForm> asLinearForm(AffineExpr expr, unsigned numDims) {
  LinearForm form;
  form.coefficients.resize(numDims);
  Polynomial offset;
  for (const auto &[monomial, coefficient] : toPolynomial(expr)) {
    if (llvm::all_of(monomial, [](AffineExpr factor) { return factor.isSymbolicOrConstant(); }))
      addTerm(offset, monomial, coefficient);
    else if (monomial.size() == 1 && isa<AffineDimExpr>(monomial[0]))
      form.coefficients[cast<AffineDimExpr>(monomial[0]).getPosition()] = coefficient;
    else
      return std::nullopt;
  }
  form.offset = Extent(toExpr(offset, expr.getContext()));
  return form;
}

} // namespace sdfuse::sd

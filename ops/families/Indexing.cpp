#include "ops/ElementArithmetic.h"
#include "ops/Tracer.h"
#include "ops/formulas/Addresses.h"
#include "ops/formulas/Formulas.h"

#define GET_OP_CLASSES
#include "ops/families/Indexing.h.inc"

using namespace mlir;

namespace sdfuse::sd {

static Shape asExtents(ArrayRef<int64_t> numbers) { return {numbers.begin(), numbers.end()}; }

/// Replaces `lists` with the values of the inputs after the first, if there are any.
static Checks &readLists(Checks &checks, ArrayRef<Input> inputs, ArrayRef<Shape *> lists) {
  checks.that(inputs.size() == 1 || inputs.size() == lists.size() + 1,
              "takes 1 or " + Twine(lists.size() + 1) + " inputs but got " + Twine(inputs.size()));
  for (auto [input, list] : llvm::zip(inputs.drop_front(), lists))
    checks.known(input, *list);
  return checks;
}

/// Whether `extent` is not negative. A dynamic one is assumed not to be.
static bool isNonNegative(Tracer &t, Extent extent) {
  if (!extent.isStatic())
    t.assumeNonNegative(extent);
  return extent.sizeOr(0) >= 0;
}

Results SliceOp::decompose(Tracer &t) {
  SmallVector<Input> inputs = t.allStoredOperands();
  const Input &x = inputs.front();
  Shape begin = asExtents(getBegin()), size = asExtents(getSize());
  Checks checks = t.expect();
  readLists(checks, inputs, {&begin, &size});
  if (!checks.onePerAxis("begin", begin.size(), x).onePerAxis("size", size.size(), x))
    return {};

  SmallVector<AffineExpr> position;
  Shape shape;
  for (auto [axis, extent, first, count] : llvm::enumerate(x.shape(), begin, size)) {
    if (!checks.within("begin", first.sizeOr(0), 0, largestExtent)
             .within("size", count.sizeOr(0), -1, largestExtent))
      return {};
    Extent length = count == -1 ? extent - first : count;
    if (!checks.that(isNonNegative(t, first) && isNonNegative(t, length) &&
                         isNonNegative(t, extent - first - length),
                     "begin " + first.str() + " and size " + count.str() + " do not fit in axis " +
                         Twine(axis) + " of x " + toString(x.shape())))
      return {};
    position.push_back(x.builder().getAffineDimExpr(axis) + first.expr(getContext()));
    shape.push_back(length);
  }
  return {load(x, position, shape)};
}

static Extent bounded(Extent number) {
  return number.isStatic() ? std::clamp(number.size(), -largestExtent, largestExtent) : number;
}

/// Whether `bound` is negative. A symbolic one is assumed to have the sign that it usually has.
static bool countsFromEnd(Tracer &t, Extent bound) {
  bool isNegative = usualValueOf(bound.expr(t.getBuilder().getContext())) < 0;
  t.assumeNonNegative(isNegative ? bound * -1 - 1 : bound);
  return isNegative;
}

/// Where a slice's `bound` falls on an axis of `extent`: counted from the end if it is negative,
/// and then clamped as in Python. A dynamic extent is assumed to need no clamping, unless the bound
/// is so far out that it must stand for an end of the axis.
static Extent resolveBound(Tracer &t, Extent bound, Extent extent, int64_t stride) {
  constexpr int64_t farOut = std::numeric_limits<int32_t>::max();
  Extent lowest = stride > 0 ? 0 : -1, highest = extent + lowest;
  bound = bounded(bound);
  bool isFromEnd = countsFromEnd(t, bound);
  Extent position = isFromEnd ? extent + bound : bound;
  Extent excess = isFromEnd ? lowest - position : position - highest;
  bool isClamped = excess.isStatic() ? excess.size() > 0 : std::abs(bound.sizeOr(0)) >= farOut;
  t.assumeNonNegative(isClamped ? excess : excess * -1);
  return !isClamped ? position : isFromEnd ? lowest : highest;
}

namespace {

/// The load that a strided slice amounts to, built one entry at a time.
class SliceBuilder {
public:
  SliceBuilder(Tracer &t, Tensor x) : t(t), x(x) {}

  int64_t nextAxis() const { return std::ssize(position); }
  void addNewAxis() { shape.push_back(1); }
  void addWholeAxes(int64_t count) {
    for (int64_t added = 0; added < count; ++added)
      addRange(std::nullopt, std::nullopt, 1);
  }

  void addRange(std::optional<Extent> begin, std::optional<Extent> end, int64_t stride) {
    Extent extent = x.extent(nextAxis());
    Extent first = begin ? resolveBound(t, *begin, extent, stride) : stride > 0 ? 0 : extent - 1;
    Extent stop = end ? resolveBound(t, *end, extent, stride) : stride > 0 ? extent : -1;
    Extent distance = stride > 0 ? stop - first : first - stop;
    position.push_back(x.builder().getAffineDimExpr(shape.size()) * stride + exprOf(first));
    shape.push_back(isNonNegative(t, distance) ? distance.ceilDiv(std::abs(stride)) : 0);
  }

  /// Whether the index is in range.
  bool addIndex(Extent index) {
    index = bounded(index);
    Extent extent = x.extent(nextAxis()), at = countsFromEnd(t, index) ? extent + index : index;
    position.push_back(exprOf(at));
    return isNonNegative(t, at) && isNonNegative(t, extent - 1 - at);
  }

  Tensor build() {
    addWholeAxes(x.rank() - nextAxis());
    return load(x, position, shape);
  }

private:
  AffineExpr exprOf(Extent extent) const { return extent.expr(x.builder().getContext()); }

  Tracer &t;
  Tensor x;
  SmallVector<AffineExpr> position;
  Shape shape;
};

} // namespace

Results StridedSliceOp::decompose(Tracer &t) {
  SmallVector<Input> inputs = t.allStoredOperands();
  const Input &x = inputs.front();
  Shape begin = asExtents(getBegin()), end = asExtents(getEnd()), strides = asExtents(getStrides());
  Checks checks = t.expect();
  readLists(checks, inputs, {&begin, &end, &strides});
  checks.that(end.size() == begin.size() && strides.size() == begin.size(),
              "begin, end and strides have " + Twine(begin.size()) + ", " + Twine(end.size()) +
                  " and " + Twine(strides.size()) + " entries, expected equal numbers");
  if (!checks.within("the number of entries", std::ssize(begin), 0, 63))
    return {};
  uint64_t entries = llvm::maskTrailingOnes<uint64_t>(begin.size());
  int64_t indexed = std::popcount(entries & ~(getEllipsisMask() | getNewAxisMask()));
  checks.that(std::popcount(entries & getEllipsisMask()) <= 1, "only one entry may be an ellipsis");
  if (!checks.rankAtLeast(x, indexed))
    return {};

  SliceBuilder slice(t, x);
  for (auto [entry, first, stop, stride] : llvm::enumerate(begin, end, strides)) {
    auto isIn = [&](int64_t mask) { return (mask >> entry & 1) != 0; };
    if (isIn(getEllipsisMask())) {
      slice.addWholeAxes(x.rank() - indexed);
    } else if (isIn(getNewAxisMask())) {
      slice.addNewAxis();
    } else if (int64_t axis = slice.nextAxis(); isIn(getShrinkAxisMask())) {
      checks.that(slice.addIndex(first), "index " + first.str() + " is out of range for axis " +
                                             Twine(axis) + " of x " + toString(x.shape()));
    } else if (checks.isStatic(stride, "a stride")
                   .that(stride != 0, "the stride of entry " + Twine(entry) + " is 0")) {
      slice.addRange(isIn(getBeginMask()) ? std::nullopt : std::optional(first),
                     isIn(getEndMask()) ? std::nullopt : std::optional(stop),
                     bounded(stride).size());
    }
    if (!checks)
      return {};
  }
  return {slice.build()};
}

/// Fails the call if one of `indices` is outside `axis` of `x`.
static Tensor checked(Tracer &t, Tensor indices, Tensor x, int64_t axis) {
  t.require(isWithin(indices, x.extent(axis)), "an index is out of range for axis " + Twine(axis));
  return indices;
}

Results GatherOp::decompose(Tracer &t) {
  auto [x, indices, axisInput] = t.storedOperands<3>();
  int64_t axis = getAxis();
  if (!t.expect().isInteger(indices).known(axisInput, axis).axis(x, axis))
    return {};
  return {addressSlices(x, axis, checked(t, indices, x, axis)).gatherFrom(x)};
}

Results GatherNdOp::decompose(Tracer &t) {
  auto [x, indices] = t.storedOperands<2>();
  if (!t.expect().indexTuples(indices, 1, x.rank()))
    return {};
  auto check = [&](Tensor column, int64_t axis) { return checked(t, column, x, axis); };
  return {addressTuples(x, indices, /*batchRank=*/0, check).gatherFrom(x)};
}

Results ScatterAddOp::decompose(Tracer &t) {
  auto [x, indices, updates] = t.operands<3>();
  Checks checks = t.expect();
  if (!checks.isNumeric(x).sameDType(updates, x).isInteger(indices).rankAtLeast(x, 1))
    return {};
  Addresses rows = addressSlices(x, 0, checked(t, indices, x, 0));
  if (!checks.shape(updates, rows.shape))
    return {};
  return {x + rows.addUpLike(x, updates)};
}

/// Whether each of `rows`, which are below `extent`, is the last with its value. Only sums can be
/// scattered, so the positions compete digit by digit, each digit as a weight so large that no
/// number of smaller ones adds up to it.
static Tensor isLastOfItsValue(Tensor rows, Extent extent) {
  constexpr int digitBits = 5, digits = 1 << digitBits, mostBits = 40;
  // e^(ratio - 1) exceeds 2^mostBits, and e^(ratio * digits / 2) is far from overflowing.
  constexpr double ratio = 30;
  AffineExpr row = rows.builder().getAffineDimExpr(1);
  Tensor positions = positionsAlong(rows, 0), isLast = asBool(rows.filled(1));
  int bits = rows.size().isStatic() ? std::bit_width<uint64_t>(rows.size().size()) : mostBits;
  for (int shift = (bits - 1) / digitBits * digitBits; shift >= 0; shift -= digitBits) {
    Tensor digit = map(Fn::shift_right, {positions, shift}) & (digits - 1);
    Tensor weight = exp(ratio * convert(digit - digits / 2, rows.builder().getF64Type()));
    Tensor totals = spread(select(isLast, weight, 0), row, extent, rows);
    isLast = isLast & (load(totals, row, rows.shape(), rows) < weight * std::exp(ratio - 1));
  }
  return isLast;
}

Results ScatterNdUpdateOp::decompose(Tracer &t) {
  auto [x, indices, updates] = t.operands<3>();
  Checks checks = t.expect();
  if (!checks.isNumeric(x).sameDType(updates, x).indexTuples(indices, 1, x.rank()))
    return {};
  int64_t depth = indices.extent(-1).size();
  Shape batch = dropAxes(indices.shape(), indices.rank() - 1);
  Shape slice = dropAxes(x.shape(), axisRange(0, depth));
  Shape expected = batch;
  expected.append(slice);
  if (!checks.shape(updates, expected))
    return {};

  Extent count = product(batch), width = product(slice),
         numRows = countAlong(x, axisRange(0, depth));
  Tensor list = reshape(convert(indices, x.builder().getI64Type()), {count, depth}), rows;
  for (int64_t axis : axisRange(0, depth)) {
    Tensor along = checked(t, removeAxes(sliceAlong(list, 1, axis, 1), 1), x, axis);
    rows = rows ? rows * along.scalarOf(x.extent(axis)) + along : along;
  }
  auto dim = [&](unsigned position) { return x.builder().getAffineDimExpr(position); };
  Tensor isLast = isLastOfItsValue(rows, numRows);
  Tensor winners =
      select(insertAxis(isLast, 1), reshape(assumeShape(updates, expected), {count, width}), 0);
  Tensor replaced = spread(winners, {dim(2), dim(1)}, {numRows, width}, insertAxis(rows, 1));
  Tensor isHit = spread(rows.filled(1), dim(1), numRows, rows) > 0;
  return {reshape(select(insertAxis(isHit, 1), replaced, reshape(x, {numRows, width})), x.shape())};
}

Results OneHotOp::decompose(Tracer &t) {
  auto [indices] = t.storedOperands<1>();
  int64_t axis = getAxis();
  Checks checks = t.expect();
  checks.isNumeric(indices).isSupported(getDtype()).within("depth", getDepth(), 0, largestExtent);
  if (!checks.newAxis(indices, axis))
    return {};
  Tensor model = convert(indices.scalar(0), getDtype());
  Tensor classes = indices.isFloat() ? select(equal(indices, indices), indices, -1) : indices;
  return {select(oneHotMask(classes, axis, getDepth()), model.scalar(getOn()), getOff())};
}

/// `paddings` holds the counts before and after each axis.
static Tensor padWithValue(Tensor x, ArrayRef<int64_t> paddings, Tensor value) {
  SmallVector<AffineExpr> position;
  Shape shape = x.shape();
  for (int64_t axis : x.axes()) {
    position.push_back(x.builder().getAffineDimExpr(axis) - paddings[2 * axis]);
    shape[axis] = shape[axis] + paddings[2 * axis] + paddings[2 * axis + 1];
  }
  Tensor padded = load(x, position, shape);
  for (int64_t axis : x.axes())
    if (shape[axis] != x.extent(axis))
      padded = select(isWithin(positionsAlong(padded, axis) - paddings[2 * axis], x.extent(axis)),
                      padded, value);
  return padded;
}

Results PadOp::decompose(Tracer &t) {
  enum Mode : uint8_t { Constant, Reflect, Symmetric };
  auto [x, paddingsInput, value] = t.storedOperands<3>();
  Axes paddings;
  Checks checks = t.expect();
  checks.within("mode", getMode(), Constant, Symmetric).isScalar(value);
  checks.shape(paddingsInput, paddingsInput.rank() == 1 ? Shape{2 * x.rank()} : Shape{x.rank(), 2});
  checks.known(paddingsInput, paddings);
  for (int64_t count : paddings)
    checks.within("a padding", count, 0);
  if (!checks)
    return {};
  if (getMode() == Constant)
    return {padWithValue(x, paddings, scalarLike(value, x))};

  int64_t edge = getMode() == Reflect ? 1 : 0;
  Tensor padded = x;
  for (auto [axis, extent] : llvm::zip(x.axes(), x.shape())) {
    int64_t before = paddings[2 * axis], after = paddings[2 * axis + 1];
    int64_t most = std::max(before, after);
    if (most == 0)
      continue;
    if (!checks.nonNegative(extent - edge - most,
                            "a padding of " + Twine(most) + " is more than axis " + Twine(axis) +
                                " of x " + toString(x.shape()) + " can reflect"))
      return {};
    padded = join({sliceAlong(padded, axis, before - 1 + edge, before, -1), padded,
                   sliceAlong(padded, axis, extent - 1 - edge, after, -1)},
                  axis);
  }
  return {padded};
}

} // namespace sdfuse::sd

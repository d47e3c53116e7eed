#include "ops/Checks.h"

#include <cmath>

using namespace mlir;

namespace sdfuse::sd {

static std::string describeShape(const Input &x) {
  return x.name + " has shape " + toString(x.shape());
}

std::string subjectOf(Operation *op) {
  auto foreignName = op->getAttrOfType<StringAttr>("op_type");
  return foreignName ? foreignName.str() + ": " : "";
}

void assumeNonNegative(ImplicitLocOpBuilder &builder, Extent extent) {
  MLIRContext *context = builder.getContext();
  if (extent.sizeOr(-1) < 0)
    AssumeNonNegativeOp::create(builder, mapWithSymbols(0, extent.expr(context), context));
}

Checks &Checks::that(bool condition, const Twine &message) {
  if (!failed && !condition) {
    failed = true;
    // Not `emitOpError`, which would print an op that may be half built.
    emitError(op->getLoc()) << "'" << op->getName() << "' op " << subjectOf(op) << message;
  }
  return *this;
}

Checks &Checks::within(const Twine &name, int64_t value, int64_t least, int64_t most) {
  return that(value >= least && value <= most,
              name + " is " + Twine(value) + ", expected " + Twine(least) + " to " + Twine(most));
}

Checks &Checks::nonNegative(Extent extent, const Twine &message) {
  if (that(extent.sizeOr(0) >= 0, message))
    assumeNonNegative(*builder, extent);
  return *this;
}

Checks &Checks::isSupported(Type dtype) {
  return that(TensorType::isValidElementType(dtype) && isSupportedTensor(tensorType({}, dtype)),
              "dtype is not supported");
}

Checks &Checks::dtypeIs(const Input &x, bool (*accepts)(Type), StringRef expected) {
  if (!applies(x) || accepts(x.storedType))
    return *this;
  return that(false, x.name + " is " + dtypeName(x.storedType) + ", expected " + expected);
}

Checks &Checks::isBool(const Input &x) {
  return dtypeIs(x, [](Type type) { return type.isInteger(1); }, "bool");
}

Checks &Checks::isFloat(const Input &x) {
  return dtypeIs(x, [](Type type) { return isa<FloatType>(type); }, "a float");
}

Checks &Checks::isInteger(const Input &x) {
  return dtypeIs(x, [](Type type) { return type.isInteger() && !type.isInteger(1); }, "an integer");
}

Checks &Checks::isNumeric(const Input &x) {
  return dtypeIs(x, [](Type type) { return !type.isInteger(1); }, "a number");
}

Checks &Checks::sameDType(const Input &x, const Input &model) {
  if (!applies(x) || x.storedType == model.storedType)
    return *this;
  return that(false, x.name + " is " + dtypeName(x.storedType) + " but " + model.name + " is " +
                         dtypeName(model.storedType));
}

Checks &Checks::rank(const Input &x, int64_t rank) {
  if (!applies(x) || x.rank() == rank)
    return *this;
  return that(false, describeShape(x) + ", expected rank " + Twine(rank));
}

Checks &Checks::rankAtLeast(const Input &x, int64_t rank) {
  if (!applies(x) || x.rank() >= rank)
    return *this;
  return that(false, describeShape(x) + ", expected rank " + Twine(rank) + " or more");
}

Checks &Checks::isScalar(const Input &x) {
  if (!applies(x) || mayBeEqual(x.shape(), Shape(x.rank(), 1)))
    return *this;
  return that(false, describeShape(x) + ", expected a scalar");
}

Checks &Checks::shape(const Input &x, ArrayRef<Extent> shape) {
  if (!applies(x) || mayBeEqual(x.shape(), shape))
    return *this;
  return that(false, describeShape(x) + ", expected " + toString(shape));
}

Checks &Checks::sameShape(const Input &x, const Input &model) {
  if (!applies(x) || mayBeEqual(x.shape(), model.shape()))
    return *this;
  return that(false, describeShape(x) + " but " + describeShape(model));
}

Checks &Checks::sameExtent(const Input &x, int64_t axis, const Input &other, int64_t otherAxis) {
  if (!applies(x) || !other || mayBeEqual(x.extent(axis), other.extent(otherAxis)))
    return *this;
  auto describe = [](const Input &input, int64_t axis) {
    return input.name + " " + toString(input.shape()) + " has " + input.extent(axis).str() +
           " along axis " + std::to_string(axis < 0 ? axis + input.rank() : axis);
  };
  return that(false, describe(x, axis) + " but " + describe(other, otherAxis));
}

Checks &Checks::broadcastable(const Input &x, const Input &other) {
  if (!applies(x) || !other || broadcastShapes(x.shape(), other.shape()))
    return *this;
  return that(false, describeShape(x) + " and " + describeShape(other) +
                         ", which do not broadcast together");
}

Checks &Checks::broadcastsTo(const Input &x, ArrayRef<Extent> shape) {
  if (!applies(x))
    return *this;
  if (std::optional<Shape> both = broadcastShapes(shape, x.shape());
      both && mayBeEqual(*both, shape))
    return *this;
  return that(false, describeShape(x) + ", which does not broadcast to " + toString(shape));
}

Checks &Checks::axisBelow(int64_t limit, const Input &x, int64_t &axis) {
  if (axis < -limit || axis >= limit)
    return that(false, "axis " + Twine(axis) + " is out of range: " + describeShape(x));
  if (axis < 0)
    axis += limit;
  return *this;
}

Checks &Checks::axis(const Input &x, int64_t &axis) {
  return applies(x) ? axisBelow(x.rank(), x, axis) : *this;
}

Checks &Checks::newAxis(const Input &x, int64_t &axis) {
  return applies(x) ? axisBelow(x.rank() + 1, x, axis) : *this;
}

Checks &Checks::onePerAxis(StringRef name, size_t entries, const Input &x) {
  return that(std::cmp_equal(entries, x.rank()),
              name + " has " + Twine(entries) + " entries but " + describeShape(x));
}

Checks &Checks::axes(const Input &x, Axes &axes) {
  for (int64_t &each : axes)
    axis(x, each);
  // No more of them than the rank can pass, so a long list takes no quadratic time.
  for (int64_t each : axes)
    if (applies(x))
      that(llvm::count(axes, each) == 1, "axis " + Twine(each) + " is named twice");
  return *this;
}

SmallVector<Element, 4> Checks::elementsOf(const Input &x) {
  std::optional<Known> found = knownValues->find(x.value());
  if (!that(found.has_value(),
            x.name + " decides a shape, so it must follow from constants and shapes"))
    return {};
  for (Extent assumption : found->assumptions)
    assumeNonNegative(*builder, assumption);
  return std::move(found->elements);
}

Checks &Checks::isStatic(Extent extent, const Twine &what) {
  if (!failed && !extent.isStatic())
    knownValues->needStaticExtents();
  return that(extent.isStatic(), what + " must not depend on a dynamic extent");
}

Checks &Checks::known(const Input &x, Shape &values) {
  if (!applies(x))
    return *this;
  values.clear();
  for (const Element &element : elementsOf(x)) {
    const double *number = std::get_if<double>(&element);
    constexpr double largestExact = 0x1p53;
    if (number && (*number != std::trunc(*number) || std::abs(*number) > largestExact))
      return that(false, x.name + " holds " + std::to_string(*number) + ", expected whole numbers");
    values.push_back(number ? static_cast<int64_t>(*number) : std::get<Extent>(element));
  }
  return *this;
}

Checks &Checks::known(const Input &x, Axes &values) {
  if (!applies(x))
    return *this;
  Shape extents;
  known(x, extents);
  values.clear();
  for (Extent extent : extents)
    if (isStatic(extent, x.name))
      values.push_back(extent.size());
  return *this;
}

Checks &Checks::known(const Input &x, SmallVectorImpl<double> &values) {
  if (!applies(x))
    return *this;
  values.clear();
  for (const Element &element : elementsOf(x)) {
    if (const double *number = std::get_if<double>(&element))
      values.push_back(*number);
    else if (Extent whole = std::get<Extent>(element); isStatic(whole, x.name))
      values.push_back(static_cast<double>(whole.size()));
  }
  return *this;
}

Checks &Checks::known(const Input &x, int64_t &value) {
  Axes values = {value};
  if (isScalar(x).known(x, values).that(values.size() == 1, x.name + " must be a scalar"))
    value = values.front();
  return *this;
}

Checks &Checks::knownShape(const Input &x, Shape &shape) {
  known(x, shape).within("the length of " + x.name, std::ssize(shape), 0, mostResults);
  for (Extent extent : shape)
    if (within("an entry of " + x.name, extent.sizeOr(0), 0, largestExtent))
      assumeNonNegative(*builder, extent);
  return *this;
}

Checks &Checks::indexTuples(const Input &indices, int64_t shortest, int64_t longest) {
  if (!isInteger(indices).rankAtLeast(indices, 1).applies(indices))
    return *this;
  std::string what = "the last extent of " + indices.name;
  return isStatic(indices.extent(-1), what)
      .within(what, indices.extent(-1).size(), shortest, longest);
}

} // namespace sdfuse::sd

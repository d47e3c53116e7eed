#include "ops/onnx/Node.h"

#include "ops/formulas/Addresses.h"
#include "ops/onnx/Support.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace sdfuse::sd::onnx {

Results Node::define() {
  SmallVector<std::string> missing = findMissing(mapping.opType, opset, attributes);
  need(missing.empty(), "sdfuse lacks " + llvm::join(missing, ", "));
  need(expect().within("the number of outputs", numOutputs, 1, mostResults));
  Results results = mapping.define(*this);
  for (NamedAttribute attribute : attributes)
    need(read.contains(attribute.getName()) ||
             findDeclaration(mapping, attribute.getName())->isInert,
         "sdfuse lacks the attribute " + attribute.getName().strref() + " in this form of the op");
  need(std::ssize(results) >= numOutputs,
       "has " + Twine(numOutputs) + " outputs, expected at most " + Twine(results.size()));
  results.truncate(numOutputs);
  return results;
}

SmallVector<Input> Node::placed(SmallVector<Input> operands) const {
  SmallVector<StringRef> names;
  llvm::SplitString(mapping.inputs, names);
  if (!names.empty() && names.back().ends_with("...")) {
    need(!operands.empty() && absent.empty(), "an input is missing");
    return operands;
  }
  size_t count = operands.size() + absent.size();
  need(count <= names.size(),
       "takes at most " + Twine(names.size()) + " inputs but got " + Twine(count));
  for (int64_t position : absent) {
    need(expect().within("an absent input", position, 0, std::ssize(operands)));
    operands.insert(operands.begin() + position, Input());
  }
  operands.resize(names.size());
  for (auto [input, name] : llvm::zip_equal(operands, names)) {
    bool isOptional = name.consume_back("?");
    need(input || isOptional, "needs the input " + name);
    input.name = name;
  }
  return operands;
}

int64_t Node::integer(StringRef name, std::optional<int64_t> fallback) {
  auto value = attribute<IntegerAttr>(name);
  need(value || fallback, "needs the attribute " + name);
  return value ? value.getValue().trySExtValue().value_or(INT64_MAX) : *fallback;
}

bool Node::flag(StringRef name, bool fallback) {
  int64_t value = integer(name, fallback ? 1 : 0);
  need(expect().within(name, value, 0, 1));
  return value == 1;
}

double Node::real(StringRef name, double fallback) {
  auto value = attribute<FloatAttr>(name);
  // ONNX's defaults are float32 too.
  return value ? value.getValueAsDouble() : static_cast<float>(fallback);
}

Axes Node::integers(StringRef name, ArrayRef<int64_t> fallback) {
  auto value = attribute<DenseI64ArrayAttr>(name);
  return Axes(value ? value.asArrayRef() : fallback);
}

StringRef Node::choice(StringRef name) {
  auto value = attribute<StringAttr>(name);
  return value ? value.getValue() : findDeclaration(mapping, name)->choices.front();
}

Type Node::dtype(StringRef name, Type fallback) {
  // 0 is UNDEFINED.
  Type type = elementTypeOf(integer(name, 0), builder().getContext());
  need(type || fallback, "needs the attribute " + name);
  return type ? type : fallback;
}

void Node::need(const Checks &checks) const {
  if (!checks)
    throw Refused();
}

void Node::need(bool condition, const Twine &message) const {
  need(expect().that(condition, message));
}

void Node::needNonNegative(Extent extent, const Twine &message) {
  need(expect().nonNegative(extent, message));
}

int64_t Node::axisOf(const Input &x, int64_t axis) const {
  need(expect().axis(x, axis));
  return axis;
}

Extent Node::share(Extent extent, Extent parts, const Twine &what) {
  std::string message =
      (what + " is " + extent.str() + ", which does not divide into " + parts.str() + " parts")
          .str();
  need(parts.sizeOr(1) > 0, message);
  t.assumeNonNegative(parts - 1);
  Extent each = extent.floorDiv(parts);
  needNonNegative(each * parts - extent, message);
  return each;
}

Shape Node::extentsIn(const Input &x, Shape fallback) const {
  need(expect().known(x, fallback));
  return fallback;
}

Axes Node::numbersIn(const Input &x, Axes fallback) const {
  need(expect().known(x, fallback));
  return fallback;
}

Shape Node::shapeIn(const Input &x) {
  Shape shape;
  need(expect().knownShape(x, shape));
  return shape;
}

Axes Node::numbersIn(const Input &x, StringRef attribute) {
  return x ? numbersIn(x) : integers(attribute);
}

Tensor Node::call(StringRef name, ArrayRef<Tensor> operands, ArrayRef<NamedAttribute> arguments) {
  SmallVector<Value> values;
  for (Tensor operand : operands)
    if (operand)
      values.push_back(operand.value());
  Results results = t.call(name, values, arguments);
  if (results.empty())
    throw Refused();
  return results.front();
}

Tensor Node::constant(double number, Type dtype) const {
  Attribute value = scalarAttr(dtype, number);
  return {builder(),
          ConstantOp::create(builder(), DenseElementsAttr::get(tensorType({}, dtype), value))};
}

Tensor Node::index(Extent extent) const {
  return constant(0, builder().getI64Type()).scalarOf(extent);
}

Tensor Node::list(ArrayRef<Extent> extents) const {
  auto parts =
      llvm::map_to_vector(extents, [&](Extent extent) { return insertAxis(index(extent), 0); });
  return parts.empty() ? broadcastTo(index(0), Extent(0)) : sd::join(parts, 0);
}

Tensor Node::iota(Extent count) const {
  return {builder(), IotaOp::create(builder(), tensorType(count, builder().getI64Type()))};
}

Definition as(StringRef name) {
  return [name](Node &n) -> Results {
    SmallVector<Input> inputs = n.allStoredInputs();
    return {n.call(name, SmallVector<Tensor>(inputs.begin(), inputs.end()))};
  };
}

Definition ofFloat(std::function<Tensor(Node &, Tensor)> formula) {
  return [formula = std::move(formula)](Node &n) -> Results {
    auto [x] = n.inputs<1>();
    n.need(n.expect().isFloat(x));
    return {formula(n, x)};
  };
}

Tensor take(Tensor x, int64_t axis, Tensor indices) {
  return addressSlices(x, axis, indices).gatherFrom(x);
}

SmallVector<AffineExpr> positionWithIndex(Tensor x, int64_t axis) {
  SmallVector<AffineExpr> position(x.builder().getMultiDimIdentityMap(x.rank()).getResults());
  position[axis] = x.builder().getAffineDimExpr(x.rank());
  return position;
}

Tensor splitAxis(Tensor x, int64_t axis, ArrayRef<Extent> parts) {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), parts.begin(), parts.end());
  return reshape(x, shape);
}

Tensor mergeAxes(Tensor x, int64_t first, int64_t count) {
  Axes merged = axisRange(first, first + count);
  Shape shape = dropAxes(x.shape(), merged);
  shape.insert(shape.begin() + first, countAlong(x, merged));
  return reshape(x, shape);
}

Tensor asPreciseFloat(Tensor x) { return x.isFloat() ? x : convert(x, x.builder().getF64Type()); }

Tensor preciseLogSoftmax(Tensor x, int64_t axis) {
  Tensor shifted = belowMaximum(x, axis), weights = exp(shifted), isLargest = equal(shifted, 0);
  Tensor others = sum(select(isLargest, 0, weights), axis, KeepDims::Yes);
  Tensor ties = sum(select(isLargest, weights, 0), axis, KeepDims::Yes) - 1;
  return shifted - map(Fn::log1p, {others + ties});
}

Tensor broadcastInput(Node &n, const Input &x, ArrayRef<Extent> shape) {
  n.need(n.expect().broadcastsTo(x, shape));
  return broadcastTo(x, shape);
}

} // namespace sdfuse::sd::onnx

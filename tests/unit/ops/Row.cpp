#include "Row.h"

#include <algorithm>
#include <cmath>

namespace sdfuse::test {

Input Input::as(DType fixedType) const {
  Input copy = *this;
  copy.dtype = fixedType;
  return copy;
}

Input real(Dims dims, double low, double high) {
  return {Input::Kind::Real, std::move(dims), low, high};
}

Input positive(Dims dims) { return real(std::move(dims), 0.5, 2); }

Input whole(Dims dims, double low, double high) {
  return {Input::Kind::Whole, std::move(dims), low, high};
}

Input indices(Dims dims, Dim extent) {
  return {
      .kind = Input::Kind::Whole, .dims = std::move(dims), .within = extent, .dtype = DType::Int32};
}

Input constant(Dims dims, Doubles values) {
  return {.kind = Input::Kind::Constant,
          .dims = std::move(dims),
          .constant = std::move(values),
          .dtype = DType::Int64};
}

Input list(const Doubles &values) { return constant({std::ssize(values)}, values); }

template <typename T>
static T entryOr(const std::vector<T> &entries, size_t index, T fallback) {
  return index < entries.size() ? entries[index] : fallback;
}

int64_t Call::iarg(size_t index, int64_t fallback) const {
  return entryOr(arguments.iargs, index, fallback);
}

double Call::targ(size_t index, double fallback) const {
  return entryOr(arguments.targs, index, fallback);
}

bool Call::barg(size_t index, bool fallback) const {
  return entryOr(arguments.bargs, index, fallback);
}

Axes Call::listAt(size_t input, size_t first) const {
  if (has(input))
    return inputs[input].integers();
  return {arguments.iargs.begin() + std::min(first, arguments.iargs.size()), arguments.iargs.end()};
}

double Call::scalarAt(size_t input, size_t index, double fallback) const {
  return has(input) ? inputs[input].data[0] : targ(index, fallback);
}

bool isTaken(Takes takes, DType dtype) {
  return isFloat(dtype) || takes == Takes::Anything ||
         (takes == Takes::Numbers && dtype != DType::Bool);
}

double asStored(double exact, DType dtype) {
  if (dtype == DType::Bool)
    return exact != 0 ? 1 : 0;
  if (dtype == DType::UInt8)
    return static_cast<uint8_t>(static_cast<int64_t>(exact));
  return isFloat(dtype) ? exact : std::trunc(exact);
}

DType sameType(DType input, const Arguments &) { return input; }

DType floatType(DType input, const Arguments &) { return isFloat(input) ? input : DType::Float32; }

ResultType fixedType(DType dtype) {
  return [dtype](DType, const Arguments &arguments) { return entryOr(arguments.dargs, 0, dtype); };
}

const Table &opTable() {
  static const Table table = [] {
    Table rows;
    for (auto add :
         {addElementwiseRows, addReductionRows, addShapeRows, addIndexingRows, addLayerRows,
          addNormalizationRows, addConvolutionRows, addLossRows, addUpdaterRows})
      add(rows);
    return rows;
  }();
  return table;
}

} // namespace sdfuse::test

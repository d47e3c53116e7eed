#include "ops/formulas/Addresses.h"

using namespace mlir;

namespace sdfuse::sd {

Addresses addressSlices(Tensor x, int64_t axis, Tensor indices) {
  Builder &b = x.builder();
  Addresses at{x.shape()};
  Shape inserted = indices.shape();
  at.shape.insert(at.shape.erase(at.shape.begin() + axis), inserted.begin(), inserted.end());
  Axes indexAxes = axisRange(axis, axis + indices.rank());
  at.indices = {placeAxes(convert(indices, b.getI64Type()), indexAxes, at.shape)};
  for (int64_t other : otherAxes(std::ssize(at.shape), indexAxes))
    at.position.push_back(b.getAffineDimExpr(other));
  at.position.insert(at.position.begin() + axis, b.getAffineDimExpr(at.shape.size()));
  return at;
}

Addresses addressTuples(Tensor x, Tensor tuples, int64_t batchRank, IndexCheck check) {
  int64_t last = tuples.rank() - 1, length = tuples.extent(last).size();
  Shape whole = x.shape(), listed = tuples.shape();
  llvm::copy(ArrayRef(whole).take_front(batchRank), listed.begin());
  tuples = assumeShape(tuples, listed);

  Addresses at{dropAxes(listed, last)};
  llvm::append_range(at.shape, ArrayRef(whole).drop_front(batchRank + length));
  int64_t rank = std::ssize(at.shape);
  auto follow = [&](int64_t begin, int64_t end) {
    for (int64_t dimension : llvm::seq(begin, end))
      at.position.push_back(x.builder().getAffineDimExpr(dimension));
  };
  follow(0, batchRank);
  follow(rank, rank + length);
  follow(last, rank);
  for (int64_t entry : llvm::seq(length)) {
    Tensor column = removeAxes(sliceAlong(tuples, last, entry, 1), last);
    at.indices.push_back(placeAxes(check(column, batchRank + entry), column.axes(), at.shape));
  }
  return at;
}

} // namespace sdfuse::sd

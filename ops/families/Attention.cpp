#include "ops/Tracer.h"
#include "ops/formulas/Formulas.h"

#define GET_OP_CLASSES
#include "ops/families/Attention.h.inc"

using namespace mlir;

namespace sdfuse::sd {

/// What does not depend on whether the operands are projected first.
static Checks &canAttend(Checks &checks, const Input &queries, const Input &keys,
                         const Input &values, const Input &mask) {
  if (!checks.isFloat(queries))
    return checks;
  for (const Input &operand : {keys, values}) {
    checks.sameDType(operand, queries).rank(operand, queries.rank());
    for (int64_t axis : axisRange(0, queries.rank() - 2))
      checks.sameExtent(operand, axis, queries, axis);
  }
  checks.sameExtent(values, -1, keys, -1).rank(mask, 2);
  return checks.sameExtent(mask, 0, keys, 0).sameExtent(mask, 1, keys, -1);
}

/// The attended values and the weights. The keys' axis is last while the softmax runs along it.
static Results attend(Tensor queries, Tensor keys, Tensor values, Tensor mask, bool scaled) {
  int64_t rank = queries.rank(), row = rank - 2, column = rank - 1, summed = rank;
  auto loops = [&](int64_t first, int64_t second) {
    Axes all = axisRange(0, row);
    all.append({first, second});
    return all;
  };
  Tensor scores = contract(queries, loops(summed, row), keys, loops(summed, column), rank);
  if (scaled)
    scores = scores * (1 / sqrt(scores.scalarOf(keys.extent(row))));
  if (mask) {
    mask = assumeShape(convert(mask, scores.dtype()), {scores.extent(0), scores.extent(column)});
    scores = scores + placeAxes((mask - 1) * 1e9, {0, column}, scores.shape());
  }
  Tensor weights = softmax(scores, column);
  return {contract(values, loops(row, summed), weights, loops(column, summed), rank),
          permute(weights, loops(column, row))};
}

Results DotProductAttentionOp::decompose(Tracer &t) {
  auto [queries, keys, values, mask] = t.operands<4>();
  Checks checks = t.expect();
  checks.that(queries.rank() == 3 || queries.rank() == 4,
              "queries has shape " + toString(queries.shape()) + ", expected rank 3 or 4");
  if (!canAttend(checks, queries, keys, values, mask).sameExtent(keys, -2, queries, -2))
    return {};
  Results results = attend(queries, keys, values, mask, getScaled());
  results.truncate(getWithWeights() ? 2 : 1);
  return results;
}

Results MultiHeadDotProductAttentionOp::decompose(Tracer &t) {
  auto [queries, keys, values, wq, wk, wv, wo, mask] = t.operands<8>();
  Checks checks = t.expect();
  canAttend(checks.rank(queries, 3), queries, keys, values, mask);
  for (const auto &[w, x] : {std::tie(wq, queries), std::tie(wk, keys), std::tie(wv, values)})
    checks.sameDType(w, queries).rank(w, 3).sameExtent(w, 2, x, 1).sameExtent(w, 0, wq, 0);
  checks.sameExtent(wk, 1, wq, 1).sameDType(wo, queries).rank(wo, 2);
  if (!checks || !checks.shape(wo, {wv.extent(0) * wv.extent(1), wo.extent(1)}))
    return {};

  auto project = [](Tensor w, Tensor x) { return contract(w, {1, 2, 4}, x, {0, 4, 3}, 4); };
  Results results =
      attend(project(wq, queries), project(wk, keys), project(wv, values), mask, getScaled());
  Tensor byHead = reshape(wo, {wv.extent(0), wv.extent(1), wo.extent(1)});
  results[0] = contract(byHead, {3, 4, 1}, results[0], {0, 3, 4, 2}, 3);
  results.truncate(getWithWeights() ? 2 : 1);
  return results;
}

} // namespace sdfuse::sd

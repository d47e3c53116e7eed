// Scaled dot-product attention, and the rotation that gives it positions.

#include "ops/onnx/Node.h"

using namespace mlir;

namespace sdfuse::sd::onnx {
namespace {

/// Exchanges `[batch, time, heads, features]` and `[batch, heads, time, features]`.
Tensor swapTimeAndHeads(Tensor x) { return permute(x, {0, 2, 1, 3}); }

/// `x` as `[batch, heads, time, features]`, from that or from `[batch, time, heads * features]`.
Input byHead(Node &n, const Input &x, StringRef headsAttribute) {
  n.need(x.rank() == 3 || x.rank() == 4,
         x.name + " has shape " + toString(x.shape()) + ", expected rank 3 or 4");
  if (x.rank() == 4) {
    int64_t heads = n.integer(headsAttribute, 0);
    n.need(heads == 0 || mayBeEqual(heads, x.extent(1)),
           headsAttribute + " does not match " + x.name);
    return x;
  }
  int64_t heads = n.integer(headsAttribute);
  Extent features = n.share(x.extent(2), heads, "the last extent of " + x.name);
  return x.with(swapTimeAndHeads(splitAxis(x, 2, {heads, features})));
}

/// Undoes `byHead`.
Tensor inLayoutOf(Tensor model, Tensor x) {
  return model.rank() == 4 ? x : mergeAxes(swapTimeAndHeads(x), 2, 2);
}

Tensor afterPast(Node &n, const Input &past, const Input &x) {
  if (!past)
    return x;
  Checks checks = n.expect();
  checks.sameDType(past, x).rank(past, 4);
  for (int64_t axis : {0, 1, 3})
    checks.sameExtent(past, axis, x, axis);
  n.need(checks);
  return join({past, x}, 2);
}

/// What to add to `scores`: minus infinity hides a key. Null if there is nothing to add.
Tensor attentionBias(Node &n, Tensor scores, const Input &mask, const Input &lengths, Extent past) {
  Tensor key = positionsAlong(scores, 3), query = positionsAlong(scores, 2) + n.index(past), bias;
  auto keepOnly = [&](Tensor isVisible) {
    bias = select(isVisible, bias ? bias : scores.scalar(0), -HUGE_VAL);
  };
  if (mask) {
    n.need(n.expect().rankAtLeast(mask, 1));
    // A mask that is short of keys hides the others.
    Extent known = mask.extent(-1), keys = scores.extent(3);
    n.needNonNegative(keys - known, "attn_mask has more keys than K");
    Input padded = mask.with(sliceAlong(mask, mask.rank() - 1, 0, keys));
    Tensor full = broadcastInput(n, padded, scores.shape());
    if (mask.dtype().isInteger(1))
      keepOnly(full);
    else
      bias = convert(full, scores.dtype());
    if (known != keys)
      keepOnly(key < n.index(known));
  }
  if (lengths) {
    n.need(n.expect().isInteger(lengths).shape(lengths, scores.extent(0)));
    Tensor length = alongAxis(lengths, 0, broadcastTo(key, scores.shape()));
    keepOnly(key < length);
    query = query + length - n.index(scores.extent(2));
  }
  if (n.flag("is_causal"))
    keepOnly(key <= query);
  if (int64_t left = n.integer("left_window_size", -1); left >= 0)
    keepOnly(query - key <= left);
  if (int64_t right = n.integer("right_window_size", -1); right >= 0)
    keepOnly(key - query <= right);
  return bias;
}

/// A query that sees no key has weights of zero.
Tensor visibleSoftmax(Tensor scores) {
  Tensor largest = stopGradient(reduce(Combiner::max, scores, 3, KeepDims::Yes));
  Tensor weights = exp(scores - select(equal(largest, -HUGE_VAL), 0, largest));
  Tensor total = sum(weights, 3, KeepDims::Yes);
  return weights * (1 / select(equal(total, 0), 1, total));
}

Results attention(Node &n) {
  auto [queryInput, keyInput, valueInput, mask, pastKeys, pastValues, lengths] = n.inputs<7>();
  Input queries = byHead(n, queryInput, "q_num_heads"),
        newKeys = byHead(n, keyInput, "kv_num_heads");
  Input newValues = byHead(n, valueInput, "kv_num_heads");
  Checks checks = n.expect();
  checks.isFloat(queries).sameDType(newKeys, queries).isFloat(newValues);
  checks.that(newValues.storedType == queries.storedType,
              "sdfuse lacks a V of another data type than Q");
  checks.sameExtent(newKeys, 0, queries, 0).sameExtent(newKeys, 3, queries, 3);
  for (int64_t axis : {0, 1, 2})
    checks.sameExtent(newValues, axis, newKeys, axis);
  checks.that(!pastKeys == !pastValues, "past_key and past_value come together");
  n.need(checks.that(!pastKeys || !lengths, "has both past_key and nonpad_kv_seqlen"));
  Tensor keys = afterPast(n, pastKeys, newKeys), values = afterPast(n, pastValues, newValues);
  n.need(checks.sameExtent(pastValues, 2, pastKeys, 2));

  // The loops are the batch, the keys' head, the query's head within that, and three more.
  Shape heads = {keys.extent(1),
                 n.share(queries.extent(1), keys.extent(1), "the number of query heads")};
  Tensor scale = n.has("scale") ? queries.scalar(n.real("scale", 1))
                                : 1 / sqrt(queries.scalarOf(queries.extent(3)));
  Tensor products = contract(splitAxis(queries, 1, heads), {0, 1, 2, 3, 5}, keys, {0, 1, 4, 5}, 5);
  Results stages = {mergeAxes(products * scale, 1, 2)};
  double cap = n.real("softcap", 0);
  stages.push_back(cap > 0 ? cap * map(Fn::tanh, {stages.back() / cap}) : stages.back());
  Tensor bias = attentionBias(n, stages.back(), mask, lengths, pastKeys ? pastKeys.extent(2) : 0);
  stages.push_back(bias ? stages.back() + bias : stages.back());
  Type precision = n.dtype("softmax_precision", queries.dtype());
  Tensor scores = precision.isF64() ? convert(stages.back(), precision) : stages.back();
  stages.push_back(convert(visibleSoftmax(scores), queries.dtype()));

  Tensor y = contract(splitAxis(stages.back(), 1, heads), {0, 1, 2, 3, 5}, values, {0, 1, 5, 4}, 5);
  int64_t stage = n.integer("qk_matmul_output_mode", 0);
  n.need(checks.within("qk_matmul_output_mode", stage, 0, 3));
  return {inLayoutOf(queryInput, mergeAxes(y, 1, 2)), keys, values, stages[stage]};
}

Results rotaryEmbedding(Node &n) {
  auto [input, cosines, sines, positions] = n.inputs<4>();
  Input x = byHead(n, input, "num_heads");
  Checks checks = n.expect();
  checks.isFloat(x).sameDType(cosines, x).sameDType(sines, x).rank(positions, 2);
  int64_t given = n.integer("rotary_embedding_dim", 0);
  n.need(checks.within("rotary_embedding_dim", given, 0));
  Extent width = given > 0 ? given : x.extent(3), half = n.share(width, 2, "the rotated width");
  n.needNonNegative(x.extent(3) - width, "rotary_embedding_dim is more than a head has");

  auto perPair = [&](Input table) {
    if (positions)
      table = table.with(n.call("gather", {table, positions}));
    n.need(n.expect().rank(table, 3));
    return insertAxis(broadcastInput(n, table, {x.extent(0), x.extent(2), half}), 1);
  };
  Tensor cos = perPair(cosines), sin = perPair(sines);
  bool interleaves = n.flag("interleaved");
  Tensor first = sliceAlong(x, 3, 0, half, interleaves ? 2 : 1);
  Tensor second = sliceAlong(x, 3, interleaves ? 1 : half, half, interleaves ? 2 : 1);
  int64_t axis = interleaves ? 4 : 3;
  Tensor pairs = join(
      {insertAxis(cos * first - sin * second, axis), insertAxis(sin * first + cos * second, axis)},
      axis);
  Tensor y = join({mergeAxes(pairs, 3, 2), sliceAlong(x, 3, width, x.extent(3) - width)}, 3);
  return {inLayoutOf(input, y)};
}

} // namespace

Mappings attentionMappings() {
  return {
      {"Attention", 23, "Q K V attn_mask? past_key? past_value? nonpad_kv_seqlen?",
       "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap "
       "softmax_precision:type left_window_size right_window_size",
       attention},
      {"RotaryEmbedding", 23, "X cos_cache sin_cache position_ids?",
       "interleaved num_heads rotary_embedding_dim", rotaryEmbedding},
  };
}

} // namespace sdfuse::sd::onnx

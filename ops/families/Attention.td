// Dot-product attention, in ND4J's layout: features come before time.

#ifndef SDFUSE_OPS_FAMILIES_ATTENTION_TD
#define SDFUSE_OPS_FAMILIES_ATTENTION_TD

include "ops/SameDiff.td"

class SD_AttentionOp<string name, string method, dag projections = (ins)>
    : SD_NamedOp<name, "nn." # method> {
  let arguments = !con((ins SD_Tensor:$queries, SD_Tensor:$keys, SD_Tensor:$values), projections,
                       (ins Optional<SD_Indices>:$mask, SD_Flag<"I", "1">:$scaled,
                            SD_Flag<"I">:$with_weights));
  let results = (outs Variadic<SD_Tensor>:$outputs);
}

def SD_DotProductAttentionOp : SD_AttentionOp<"dot_product_attention", "dotProductAttention"> {
  let summary = "for each query, the values weighted by the softmax of its products with the keys";
  let description = [{
    The operands are `[batch, features, time]` or `[batch, heads, features, time]`. If `scaled`, the
    products are divided by the root of the number of features. `mask` is `[batch, key time]`, and
    `(mask - 1) * 1e9` is added to the products, so a 0 hides a key.

    With `with_weights` a second result holds the weights, whose last axes are
    `[key time, query time]`.
  }];
}

def SD_MultiHeadDotProductAttentionOp
    : SD_AttentionOp<"multi_head_dot_product_attention", "multiHeadDotProductAttention",
                     (ins SD_Tensor:$wq, SD_Tensor:$wk, SD_Tensor:$wv, SD_Tensor:$wo)> {
  let summary = "`dot_product_attention` on several projections of its operands";
  let description = [{
    The operands are `[batch, features, time]`. `wq`, `wk` and `wv` are
    `[heads, projected features, features]`, and `wo` is `[heads * projected features, outputs]`.
    The result is `[batch, outputs, query time]`.
  }];
}

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

foreach op = [SD_DotProductAttentionOp, SD_MultiHeadDotProductAttentionOp] in
  def : SD_CustomIf<op, [{ !call.has("mask") || call.sameDType("mask", "queries") }],
                    [SD_Field<"Bool", "scaled">, SD_Field<"Bool", "withWeights", "with_weights">]>;

#endif // SDFUSE_OPS_FAMILIES_ATTENTION_TD

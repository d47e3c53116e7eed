// Products, dropout and losses.

#include "ops/onnx/Node.h"

using namespace mlir;

namespace sdfuse::sd::onnx {
namespace {

Results gemm(Node &n) {
  auto [a, b, c] = n.inputs<3>();
  n.need(n.expect().sameDType(b, a).sameDType(c, a).rank(b, 2));
  double alpha = n.real("alpha", 1), beta = n.real("beta", 1);
  n.need(a.isFloat() || (alpha == std::trunc(alpha) && beta == std::trunc(beta)),
         "sdfuse lacks fractional alpha and beta for integers");
  Builder &builder = n.builder();
  Tensor product = n.call("matmul", {a, b},
                          {{"transpose_a", builder.getBoolAttr(n.integer("transA", 0) != 0)},
                           {"transpose_b", builder.getBoolAttr(n.integer("transB", 0) != 0)},
                           {"alpha", builder.getF64FloatAttr(alpha)}});
  return {c && beta != 0 ? product + beta * broadcastInput(n, c, product.shape()) : product};
}

Results groupedProduct(Node &n) {
  auto [x, weights, groups, bias] = n.inputs<4>();
  bool isTransposed = n.integer("transB", 0) != 0;
  Checks checks = n.expect();
  checks.isFloat(x).sameDType(weights, x).sameDType(bias, x).isInteger(groups);
  checks.rank(x, 2).rank(weights, 3).rank(groups, 2).sameExtent(groups, 0, x, 0);
  n.need(checks.sameExtent(x, 1, weights, isTransposed ? 2 : 1));
  Shape biasShape = {weights.extent(0), weights.extent(isTransposed ? 1 : 2)};
  n.need(checks.shape(bias, biasShape));
  Tensor product = contract(x, {0, 3}, n.call("gather", {weights, groups}),
                            isTransposed ? Axes{0, 1, 2, 3} : Axes{0, 1, 3, 2}, 3);
  return {bias ? product + take(assumeShape(bias, biasShape), 0, groups) : product};
}

Results dropout(Node &n) {
  auto [x, ratio, training] = n.storedInputs<3>();
  int64_t isTraining = 0;
  n.need(n.expect().known(training, isTraining));
  SmallVector<double> ratios = {0.5};
  if (isTraining != 0)
    n.need(n.expect()
               .isScalar(ratio)
               .known(ratio, ratios)
               .that(llvm::equal(ratios, ArrayRef(0.0)), "sdfuse lacks the training mode"));
  return {x, asBool(x.filled(1))};
}

/// `logs` is `[batch, classes, ...]`.
Tensor negativeLogLikelihood(Node &n, const Input &logs, const Input &labels,
                             const Input &weights) {
  Checks checks = n.expect();
  n.need(checks.isFloat(logs).rankAtLeast(logs, 2).isInteger(labels).sameDType(weights, logs));
  Shape shape = dropAxes(logs.shape(), 1);
  Extent classes = logs.extent(1);
  n.need(checks.shape(labels, shape).shape(weights, classes));

  Tensor wanted = convert(assumeShape(labels, shape), n.builder().getI64Type());
  Tensor counts = n.has("ignore_index") ? notEqual(wanted, n.index(n.integer("ignore_index")))
                                        : asBool(wanted.filled(1));
  wanted = select(counts, wanted, 0);
  n.t.require(isWithin(wanted, classes), "a label is out of range");
  Tensor column = insertAxis(wanted, 1);
  Tensor picked = removeAxes(load(logs, positionWithIndex(logs, 1), column.shape(), column), 1);
  Tensor weight = weights ? take(assumeShape(weights, classes), 0, wanted) : logs.scalar(1);
  Tensor losses = select(counts, -picked * weight, 0);

  StringRef reduction = n.choice("reduction");
  if (reduction == "none")
    return losses;
  return reduction == "sum" ? sum(losses) : sum(losses) / sum(select(counts, weight, 0));
}

Results likelihoodLoss(Node &n) {
  auto [logs, labels, weights] = n.inputs<3>();
  return {negativeLogLikelihood(n, logs, labels, weights)};
}

Results crossEntropyLoss(Node &n) {
  auto [scores, labels, weights] = n.inputs<3>();
  n.need(n.expect().isFloat(scores).rankAtLeast(scores, 2));
  Input logs = scores.with(preciseLogSoftmax(scores, 1));
  return {negativeLogLikelihood(n, logs, labels, weights), logs};
}

} // namespace

Mappings layerMappings() {
  constexpr StringRef lossAttributes = "ignore_index reduction=mean|sum|none";
  return {
      {"MatMul", 1, "A B", "", as("matmul")},
      {"Gemm", 7, "A B C?", "alpha beta transA transB", gemm},
      {"GroupedMatMul", 29, "input weights group_indices bias?", "transB", groupedProduct},
      {"Dropout", 10, "data ratio? training_mode?", "~ratio ~seed", dropout},
      {"NegativeLogLikelihoodLoss", 12, "input target weight?", lossAttributes, likelihoodLoss},
      {"SoftmaxCrossEntropyLoss", 12, "scores labels weights?", lossAttributes, crossEntropyLoss},
  };
}

} // namespace sdfuse::sd::onnx

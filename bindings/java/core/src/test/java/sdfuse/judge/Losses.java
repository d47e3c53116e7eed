package sdfuse.judge;

import java.util.Arrays;
import org.nd4j.autodiff.loss.LossReduce;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.ops.impl.loss.SoftmaxCrossEntropyWithLogitsLoss;

/** Each loss in each mode, with each shape of weights, whose gradients count too. */
final class Losses extends Table {

  private interface Loss {
    SDVariable of(SDVariable weights, LossReduce mode);
  }

  Losses() {
    perElement(
        "absoluteDifference", (w, mode) -> sd.loss.absoluteDifference(matrix(), matrix(), w, mode));
    perElement(
        "meanSquaredError", (w, mode) -> sd.loss.meanSquaredError(matrix(), matrix(), w, mode));
    perElement("hinge", (w, mode) -> sd.loss.hingeLoss(unit(3, 4), matrix(), w, mode));
    perElement("huber", (w, mode) -> sd.loss.huberLoss(matrix(), matrix(), w, mode, 0.7));
    perElement("log", (w, mode) -> sd.loss.logLoss(unit(3, 4), unit(3, 4), w, mode, 1e-3));
    perElement(
        "logPoisson",
        (w, mode) ->
            sd.loss.logPoisson(unit(3, 4).add(1), matrix(), w, mode, mode.ordinal() % 2 == 1));
    perElement(
        "sigmoidCrossEntropy",
        (w, mode) -> sd.loss.sigmoidCrossEntropy(unit(3, 4), matrix(), w, mode, 0.1));
    perRow("cosineDistance", (w, mode) -> sd.loss.cosineDistance(matrix(), matrix(), w, mode, 1));
    perRow(
        "meanPairwiseSquaredError",
        (w, mode) -> sd.loss.meanPairwiseSquaredError(matrix(), matrix(), w, mode));
    Loss softmax = (w, mode) -> sd.loss.softmaxCrossEntropy(unit(3, 4), matrix(), w, mode, 0.1);
    addModes("softmaxCrossEntropy", Verdict.SAME, softmax, new long[][] {{}, {3}});
    addModes("softmaxCrossEntropy", Verdict.ND4J_GRADIENT_IS_WRONG, softmax, new long[][] {{3, 1}});
    // ND4J refuses this one, so it has no value to judge by.
    cases.removeIf(row -> "softmaxCrossEntropy, NONE, weights [3]".equals(row.name()));
    same("l2", () -> sd.loss.l2Loss(matrix()));
    same(
        "sparseSoftmaxCrossEntropy",
        () -> sd.loss.sparseSoftmaxCrossEntropy(matrix(), ints(1, 0, 3)));
    same(
        "softmaxCrossEntropyWithLogits",
        () -> new SoftmaxCrossEntropyWithLogitsLoss(sd, matrix(), unit(3, 4), 1));
    same(
        "hinge at its kink",
        () -> sd.loss.hingeLoss(of(1, 0, 1), of(1, -1, 0), null, LossReduce.SUM));
    badGradient("a scaled loss", () -> sd.loss.meanSquaredError(matrix(), matrix(), null).mul(0.5));
    wrong(
        "full logPoisson of small labels",
        () -> sd.loss.logPoisson(of(0, 0.5, 1), of(0, 0, 0), null, LossReduce.NONE, true),
        1,
        1,
        1);
    wrong(
        "cosineDistance with a perfect row",
        () ->
            sd.loss.cosineDistance(
                of(1, 0, 0, 1).reshape(2, 2),
                of(1, 0, 1, 0).reshape(2, 2),
                of(1, 1).reshape(2, 1),
                1),
        0.5);
    wrong(
        "meanPairwiseSquaredError of rank 3",
        () ->
            sd.loss.meanPairwiseSquaredError(
                of(0, 0, 0, 0).reshape(1, 2, 2),
                of(1, 2, 3, 5).reshape(1, 2, 2),
                null,
                LossReduce.SUM),
        35.0 / 3);
  }

  private void perElement(String name, Loss loss) {
    addModes(name, Verdict.SAME, loss, new long[][] {{}, {3, 1}, {1, 4}, {3, 4}});
  }

  private void perRow(String name, Loss loss) {
    addModes(name, Verdict.SAME, loss, new long[][] {{}, {3, 1}});
  }

  private void addModes(String name, Verdict verdict, Loss loss, long[][] shapes) {
    for (LossReduce mode : LossReduce.values()) {
      // The count of nonzero weights jumps at a zero, so there is no slope to judge by there.
      boolean hasZero = verdict == Verdict.SAME || mode != LossReduce.MEAN_BY_NONZERO_WEIGHT_COUNT;
      for (long[] shape : shapes) {
        add(
            "%s, %s, weights %s".formatted(name, mode, Arrays.toString(shape)),
            verdict,
            () -> loss.of(weights(shape, hasZero), mode));
      }
    }
  }

  /** The second one may be zero, which one mode leaves out of its count. */
  private SDVariable weights(long[] shape, boolean hasZero) {
    SDVariable weights = between(0.5, 2, shape);
    if (hasZero && shape.length > 0) {
      weights.getArr().putScalar(1, 0);
    }
    return weights;
  }
}

package sdfuse.judge;

import java.util.Arrays;
import org.nd4j.autodiff.samediff.SDIndex;
import org.nd4j.enums.PadMode;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.impl.broadcast.BroadcastTo;
import org.nd4j.linalg.api.ops.impl.reduce.SufficientStatistics;
import org.nd4j.linalg.api.ops.impl.scatter.ScatterNdUpdate;
import org.nd4j.linalg.factory.Nd4j;

/** Reductions, shapes and indexing. */
final class Structural extends Table {
  Structural() {
    reductions();
    shapes();
    indexing();
  }

  private void reductions() {
    for (int[] axes : new int[][] {{}, {-1}, {0, 2}}) {
      String over = " over " + Arrays.toString(axes);
      boolean keeps = axes.length == 2;
      same("sum" + over, () -> sd.sum(real(2, 3, 4), keeps, axes));
      same("mean" + over, () -> sd.mean(real(2, 3, 4), keeps, axes));
      same("max" + over, () -> sd.max(real(2, 3, 4), keeps, axes));
      same("min" + over, () -> sd.min(real(2, 3, 4), keeps, axes));
      same("prod" + over, () -> sd.prod(real(2, 3, 4), keeps, axes));
      same("norm1" + over, () -> sd.norm1(real(2, 3, 4), keeps, axes));
      same("norm2" + over, () -> sd.norm2(real(2, 3, 4), keeps, axes));
      same("normmax" + over, () -> sd.normmax(real(2, 3, 4), keeps, axes));
      same("squaredNorm" + over, () -> sd.squaredNorm(real(2, 3, 4), keeps, axes));
      sameValues("argmax" + over, () -> sd.argmax(real(2, 3, 4), keeps, axes));
      sameValues("argmin" + over, () -> sd.argmin(real(2, 3, 4), keeps, axes));
    }
    same("max at a tie", () -> of(1, 3, 3, 2).max());
    same("norm1 at 0", () -> kinks().norm1());
    badGradient("prod at 0", () -> of(0, 2, 3).prod());
    sameValues("any", () -> sd.any(flags(3, 4), 0));
    sameValues("all", () -> sd.all(flags(3, 4), 0));
    same("variance", () -> sd.variance(matrix(), true, false, 1));
    badGradient("biased variance", () -> sd.variance(matrix(), false, true, 1));
    same("standardDeviation", () -> sd.standardDeviation(matrix(), true, true, 1));
    badGradient("cumsum", () -> sd.cumsum(matrix(), false, false, 1));
    same("dot", () -> sd.dot(matrix(), matrix(), 1));
    badGradient("logSumExp", () -> sd.math.logSumExp(matrix(), 1));
    same("moments", () -> sd.math.moments(matrix(), new int[] {1}, false));
    badGradient("normalizeMoments", () -> sd.math.normalizeMoments(scalar(5), real(4), unit(4), 0));
    badGradient(
        "sufficientStatistics", () -> new SufficientStatistics(sd, matrix(), ints(1), null));
    wrong(
        "sufficientStatistics with a shift",
        () -> new SufficientStatistics(sd, of(1, 2, 4), ints(0), scalar(2)).outputVariables()[1],
        1);
  }

  private void shapes() {
    same("reshape", () -> matrix().reshape(2, -1));
    same("reshape by an input", () -> sd.reshape(matrix(), longs(6, 2)));
    same("permute", () -> sd.permute(real(2, 3, 4), 1, 2, 0));
    same("transpose", () -> sd.transpose(real(2, 3, 4)));
    same("expandDims", () -> sd.expandDims(matrix(), 1));
    same("squeeze", () -> sd.squeeze(real(3, 1, 4), 1));
    same("concat", () -> sd.concat(1, matrix(), real(3, 2)));
    same("stack", () -> sd.stack(1, matrix(), matrix()));
    same("split", () -> sd.split(matrix(), 2, 1));
    badGradient("splitV", () -> sd.splitV(matrix(), ints(1, 3), 2, 1));
    same("reverse", () -> sd.reverse(real(2, 3, 4), 0, -1));
    badGradient("broadcastTo", () -> new BroadcastTo(sd, real(3, 1), longs(2, 3, 4)));
    sameValues("fill", () -> sd.fill(ints(2, 3), type, 1.5));
    same("unstack", () -> sd.unstack(matrix(), 1, 4));
    same("tile", () -> sd.tile(matrix(), 2, 3));
    sameValues("shape", () -> sd.shape(matrix()));
    sameValues("size", () -> sd.size(matrix()));
    sameValues("sizeAt", () -> sd.sizeAt(matrix(), 1));
    sameValues("rank", () -> sd.rank(matrix()));
    sameValues("zerosLike", () -> sd.zerosLike(matrix()));
    sameValues("onesLike", () -> sd.onesLike(matrix()));
    sameValues("range", () -> sd.range(1, 7, 2, DataType.FLOAT));
  }

  private void indexing() {
    same("slice", () -> sd.slice(matrix(), new int[] {1, 1}, 2, 2));
    same(
        "get", () -> real(3, 4, 5).get(SDIndex.point(1), SDIndex.all(), SDIndex.interval(1, 2, 5)));
    badGradient("gather", () -> sd.gather(matrix(), new int[] {2, 0, 2}, 1));
    badGradient("gather by an input", () -> sd.gather(matrix(), ints(2, 0, 2), 0));
    badGradient("gatherNd", () -> sd.gatherNd(real(3, 4, 2), ints(2, 0, 1, 3).reshape(2, 2)));
    same("scatterAdd", () -> sd.scatterAdd(matrix(), ints(2, 0, 2), matrix()));
    badGradient(
        "scatterNdUpdate",
        () -> new ScatterNdUpdate(sd, matrix(), ints(2, 0).reshape(2, 1), real(2, 4)));
    sameValues("oneHot", () -> sd.oneHot(ints(2, 0, 1), 4, 0, 2, -1, DataType.DOUBLE));
    for (PadMode mode : PadMode.values()) {
      add(
          "pad " + mode,
          mode == PadMode.CONSTANT ? Verdict.SAME : Verdict.ND4J_GRADIENT_IS_WRONG,
          () ->
              sd.nn.pad(
                  matrix(),
                  sd.constant(Nd4j.createFromArray(new int[][] {{1, 2}, {0, 1}})),
                  mode,
                  0.5));
    }
  }
}

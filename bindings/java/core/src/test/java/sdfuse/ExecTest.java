package sdfuse;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Named.named;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;
import static sdfuse.Support.assertClose;
import static sdfuse.Support.assertFails;
import static sdfuse.Support.floats;

import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.nd4j.autodiff.loss.LossReduce;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.Op;
import org.nd4j.linalg.api.ops.impl.loss.HingeLoss;
import org.nd4j.linalg.api.ops.impl.loss.LogPoissonLoss;
import org.nd4j.linalg.api.ops.impl.reduce.Mmul;
import org.nd4j.linalg.api.ops.impl.reduce.SufficientStatistics;
import org.nd4j.linalg.api.ops.impl.reduce.floating.Mean;
import org.nd4j.linalg.api.ops.impl.reduce.same.Sum;
import org.nd4j.linalg.api.ops.impl.reduce3.Dot;
import org.nd4j.linalg.api.ops.impl.scalar.LeakyReLU;
import org.nd4j.linalg.api.ops.impl.scalar.ScalarAdd;
import org.nd4j.linalg.api.ops.impl.scalar.comparison.ScalarGreaterThan;
import org.nd4j.linalg.api.ops.impl.summarystats.StandardDeviation;
import org.nd4j.linalg.api.ops.impl.summarystats.Variance;
import org.nd4j.linalg.api.ops.impl.transforms.ReluLayer;
import org.nd4j.linalg.api.ops.impl.transforms.custom.SoftMax;
import org.nd4j.linalg.api.ops.impl.transforms.pairwise.arithmetic.AddOp;
import org.nd4j.linalg.api.ops.impl.transforms.strict.Tanh;
import org.nd4j.linalg.factory.Nd4j;

class ExecTest {
  private static INDArray x() {
    return floats(1, 4, 3);
  }

  private static Stream<Named<Supplier<CustomOp>>> customOps() {
    return Stream.of(
        named(
            "LogPoissonLoss",
            () ->
                new LogPoissonLoss(
                    x().add(2),
                    floats(2, 4, 3),
                    floats(3, 4, 1),
                    LossReduce.MEAN_BY_NONZERO_WEIGHT_COUNT,
                    true)),
        named(
            "HingeLoss",
            () ->
                new HingeLoss(
                    x().gt(0).castTo(DataType.FLOAT),
                    floats(2, 4, 3),
                    floats(3, 4, 3),
                    LossReduce.NONE)),
        named("ReluLayer", () -> new ReluLayer(x(), floats(2, 3, 5), floats(3, 5))),
        named("SufficientStatistics", () -> new SufficientStatistics(x(), Nd4j.createFromArray(0))),
        named("SoftMax", () -> new SoftMax(x().dup('f'), 1)),
        named("Mmul", () -> new Mmul(x(), floats(2, 4, 5), true, false, false)),
        named(
            "a builder's op",
            () ->
                DynamicCustomOp.builder("cumsum")
                    .addInputs(x())
                    .addIntegerArguments(0, 1, 1)
                    .build()));
  }

  private static Stream<Named<Supplier<Op>>> legacyOps() {
    return Stream.of(
        named("Tanh", () -> new Tanh(x())),
        named("ScalarAdd", () -> new ScalarAdd(x(), 2.5)),
        named(
            "ScalarGreaterThan",
            () -> new ScalarGreaterThan(x(), Nd4j.create(DataType.BOOL, 4, 3), 0.1)),
        named("LeakyReLU", () -> new LeakyReLU(x(), 0.3)),
        named("Sum", () -> new Sum(x())),
        named("Mean", () -> new Mean(x(), true, 1)),
        named("Variance", () -> new Variance(x(), false, 0)),
        named("StandardDeviation", () -> new StandardDeviation(x(), true, 1)),
        named("Dot", () -> new Dot(x(), floats(2, 4, 3), 1)));
  }

  @ParameterizedTest
  @MethodSource("customOps")
  void aCustomOpRunsAsInNd4j(Supplier<CustomOp> make) {
    INDArray[] expected = Nd4j.exec(make.get());
    CustomOp op = make.get();
    INDArray[] results = Sdfuse.exec(op);
    assertEquals(expected.length, results.length);
    for (int index = 0; index < expected.length; index++) {
      assertClose(expected[index], results[index]);
      assertSame(results[index], op.getOutputArgument(index));
    }
  }

  @ParameterizedTest
  @MethodSource("legacyOps")
  void aLegacyOpRunsAsInNd4j(Supplier<Op> make) {
    assertClose(Nd4j.exec(make.get()), Sdfuse.exec(make.get()));
  }

  @Test
  void anOutputMayBeAViewOrAnInput() {
    INDArray whole = Nd4j.zeros(DataType.FLOAT, 4, 6);
    Sdfuse.exec(new AddOp(x(), x(), whole.get(all(), interval(1, 2, 6))));
    assertClose(x().mul(2), whole.getColumns(1, 3, 5));
    assertEquals(0, whole.getColumns(0, 2, 4).norm1Number().doubleValue());
    INDArray both = x();
    Sdfuse.exec(new AddOp(both, x(), both));
    assertClose(x().mul(2), both);
  }

  @Test
  void badOpsNameTheirCause() {
    assertFails(
        "svd",
        () ->
            Sdfuse.exec(
                DynamicCustomOp.builder("svd")
                    .addInputs(x())
                    .addIntegerArguments(0, 0, 16)
                    .build()));
    assertFails("relu_layer", () -> Sdfuse.exec(new ReluLayer(x(), floats(2, 4, 5), floats(3, 5))));
    assertFails("[2, 2]", () -> Sdfuse.exec(new AddOp(x(), x(), floats(1, 2, 2))));
    assertFails(
        "dtype",
        () -> Sdfuse.exec(new AddOp(x().castTo(DataType.INT16), x().castTo(DataType.INT16))));
  }
}

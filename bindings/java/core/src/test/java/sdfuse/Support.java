package sdfuse;

import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.function.Executable;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.IUpdater;

/** Small networks, seeded arrays, and comparisons. */
public final class Support {
  private Support() {}

  public static INDArray draw(Random random, double low, double high, long... shape) {
    long count = Arrays.stream(shape).reduce(1, Math::multiplyExact);
    return Nd4j.createFromArray(random.doubles(count, low, high).toArray()).reshape('c', shape);
  }

  public static INDArray floats(int seed, long... shape) {
    return draw(new Random(seed), -1, 1, shape).castTo(DataType.FLOAT);
  }

  public static double[] elements(INDArray array) {
    return array.isEmpty()
        ? new double[0]
        : array.castTo(DataType.DOUBLE).dup('c').data().asDouble();
  }

  /** Says how the two differ by more than their dtype's rounding, or returns null. */
  public static String difference(INDArray expected, INDArray actual) {
    if (expected.dataType() != actual.dataType()
        || !Arrays.equals(expected.shape(), actual.shape())) {
      return "expected %s %s, but got %s %s"
          .formatted(
              expected.dataType(),
              Arrays.toString(expected.shape()),
              actual.dataType(),
              Arrays.toString(actual.shape()));
    }
    // ND4J holds some constants of its float64 formulas as float32.
    double tolerance =
        switch (expected.dataType()) {
          case DOUBLE -> 1e-6;
          case FLOAT -> 2e-5;
          case HALF -> 1e-2;
          case BFLOAT16 -> 5e-2;
          default -> 0;
        };
    return difference(elements(expected), elements(actual), tolerance);
  }

  public static String difference(double[] expected, double[] actual, double tolerance) {
    for (int at = 0; at < expected.length; at++) {
      if (Double.compare(expected[at], actual[at]) != 0
          && !(Double.isFinite(expected[at])
              && Math.abs(expected[at] - actual[at]) <= tolerance * (1 + Math.abs(expected[at])))) {
        return "expected %s at %d, but got %s".formatted(expected[at], at, actual[at]);
      }
    }
    return null;
  }

  public static void assertClose(INDArray expected, INDArray actual) {
    assertNull(difference(expected, actual));
  }

  static void assertFails(String cause, Executable action) {
    String message = assertThrows(SdfuseException.class, action).getMessage();
    assertTrue(message.contains(cause), message);
  }

  /** {@code out = tanh(in * w + b) * scale}, with a mean squared error as "loss". */
  static SameDiff network() {
    return network(floats(1, 3, 2));
  }

  static SameDiff network(INDArray weights) {
    SameDiff sd = SameDiff.create();
    DataType type = weights.dataType();
    SDVariable in = sd.placeHolder("in", type, -1, 3);
    SDVariable label = sd.placeHolder("label", type, -1, 2);
    SDVariable sum = in.mmul(sd.var("w", weights)).add(sd.var("b", floats(2, 2).castTo(type)));
    SDVariable scale = sd.constant("scale", floats(3, 2).castTo(type));
    sd.loss.meanSquaredError("loss", label, sd.math.tanh(sum).mul("out", scale), null);
    return sd;
  }

  static TrainingConfig.Builder with(IUpdater updater) {
    return TrainingConfig.builder()
        .updater(updater)
        .dataSetFeatureMapping("in")
        .dataSetLabelMapping("label");
  }

  static DataSet batch(int rows) {
    return new DataSet(floats(4, rows, 3), floats(5, rows, 2));
  }

  static Map<String, INDArray> feed(DataSet batch) {
    return Map.of("in", batch.getFeatures(), "label", batch.getLabels());
  }

  /** Skips the test where the folder of real files is missing. */
  static Path sharedFile(String name) {
    Path file = Path.of(System.getProperty("sdfuse.root"), "../shared/samediff-files", name);
    assumeTrue(Files.exists(file), "there is no " + file);
    return file;
  }
}

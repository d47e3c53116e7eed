package example;

import java.util.Map;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.ViewIterator;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;

/** An ordinary SameDiff program, which learns to tell two spirals apart, with one line changed. */
public final class Spirals {
  private static final int POINTS = 256;
  private static final int HIDDEN = 32;

  private Spirals() {}

  public static void main(String[] args) {
    Nd4j.getRandom().setSeed(1);
    SameDiff sd = network();
    DataSet data = spirals();

    var model = sdfuse.Sdfuse.compile(sd); // It was: var model = sd;

    model.fit(new ViewIterator(data, 32), 200);
    INDArray scores = model.outputSingle(Map.of("in", data.getFeatures()), "out");
    report("The model", scores, data);
    report("SameDiff itself", sd.outputSingle(Map.of("in", data.getFeatures()), "out"), data);
  }

  private static SameDiff network() {
    SameDiff sd = SameDiff.create();
    SDVariable in = sd.placeHolder("in", DataType.FLOAT, -1, 2);
    SDVariable label = sd.placeHolder("label", DataType.FLOAT, -1, 2);
    SDVariable hidden = sd.math.tanh(dense(sd, "first", in, 2, HIDDEN));
    hidden = sd.math.tanh(dense(sd, "second", hidden, HIDDEN, HIDDEN));
    SDVariable logits = dense(sd, "last", hidden, HIDDEN, 2);
    sd.nn.softmax("out", logits, 1);
    sd.loss.softmaxCrossEntropy("loss", label, logits, null);
    sd.setTrainingConfig(
        TrainingConfig.builder()
            .updater(new Adam(0.01))
            .dataSetFeatureMapping("in")
            .dataSetLabelMapping("label")
            .build());
    return sd;
  }

  private static SDVariable dense(SameDiff sd, String name, SDVariable x, int inputs, int units) {
    INDArray weights = Nd4j.randn(DataType.FLOAT, inputs, units).divi(Math.sqrt(inputs));
    INDArray bias = Nd4j.zeros(DataType.FLOAT, units);
    return x.mmul(sd.var(name + "/w", weights)).add(sd.var(name + "/b", bias));
  }

  private static DataSet spirals() {
    float[][] points = new float[POINTS][];
    float[][] labels = new float[POINTS][2];
    for (int row = 0; row < POINTS; row++) {
      double radius = 0.2 + 2.0 * (row * 37 % POINTS) / POINTS;
      double angle = 3 * radius + Math.PI * (row % 2);
      points[row] =
          new float[] {(float) (radius * Math.cos(angle)), (float) (radius * Math.sin(angle))};
      labels[row][row % 2] = 1;
    }
    return new DataSet(Nd4j.createFromArray(points), Nd4j.createFromArray(labels));
  }

  private static void report(String who, INDArray scores, DataSet data) {
    INDArray isRight = scores.argMax(1).eq(data.getLabels().argMax(1));
    int right = isRight.castTo(DataType.INT32).sumNumber().intValue();
    System.out.printf("%s gets %d of %d points right.%n", who, right, POINTS);
    if (right < 0.95 * POINTS) {
      throw new IllegalStateException("the network has not learned the spirals");
    }
  }
}

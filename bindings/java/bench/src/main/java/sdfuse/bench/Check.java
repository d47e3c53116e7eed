package sdfuse.bench;

import java.util.List;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import sdfuse.Sdfuse;

/** Has ND4J confirm sdfuse's results before their time counts. */
final class Check {
  /** Of the L2 norm, against float64. */
  private static final double TOLERANCE = 1e-5;

  /** Of the loss after some steps, against ND4J's own training in float32. */
  private static final double TRAINING_TOLERANCE = 1e-3;

  private static final int STEPS = 2;

  private Check() {}

  static void row(String row) {
    Workload ours = new Workload(row, DataType.FLOAT);
    boolean trains = ours.batch != null;
    Workload judge = new Workload(row, trains ? DataType.FLOAT : DataType.DOUBLE);
    try (var compiled = Sdfuse.compile(ours.sd)) {
      for (int step = 0; trains && step < STEPS; step++) {
        compiled.fit(ours.batch);
        judge.sd.fit(judge.batch);
      }
      List<INDArray> results = ours.on(compiled);
      List<INDArray> truths = judge.onSameDiff();
      if (row.startsWith("softmax_xent")) {
        // ND4J's losses ignore the gradient that the mean sends them.
        truths.get(1).divi(truths.get(1).size(0));
      }
      for (int index = 0; index < truths.size(); index++) {
        INDArray truth = truths.get(index).castTo(DataType.DOUBLE);
        double distance = results.get(index).castTo(DataType.DOUBLE).distance2(truth);
        double error = distance / truth.norm2Number().doubleValue();
        if (Double.isNaN(error) || error > (trains ? TRAINING_TOLERANCE : TOLERANCE)) {
          throw new IllegalStateException(row + ": result " + index + " is off by " + error);
        }
      }
    }
  }
}

package sdfuse.judge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;
import static sdfuse.Support.difference;
import static sdfuse.Support.elements;
import static sdfuse.Support.floats;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.api.OutAndGrad;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;
import sdfuse.CompiledSameDiff;
import sdfuse.Sdfuse;
import sdfuse.judge.Table.Case;
import sdfuse.judge.Table.Verdict;

/** Has ND4J judge each op and its gradient. docs/nd4j.md lists the faults that it shows in ND4J. */
class OpsTest {
  private static final double STEP = 1e-4;

  /** In float16 ND4J's mask overflows, and it counts a weighted loss of zero. */
  private static final Set<String> WRONG_IN_FLOAT16 =
      Set.of("masked attention", "cosineDistance, MEAN_BY_NONZERO_WEIGHT_COUNT, weights [3, 1]");

  private static Stream<Table> tables() {
    return Stream.of(new Elementwise(), new Structural(), new Layers(), new Losses());
  }

  @TestFactory
  Stream<DynamicTest> nd4jAgrees() {
    String only = System.getProperty("sdfuse.judge", "");
    return tables()
        .flatMap(
            table ->
                table.cases.stream()
                    .filter(row -> row.name().contains(only))
                    .map(row -> dynamicTest(row.name(), () -> judge(table, row))));
  }

  private static void judge(Table table, Case row) {
    // Finite differences need float64, and float16 has too few digits to compare gradients.
    for (DataType type : List.of(DataType.DOUBLE, DataType.FLOAT, DataType.FLOAT16)) {
      Trial trial = new Trial(table, row, type);
      try (trial) {
        if (row.verdict() == Verdict.ND4J_IS_WRONG) {
          trial.onlyWeAreRight(row.truth(), 1e-6);
          return;
        }
        if (type == DataType.FLOAT16 && WRONG_IN_FLOAT16.contains(row.name())) {
          String name = table.build(row, DataType.DOUBLE).get(0).name();
          trial.onlyWeAreRight(elements(table.sd.outputSingle(Map.of(), name)), 1e-2);
        } else if (row.verdict() == Verdict.SAME && type != DataType.FLOAT16) {
          trial.sameGradients();
        } else if (row.verdict() == Verdict.ND4J_GRADIENT_IS_WRONG && type == DataType.DOUBLE) {
          trial.onlyOurGradientsAreSlopes();
        } else {
          trial.compareValues(List.of());
        }
      }
    }
  }

  private static final class Trial implements AutoCloseable {
    private final String label;
    private final SameDiff sd;
    private final List<String> outputs;
    private final CompiledSameDiff fast;

    Trial(Table table, Case row, DataType type) {
      label = row.name() + " in " + type;
      List<SDVariable> results = table.build(row, type);
      sd = table.sd;
      outputs = results.stream().map(SDVariable::name).toList();
      SDVariable last = results.get(results.size() - 1);
      if (last.dataType().isFPType()) {
        // The sine sends a different gradient into each element. ND4J's losses would ignore it.
        sd.setLossVariables((table instanceof Losses ? last : sd.math.sin(last)).sum("total"));
      }
      fast = Sdfuse.compile(sd);
    }

    private List<String> variables() {
      return List.copyOf(sd.getVariablesArrays().arrayNames());
    }

    /** Returns our gradients. */
    Map<String, INDArray> compareValues(List<String> variables) {
      OutAndGrad ours = fast.calculateGradientsAndOutputs(Map.of(), outputs, variables);
      sd.output(Map.of(), outputs)
          .forEach(
              (name, theirs) -> assertNull(difference(theirs, ours.getOutputs().get(name)), label));
      return ours.getGradients();
    }

    void sameGradients() {
      Map<String, INDArray> ours = compareValues(variables());
      assertNull(differenceFromNd4j(ours), label);
    }

    private String differenceFromNd4j(Map<String, INDArray> ours) {
      Map<String, INDArray> theirs;
      try {
        theirs = sd.calculateGradients(Map.of(), variables());
      } catch (RuntimeException failure) {
        return "ND4J's gradient fails: " + failure;
      }
      for (String name : variables()) {
        String how =
            theirs.get(name) == null ? "none" : difference(theirs.get(name), ours.get(name));
        if (how != null) {
          return "the gradient of " + name + ": " + how;
        }
      }
      return null;
    }

    void onlyOurGradientsAreSlopes() {
      Map<String, INDArray> ours = compareValues(variables());
      ours.forEach(
          (name, gradient) ->
              assertNull(difference(slopes(name), elements(gradient), 1e-5), label + ", slopes"));
      assertNotNull(differenceFromNd4j(ours), label + ": ND4J's gradient is right");
    }

    /** Central differences of ND4J's own loss. */
    private double[] slopes(String variable) {
      INDArray array = sd.getArrForVarName(variable);
      double[] slopes = new double[(int) array.length()];
      for (int at = 0; at < slopes.length; at++) {
        double middle = array.getDouble(at);
        for (int side : new int[] {-1, 1}) {
          array.putScalar(at, middle + side * STEP);
          slopes[at] += side * sd.outputSingle(Map.of(), "total").getDouble(0) / (2 * STEP);
        }
        array.putScalar(at, middle);
      }
      return slopes;
    }

    void onlyWeAreRight(double[] truth, double tolerance) {
      String last = outputs.get(outputs.size() - 1);
      double[] ours = elements(fast.outputSingle(Map.of(), last));
      assertArrayEquals(truth, ours, tolerance, label);
      String fault;
      try {
        fault = difference(truth, elements(sd.outputSingle(Map.of(), last)), tolerance);
      } catch (RuntimeException failure) {
        fault = failure.toString();
      }
      assertNotNull(fault, label + ": ND4J is right");
    }

    @Override
    public void close() {
      fast.close();
    }
  }

  /** These are also called by name, outside any graph. */
  @ParameterizedTest
  @ValueSource(
      strings = {"softmax_bp", "log_softmax_bp", "softmax_cross_entropy_loss_with_logits_grad"})
  void gradientOpsAgree(String name) {
    Supplier<CustomOp> op =
        () ->
            DynamicCustomOp.builder(name)
                .addInputs(floats(1, 3, 4), floats(2, 3, 4))
                .addIntegerArguments(1)
                .build();
    INDArray[] theirs = Nd4j.exec(op.get());
    INDArray[] ours = Sdfuse.exec(op.get());
    for (int index = 0; index < theirs.length; index++) {
      assertNull(difference(theirs[index], ours[index]));
    }
  }

  @Test
  void everyOpThatNd4jCanRunHasACase() {
    Set<String> unjudged = new TreeSet<>(Sdfuse.opNames());
    // Gradients and training reach these.
    unjudged.removeIf(name -> name.matches(".*(_grad|_bp|_updater)|apply_sgd"));
    // SameDiff's nodes of these names are read as Where and permute.
    unjudged.removeAll(Set.of("select", "transpose"));
    tables()
        .forEach(
            table -> {
              for (Case row : table.cases) {
                table.build(row, DataType.FLOAT);
                try (var fast = Sdfuse.compile(table.sd)) {
                  fast.opNames().forEach(unjudged::remove);
                }
              }
            });
    // ND4J lacks the first three, and its class for the last passes the operands in the wrong
    // order.
    assertEquals(
        Set.of("gelu_erf", "gelu_tanh", "layer_norm_eps", "weighted_cross_entropy_with_logits"),
        unjudged);
  }
}

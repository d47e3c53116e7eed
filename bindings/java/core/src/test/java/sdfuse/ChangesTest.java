package sdfuse;

import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Named.named;
import static sdfuse.Support.assertClose;
import static sdfuse.Support.assertFails;
import static sdfuse.Support.batch;
import static sdfuse.Support.difference;
import static sdfuse.Support.feed;
import static sdfuse.Support.floats;
import static sdfuse.Support.network;
import static sdfuse.Support.with;

import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.learning.config.Sgd;

/** Whatever is done to the SameDiff between two calls, the second sees it. */
class ChangesTest {
  private static final int WIDE = 2000;
  private final Map<String, INDArray> inputs = feed(batch(5));

  private static Stream<Named<Consumer<SameDiff>>> changes() {
    return Stream.of(
        named("a variable in place", sd -> sd.getArrForVarName("w").muli(2)),
        named("a variable's array", sd -> sd.getVariable("w").setArray(floats(9, 3, 2))),
        named("a variable's order", sd -> sd.getVariable("w").setArray(floats(9, 3, 2).dup('f'))),
        named("a variable's shape", sd -> sd.getVariable("b").setArray(floats(9, 1, 2))),
        named("a small constant in place", sd -> sd.getArrForVarName("scale").addi(1)),
        named("a large constant in place", sd -> sd.getArrForVarName("wide").putScalar(7, 100)),
        named("a constant's array", sd -> sd.getVariable("scale").setArray(floats(9, 2))),
        named("a variable's kind", sd -> sd.getVariable("w").convertToConstant().getArr().muli(2)),
        named(
            "an op's input",
            sd -> sd.replaceArgFor(0, sd.getVariable("label"), sd.getVariableOutputOp("result"))),
        named(
            "SameDiff's own training",
            sd -> {
              sd.setTrainingConfig(with(new Sgd(0.5)).build());
              sd.fit(batch(5));
            }));
  }

  private static SameDiff extendedNetwork(char order) {
    SameDiff sd = network(floats(1, 3, 2).dup(order));
    sd.getVariable("out").add("result", sd.constant("wide", floats(8, WIDE)).mean());
    return sd;
  }

  @ParameterizedTest
  @MethodSource("changes")
  void theNextCallSeesAChangeOf(Consumer<SameDiff> change) {
    for (char order : new char[] {'c', 'f'}) {
      SameDiff sd = extendedNetwork(order);
      try (var fast = Sdfuse.compile(sd)) {
        INDArray before = fast.outputSingle(inputs, "result");
        change.accept(sd);
        INDArray after = fast.outputSingle(inputs, "result");
        assertNotNull(difference(before, after));
        assertClose(sd.outputSingle(inputs, "result"), after);
      }
    }
  }

  @Test
  void newAndRenamedValuesAreFound() {
    SameDiff sd = network();
    try (var fast = Sdfuse.compile(sd)) {
      INDArray out = fast.outputSingle(inputs, "out");
      sd.getVariable("out").mul("twice", 2);
      assertClose(out.mul(2), fast.outputSingle(inputs, "twice"));
      sd.renameVariable("out", "prediction");
      assertClose(out, fast.outputSingle(inputs, "prediction"));
      assertFails("'out'", () -> fast.output(inputs, "out"));
    }
  }

  @Test
  void aClosedVariableIsNotRead() {
    INDArray weights = floats(1, 3, 2).dup();
    try (var fast = Sdfuse.compile(network(weights))) {
      fast.output(inputs, "out");
      weights.setCloseable(true);
      weights.data().setConstant(false);
      weights.close();
      assertFails("closed", () -> fast.output(inputs, "out"));
    }
  }
}

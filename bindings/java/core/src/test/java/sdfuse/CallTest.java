package sdfuse;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;
import static sdfuse.Support.assertClose;
import static sdfuse.Support.assertFails;
import static sdfuse.Support.batch;
import static sdfuse.Support.feed;
import static sdfuse.Support.floats;
import static sdfuse.Support.network;
import static sdfuse.Support.with;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.api.OutAndGrad;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.ViewIterator;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Sgd;

class CallTest {
  private final SameDiff sd = network();
  private final CompiledSameDiff fast = Sdfuse.compile(sd);
  private final Map<String, INDArray> inputs = feed(batch(5));

  @AfterEach
  void close() {
    fast.close();
  }

  @Test
  void outputsAreSameDiffsAtAnyBatchSize() {
    for (int rows : new int[] {1, 5, 33}) {
      Map<String, INDArray> given = feed(batch(rows));
      Map<String, INDArray> results = fast.output(given, "out", "loss");
      assertEquals(List.of("out", "loss"), List.copyOf(results.keySet()));
      sd.output(given, "out", "loss")
          .forEach((name, array) -> assertClose(array, results.get(name)));
    }
  }

  @Test
  void gradientsAreSameDiffs() {
    Map<String, INDArray> expected = sd.calculateGradients(inputs, "w", "b");
    for (List<String> outputs :
        List.of(List.<String>of(), List.of("loss"), List.of("out", "loss"))) {
      OutAndGrad both = fast.calculateGradientsAndOutputs(inputs, outputs, List.of("w", "b"));
      expected.forEach((name, array) -> assertClose(array, both.getGradients().get(name)));
      outputs.forEach(
          name -> assertClose(sd.outputSingle(inputs, name), both.getOutputs().get(name)));
    }
  }

  @Test
  void anyFloatValueHasAGradient() {
    sd.var("unused", floats(7, 2));
    Map<String, INDArray> ours = fast.calculateGradients(inputs, "in", "out", "unused");
    sd.createGradFunction("in");
    sd.calculateGradients(inputs, "in", "out")
        .forEach((name, array) -> assertClose(array, ours.get(name)));
    assertClose(Nd4j.zeros(DataType.FLOAT, 2), ours.get("unused"));
  }

  @Test
  void severalLossesAreSummed() {
    sd.math.square(sd.getVariable("w")).sum("penalty");
    sd.setLossVariables("loss", "penalty");
    INDArray gradient = fast.calculateGradients(inputs, "w").get("w");
    assertClose(sd.calculateGradients(inputs, "w").get("w"), gradient);
  }

  @Test
  void theOnlyUnusedResultIsTheLoss() {
    SameDiff plain = SameDiff.create();
    plain.math.square(plain.var("x", Nd4j.createFromArray(1f, 2f))).sum();
    try (var compiled = Sdfuse.compile(plain)) {
      assertClose(Nd4j.createFromArray(2f, 4f), compiled.calculateGradients(null, "x").get("x"));
    }
  }

  @Test
  void anIteratorsResultsAreJoined() {
    sd.setTrainingConfig(with(new Sgd()).build());
    assertClose(
        sd.outputSingle(inputs, "out"),
        fast.output(new ViewIterator(batch(5), 2), "out").get("out"));
  }

  @Test
  void everyLayoutGivesTheSameResult() {
    INDArray wide = floats(6, 12, 7);
    for (INDArray in :
        List.of(
            floats(6, 4, 3).dup('f'),
            floats(6, 3, 4).transpose(),
            floats(6, 9, 3).get(interval(2, 6), all()),
            wide.get(interval(1, 2, 9), interval(1, 2, 7)),
            wide.get(interval(2, 11), interval(1, 6)).get(interval(3, 7), interval(1, 4)),
            floats(6, 3, 4, 3).slice(2),
            floats(6, 3, 4, 3).tensorAlongDimension(1, 0, 2),
            floats(6, 4, 3).castTo(DataType.DOUBLE))) {
      INDArray plain = in.dup('c').castTo(DataType.FLOAT);
      assertClose(
          sd.outputSingle(Map.of("in", plain), "out"), fast.outputSingle(Map.of("in", in), "out"));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"DOUBLE", "FLOAT", "HALF", "BFLOAT16", "LONG", "INT", "UBYTE", "BOOL"})
  void aLargeResultIsAnOrdinaryArrayUntilItIsClosed(DataType type) {
    sd.getVariable("in").castTo("cast", type);
    INDArray in = Nd4j.math.floor(floats(1, 12_000, 3).add(1).mul(3));
    INDArray kept = fast.outputSingle(Map.of("in", in), "cast");
    INDArray row = fast.outputSingle(Map.of("in", in), "cast").getRow(11_999);
    System.gc();
    INDArray closed = fast.outputSingle(Map.of("in", in.mul(0)), "cast");
    closed.close();
    assertTrue(closed.wasClosed());
    assertClose(in.mul(0).castTo(type), fast.outputSingle(Map.of("in", in.mul(0)), "cast"));
    assertClose(in.castTo(type), kept);
    assertClose(in.getRow(11_999).castTo(type), row);
    assertEquals(in.castTo(type).getDouble(11_999, 2), kept.getDouble(11_999, 2));
  }

  @Test
  void anEmptyBatchGivesAnEmptyResult() {
    INDArray none = Nd4j.create(DataType.FLOAT, 0, 3);
    assertArrayEquals(new long[] {0, 2}, fast.outputSingle(Map.of("in", none), "out").shape());
  }

  @Test
  @SuppressWarnings("try")
  void aWorkspacesArrayServesOnlyInItsScope() {
    var configuration = WorkspaceConfiguration.builder().initialSize(1 << 16).build();
    INDArray in;
    INDArray out;
    try (var scope = Nd4j.getWorkspaceManager().getAndActivateWorkspace(configuration, "calls")) {
      in = inputs.get("in").dup();
      assertTrue(in.isAttached());
      out = fast.outputSingle(Map.of("in", in), "out");
    }
    assertFalse(out.isAttached());
    assertClose(sd.outputSingle(inputs, "out"), out);
    assertFails("workspace 'calls'", () -> fast.output(Map.of("in", in), "out"));
  }

  @Test
  void badCallsNameTheirCause() {
    INDArray closed = floats(1, 5, 3).dup();
    closed.close();
    assertFails("closed", () -> fast.output(Map.of("in", closed), "out"));
    assertFails("[5, 4]", () -> fast.output(Map.of("in", floats(1, 5, 4)), "out"));
    assertFails("'label' got no array", () -> fast.output(Map.of("in", floats(1, 5, 3)), "loss"));
    assertFails("'größe😀'", () -> fast.output(inputs, "größe😀"));
    assertFails("null character", () -> fast.output(inputs, "out\0"));
    assertFails("no output", () -> fast.output(inputs));
    assertFails("no training configuration", () -> fast.fit(batch(2)));
    assertClose(sd.outputSingle(inputs, "out"), fast.outputSingle(inputs, "out"));
  }

  @Test
  void anUnsupportedOpFailsOnlyWhatNeedsIt() {
    sd.linalg.svd("singular", sd.getVariable("w"), false, false);
    assertFails("'svd'", () -> fast.output(inputs, "singular"));
    assertClose(sd.outputSingle(inputs, "out"), fast.outputSingle(inputs, "out"));
  }

  @Test
  void explainListsTheKernels() {
    assertTrue(fast.explain(inputs, List.of("out"), null).contains("kernel"));
  }

  @Test
  void threadsShareAGraphUntilItIsClosed() throws Exception {
    int threads = 6;
    CountDownLatch busy = new CountDownLatch(threads);
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    List<Future<?>> calls = new ArrayList<>();
    for (int thread = 0; thread < threads; thread++) {
      Map<String, INDArray> own = feed(batch(thread + 1));
      INDArray expected = sd.outputSingle(own, "out");
      calls.add(
          pool.submit(
              () -> {
                for (int call = 0; ; call++) {
                  assertClose(expected, fast.outputSingle(own, "out"));
                  if (call == 20) {
                    busy.countDown();
                  }
                }
              }));
    }
    boolean allWereBusy = busy.await(2, TimeUnit.MINUTES);
    fast.close();
    pool.shutdown();
    for (Future<?> call : calls) {
      Throwable end = assertThrows(ExecutionException.class, call::get).getCause();
      assertEquals("the compiled graph has been closed", end.getMessage());
    }
    assertTrue(allWereBusy);
  }
}

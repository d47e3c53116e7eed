package sdfuse;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Named.named;
import static sdfuse.Support.assertClose;
import static sdfuse.Support.assertFails;
import static sdfuse.Support.batch;
import static sdfuse.Support.elements;
import static sdfuse.Support.feed;
import static sdfuse.Support.floats;
import static sdfuse.Support.network;
import static sdfuse.Support.sharedFile;
import static sdfuse.Support.with;

import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.nd4j.autodiff.listeners.At;
import org.nd4j.autodiff.listeners.BaseListener;
import org.nd4j.autodiff.listeners.Listener;
import org.nd4j.autodiff.listeners.ListenerResponse;
import org.nd4j.autodiff.listeners.Operation;
import org.nd4j.autodiff.listeners.records.History;
import org.nd4j.autodiff.listeners.records.LossCurve;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.evaluation.regression.RegressionEvaluation;
import org.nd4j.evaluation.regression.RegressionEvaluation.Metric;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.ViewIterator;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.GradientUpdater;
import org.nd4j.linalg.learning.config.AMSGrad;
import org.nd4j.linalg.learning.config.AdaBelief;
import org.nd4j.linalg.learning.config.AdaDelta;
import org.nd4j.linalg.learning.config.AdaGrad;
import org.nd4j.linalg.learning.config.AdaMax;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.config.Nadam;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.learning.config.RmsProp;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.schedule.ExponentialSchedule;
import org.nd4j.linalg.schedule.ScheduleType;
import org.nd4j.linalg.schedule.StepSchedule;

/** Trains twin networks, one with ND4J alone, and compares their variables and updater state. */
class TrainingTest {
  private final DataSet data = batch(12);

  private static Named<Supplier<TrainingConfig.Builder>> config(
      String name, Supplier<TrainingConfig.Builder> builder) {
    return named(name, builder);
  }

  private static Stream<Named<Supplier<TrainingConfig.Builder>>> configurations() {
    Stream<IUpdater> updaters =
        Stream.of(
            new Sgd(0.1),
            new Nesterovs(0.1, 0.8),
            new AdaGrad(0.1, 1e-2),
            new RmsProp(0.01, 0.9, 1e-2),
            new AdaDelta(0.9, 1e-4),
            new Adam(0.01, 0.8, 0.9, 1e-4),
            new AMSGrad(0.01),
            new Nadam(0.01),
            new AdaMax(0.01),
            new Sgd(new ExponentialSchedule(ScheduleType.EPOCH, 0.1, 0.5)),
            new Sgd(new StepSchedule(ScheduleType.ITERATION, 0.1, 0.5, 2)));
    return Stream.concat(
        updaters.map(updater -> config(updater.toString(), () -> with(updater))),
        Stream.of(
            config("l1 and l2", () -> with(new Adam(0.01)).l1(0.1).l2(0.2)),
            config("weight decay", () -> with(new Adam(0.01)).weightDecay(0.1, true)),
            config("maximizing", () -> with(new Adam(0.01)).minimize(false))));
  }

  private static SameDiff configured(SameDiff sd, TrainingConfig.Builder config) {
    sd.setTrainingConfig(config.build());
    return sd;
  }

  private ViewIterator batches() {
    return new ViewIterator(data, 4);
  }

  private static void assertSameState(SameDiff expected, SameDiff actual) {
    for (String name : List.of("w", "b")) {
      assertClose(expected.getArrForVarName(name), actual.getArrForVarName(name));
      GradientUpdater<?> theirs = expected.getUpdaterMap().get(name);
      GradientUpdater<?> ours = actual.getUpdaterMap().get(name);
      theirs.getState().forEach((key, array) -> assertClose(array, ours.getState().get(key)));
    }
    assertEquals(
        expected.getTrainingConfig().getIterationCount(),
        actual.getTrainingConfig().getIterationCount());
    assertEquals(
        expected.getTrainingConfig().getEpochCount(), actual.getTrainingConfig().getEpochCount());
  }

  @ParameterizedTest
  @MethodSource("configurations")
  void eitherSideContinuesTheOthersTraining(Supplier<TrainingConfig.Builder> config) {
    SameDiff judge = configured(network(), config.get());
    SameDiff sd = configured(network(), config.get());
    try (var fast = Sdfuse.compile(sd)) {
      fast.fit(batches(), 2);
      sd.fit(batches(), 1);
      fast.fit(data);
      fast.applyGradients(fast.calculateGradients(feed(data), "w", "b"));
    }
    judge.fit(batches(), 3);
    judge.fit(data);
    judge.fit(data);
    assertSameState(judge, sd);
  }

  @ParameterizedTest
  @MethodSource("configurations")
  void filesCarryTheTrainingBothWays(
      Supplier<TrainingConfig.Builder> config, @TempDir Path folder) {
    SameDiff judge = configured(network(), config.get());
    judge.fit(batches(), 1);
    judge.save(folder.resolve("theirs.fb").toFile(), true);
    try (Model model = Sdfuse.load(folder.resolve("theirs.fb"))) {
      model.fit(batches(), 2);
      model.save(folder.resolve("ours.fb"));
    }
    SameDiff resumed = SameDiff.load(folder.resolve("ours.fb").toFile(), true);
    resumed.fit(batches(), 1);
    judge.fit(batches(), 3);
    assertSameState(judge, resumed);
  }

  @ParameterizedTest
  @CsvSource({"f, FLOAT", "c, DOUBLE", "f, DOUBLE"})
  void anyOrderAndDTypeTrains(char order, DataType type) {
    SameDiff judge = configured(network(floats(1, 3, 2).castTo(type)), with(new Adam(0.01)));
    SameDiff sd =
        configured(network(floats(1, 3, 2).castTo(type).dup(order)), with(new Adam(0.01)));
    try (var fast = Sdfuse.compile(sd)) {
      fast.fit(batches(), 2);
    }
    judge.fit(batches(), 2);
    assertSameState(judge, sd);
  }

  @Test
  void float16VariablesTrainAsFloat32OnesDo() {
    SameDiff judge = configured(network(), with(new Nesterovs(0.1)));
    SameDiff sd =
        configured(network(floats(1, 3, 2).castTo(DataType.FLOAT16)), with(new Nesterovs(0.1)));
    try (var fast = Sdfuse.compile(sd)) {
      fast.fit(batches(), 2);
    }
    judge.fit(batches(), 2);
    assertClose(judge.getArrForVarName("w").castTo(DataType.FLOAT16), sd.getArrForVarName("w"));
  }

  @Test
  void aChangedRateOrUpdaterTakesEffect() {
    SameDiff judge = configured(network(), with(new Sgd(0.1)));
    SameDiff sd = configured(network(), with(new Sgd(0.1)));
    try (var fast = Sdfuse.compile(sd)) {
      for (double rate : new double[] {0.1, 0.7}) {
        judge.getTrainingConfig().getUpdater().setLrAndSchedule(rate, null);
        sd.getTrainingConfig().getUpdater().setLrAndSchedule(rate, null);
        judge.fit(data);
        fast.fit(data);
      }
      assertSameState(judge, sd);

      SameDiff restarted = network(sd.getArrForVarName("w").dup());
      restarted.getArrForVarName("b").assign(sd.getArrForVarName("b"));
      configured(restarted, with(new Adam(0.1))).fit(data);
      configured(sd, with(new Adam(0.1)));
      fast.fit(data);
      assertSameState(restarted, sd);
    }
  }

  @Test
  void theHistoryHasLossesAndEvaluations() {
    Supplier<TrainingConfig.Builder> config =
        () ->
            with(new Sgd(0.1))
                .trainEvaluation("out", 0, new RegressionEvaluation())
                .validationEvaluation("out", 0, new RegressionEvaluation());
    History expected = configured(network(), config.get()).fit(batches(), 3, batches(), 2);
    try (var fast = Sdfuse.compile(configured(network(), config.get()))) {
      History history = fast.fit(batches(), 3, batches(), 2);
      assertEquals(2, history.validationEpochs());
      Metric error = Metric.MSE;
      // ND4J's own curve is all zeros, since its step computes only what the gradients need.
      assertArrayEquals(
          expected.trainingEval("out", error).stream().mapToDouble(Double::doubleValue).toArray(),
          elements(history.lossCurve().getLossValues()),
          1e-6);
      assertEquals(
          expected.finalTrainingEvaluations().getValue(error),
          history.finalTrainingEvaluations().getValue(error),
          1e-6);
      assertEquals(
          expected.finalValidationEvaluations().getValue(error),
          history.finalValidationEvaluations().getValue(error),
          1e-6);
    }
  }

  @Test
  void aListenerStopsTheTraining() {
    SameDiff sd = configured(network(), with(new Sgd(0.1)));
    Listener stopper =
        new BaseListener() {
          @Override
          public boolean isActive(Operation operation) {
            return true;
          }

          @Override
          public ListenerResponse epochEnd(SameDiff graph, At at, LossCurve curve, long millis) {
            return at.epoch() == 1 ? ListenerResponse.STOP : ListenerResponse.CONTINUE;
          }
        };
    try (var fast = Sdfuse.compile(sd)) {
      fast.fit(batches(), 9, stopper);
    }
    assertEquals(6, sd.getTrainingConfig().getIterationCount());
  }

  @Test
  void anInterruptStopsTheTrainingAtAWholeStep() {
    SameDiff judge = configured(network(), with(new Adam(0.1)));
    SameDiff sd = configured(network(), with(new Adam(0.1)));
    Listener interrupter =
        new BaseListener() {
          @Override
          public boolean isActive(Operation operation) {
            return true;
          }

          @Override
          public void epochStart(SameDiff graph, At at) {
            if (at.epoch() == 2) {
              Thread.currentThread().interrupt();
            }
          }
        };
    boolean staysInterrupted;
    try (var fast = Sdfuse.compile(sd)) {
      assertFails(
          "interrupted after 0 steps of epoch 3", () -> fast.fit(batches(), 9, interrupter));
    } finally {
      staysInterrupted = Thread.interrupted();
    }
    assertTrue(staysInterrupted);
    judge.fit(batches(), 2);
    assertSameState(judge, sd);
  }

  @Test
  void aFailedStepChangesNothing() {
    SameDiff sd = configured(network(), with(new Adam(0.1)));
    try (var fast = Sdfuse.compile(sd)) {
      assertFails("'label'", () -> fast.fit(new DataSet(floats(1, 4, 3), floats(1, 4, 7))));
      configured(sd, with(new AdaBelief()));
      assertFails("AdaBelief", () -> fast.fit(data));
    }
    assertClose(network().getArrForVarName("w"), sd.getArrForVarName("w"));
    assertEquals(0, sd.getTrainingConfig().getIterationCount());
  }

  @ParameterizedTest
  @ValueSource(strings = {"mlp_mnist.fb", "lenet_mnist.fb"})
  void realModelsTrainAsInNd4j(String name) {
    File file = sharedFile("training/" + name).toFile();
    SameDiff judge = SameDiff.load(file, true);
    SameDiff sd = SameDiff.load(file, true);
    DataSet images =
        new DataSet(floats(1, 4, 784), Nd4j.eye(10).getRows(0, 3, 4, 9).castTo(DataType.FLOAT));
    try (var fast = Sdfuse.compile(sd)) {
      for (int step = 0; step < 3; step++) {
        judge.fit(images);
        fast.fit(images);
      }
    }
    assertClose(judge.outputSingle(feed(images), "out"), sd.outputSingle(feed(images), "out"));
  }
}

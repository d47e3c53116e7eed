package sdfuse.spark;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.lit;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.nd4j.linalg.indexing.NDArrayIndex.all;
import static org.nd4j.linalg.indexing.NDArrayIndex.interval;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.SparkException;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.nd4j.autodiff.loss.LossReduce;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.ViewIterator;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Nesterovs;
import sdfuse.Sdfuse;
import sdfuse.SdfuseException;

/** Runs on two executor processes, which listen on the loopback address alone. */
class SparkTest {
  private static final int ROWS = 41;
  private static final int BATCH = 10;
  private static final int EPOCHS = 2;
  private static final INDArray FEATURES = floats(1, ROWS, 3);
  private static final INDArray LABELS = floats(2, ROWS, 2);

  /** Every third one is zero. */
  private static final INDArray WEIGHTS =
      Nd4j.arange(ROWS).fmod(3).castTo(DataType.FLOAT).reshape(ROWS, 1);

  /** The executor of each load of a model. */
  private static final List<String> LOADS = Collections.synchronizedList(new ArrayList<>());

  private static SparkSession spark;
  private static Dataset<Row> data;

  @BeforeAll
  static void start() throws IOException {
    // Spark's launcher wants this folder, though the classes come from the class path.
    Files.createDirectories(Path.of(System.getenv("SPARK_HOME"), "jars"));
    spark =
        SparkSession.builder()
            .master("local-cluster[2,1,1024]")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", false)
            .config("spark.executor.extraClassPath", System.getProperty("java.class.path"))
            .config("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
            .config("spark.scheduler.minRegisteredResourcesRatio", 1)
            .config("spark.scheduler.maxRegisteredResourcesWaitingTime", "5min")
            .config("spark.cores.max", 2)
            .config("spark.locality.wait", 0)
            .config("spark.plugins", Fault.class.getName())
            .getOrCreate();
    spark
        .sparkContext()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onTaskEnd(SparkListenerTaskEnd end) {
                if (end.taskInfo()
                    .accumulables()
                    .exists(each -> each.name().contains(SharedModel.LOADS))) {
                  LOADS.add(end.taskInfo().executorId());
                }
              }
            });
    List<Row> rows =
        IntStream.range(0, ROWS)
            .mapToObj(
                row ->
                    RowFactory.create(
                        row,
                        FEATURES.getRow(row).toFloatVector(),
                        LABELS.getRow(row).toFloatVector(),
                        WEIGHTS.getDouble(row)))
            .toList();
    var schema = StructType.fromDDL("id int, `in` array<float>, label array<float>, weight double");
    data = spark.createDataFrame(rows, schema);
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  private static INDArray floats(int seed, int rows, int columns) {
    double[] elements = new Random(seed).doubles((long) rows * columns, -1, 1).toArray();
    return Nd4j.createFromArray(elements).reshape(rows, columns).castTo(DataType.FLOAT);
  }

  /** With no mode the loss has no weights. */
  private static SameDiff network(LossReduce mode) {
    SameDiff sd = SameDiff.create();
    SDVariable in = sd.placeHolder("in", DataType.FLOAT, -1, 3);
    SDVariable label = sd.placeHolder("label", DataType.FLOAT, -1, 2);
    SDVariable weight = sd.placeHolder("weight", DataType.FLOAT, -1, 1);
    SDVariable hidden = sd.math.tanh(in.mmul(sd.var("w1", floats(3, 3, 5))));
    SDVariable out = hidden.mmul("out", sd.var("w2", floats(4, 5, 2)));
    if (mode == null) {
      sd.loss.meanSquaredError("loss", label, out, null);
    } else {
      sd.loss.meanSquaredError("loss", label, out, weight, mode);
    }
    sd.setTrainingConfig(
        TrainingConfig.builder()
            .updater(new Nesterovs(0.01, 0.9))
            .l2(0.01)
            .dataSetFeatureMapping("in", "weight")
            .dataSetLabelMapping("label")
            .build());
    return sd;
  }

  private static List<String> takeLoads() throws TimeoutException {
    spark.sparkContext().listenerBus().waitUntilEmpty();
    List<String> loads = List.copyOf(LOADS);
    LOADS.clear();
    return loads;
  }

  private static void assertEachExecutorLoadedOnce() throws TimeoutException {
    List<String> loads = takeLoads();
    assertFalse(loads.isEmpty());
    assertEquals(Set.copyOf(loads).size(), loads.size(), loads.toString());
  }

  @Test
  void scoresAreThoseOfOneProcess() throws TimeoutException {
    SameDiff sd = network(null);
    takeLoads();
    List<Row> scored =
        new SparkScorer(sd).batchSize(4).score(data.repartition(6), "out").collectAsList();
    assertEachExecutorLoadedOnce();
    assertEquals(ROWS, scored.size());
    try (var local = Sdfuse.compile(sd)) {
      INDArray expected = local.outputSingle(Map.of("in", FEATURES), "out");
      for (Row row : scored) {
        double[] scores =
            row.<Double>getList(row.fieldIndex("out")).stream().mapToDouble(x -> x).toArray();
        assertArrayEquals(expected.getRow(row.getInt(0)).toDoubleVector(), scores, 1e-6);
      }
    }
  }

  private static Stream<Arguments> reductions() {
    return Stream.of(
        Arguments.of(null, Reduction.mean()),
        Arguments.of(LossReduce.SUM, Reduction.sum()),
        Arguments.of(LossReduce.MEAN_BY_WEIGHT, Reduction.meanBy("weight")));
  }

  @ParameterizedTest
  @MethodSource("reductions")
  void trainingMatchesOneProcessOnTheSameBatches(LossReduce mode, Reduction reduction)
      throws TimeoutException {
    SameDiff distributed = network(mode);
    takeLoads();
    double[] losses = new SparkTrainer(distributed, reduction).shards(3).fit(data, BATCH, EPOCHS);
    assertEachExecutorLoadedOnce();

    SameDiff alone = network(mode);
    int batches = (ROWS + BATCH - 1) / BATCH;
    double[] expected = new double[EPOCHS];
    try (var local = Sdfuse.compile(alone)) {
      for (int step = 0; step < EPOCHS * batches; step++) {
        int first = step % batches * BATCH;
        var rows = interval(first, Math.min(ROWS, first + BATCH));
        expected[step / batches] +=
            local.step(
                    Map.of(
                        "in",
                        FEATURES.get(rows, all()),
                        "label",
                        LABELS.get(rows, all()),
                        "weight",
                        WEIGHTS.get(rows, all())))
                / batches;
      }
    }
    assertArrayEquals(expected, losses, 1e-4);
    assertArrayEquals(variablesOf(alone), variablesOf(distributed), 1e-5);
    assertEquals(EPOCHS, distributed.getTrainingConfig().getEpochCount());
  }

  private static double[] variablesOf(SameDiff sd) {
    return Nd4j.toFlattened(sd.getArrForVarName("w1"), sd.getArrForVarName("w2")).toDoubleVector();
  }

  @Test
  void aLostExecutorChangesNoBit(@TempDir Path folder) throws IOException {
    SameDiff calm = network(null);
    new SparkTrainer(calm, Reduction.mean()).shards(2).fit(data, BATCH, EPOCHS);

    SameDiff troubled = network(null);
    Path ticket = Files.createFile(folder.resolve("ticket"));
    spark.sparkContext().setLocalProperty(Fault.TICKET, ticket.toString());
    try {
      new SparkTrainer(troubled, Reduction.mean()).shards(2).fit(data, BATCH, EPOCHS);
    } finally {
      spark.sparkContext().setLocalProperty(Fault.TICKET, null);
    }
    assertFalse(Files.exists(ticket), "no executor was lost");
    assertArrayEquals(variablesOf(calm), variablesOf(troubled));
  }

  @Test
  void scoringReadsNoColumnThatItDoesNotNeed() {
    Dataset<Row> unlabelled = data.withColumn("label", lit("unknown")).coalesce(1);
    assertEquals(ROWS, new SparkScorer(network(null)).score(unlabelled, "out").count());
  }

  @Test
  void theManualsExamplesRun(@TempDir Path folder) throws Exception {
    SameDiff sd = network(null);
    sd.getTrainingConfig().setDataSetFeatureMapping(List.of("in"));
    sd.save(new File("model.fb"), /* saveUpdaterState= */ false);
    new Manual()
        .given("SameDiff", "sd", sd)
        .given("INDArray", "features", FEATURES)
        .given("INDArray", "w", floats(3, 3, 2))
        .given("INDArray", "b", floats(4, 1, 2).reshape(2))
        .given("DataSetIterator", "batches", new ViewIterator(new DataSet(FEATURES, LABELS), BATCH))
        .given("Dataset<Row>", "data", data)
        .run(folder);
    // One page trains for ten epochs in this process, and one for ten on Spark.
    assertEquals(20, sd.getTrainingConfig().getEpochCount());
  }

  @Test
  void badColumnsNameTheirCause() {
    SparkScorer scorer = new SparkScorer(network(null));
    String text =
        assertThrows(
                SdfuseException.class,
                () -> scorer.score(data.withColumn("in", col("id").cast("string")), "out"))
            .getMessage();
    assertEquals("the column 'in' must hold numbers or arrays of them, not string", text);
    String name = assertThrows(SdfuseException.class, () -> scorer.score(data, "oot")).getMessage();
    assertTrue(name.contains("did you mean 'out'"), name);
    Dataset<Row> narrow = scorer.score(data.withColumn("in", col("label")).coalesce(1), "out");
    String width = assertThrows(SparkException.class, narrow::collectAsList).getMessage();
    assertTrue(
        width.contains("'in' has 2 numbers in a row, but an example has the shape [3]"), width);
  }
}

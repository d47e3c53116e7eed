package sdfuse.bench;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.nd4j.autodiff.loss.LossReduce;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.api.OutAndGrad;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.impl.reduce.SufficientStatistics;
import org.nd4j.linalg.api.ops.impl.transforms.ReluLayer;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import sdfuse.CompiledSameDiff;

/** One row of the race: a graph with its inputs, such as "hinge:32x10" or "mlp_mnist:64". */
final class Workload {
  private static final LossReduce MODE = LossReduce.MEAN_BY_NONZERO_WEIGHT_COUNT;

  final SameDiff sd;
  final Map<String, INDArray> inputs = new HashMap<>();
  List<String> outputs = List.of("loss");
  List<String> gradients = List.of();

  /** The same work as ND4J's bare ops, without SameDiff. Null where it takes more than two. */
  Supplier<List<CustomOp>> ops;

  /** What a training row fits. Null for the others. */
  DataSet batch;

  private final Random random = new Random(1);
  private final DataType type;

  /** The numbers are those of float32 whatever the {@code type}. */
  Workload(String row, DataType type) {
    this.type = type;
    String kind = row.split(":")[0];
    long[] size = Arrays.stream(row.split(":")[1].split("x")).mapToLong(Long::parseLong).toArray();
    sd = isTraining(row) ? SameDiff.load(modelFile(kind), true) : SameDiff.create();
    switch (kind) {
      case "log_poisson", "hinge", "cosine" -> weightedLoss(kind, size);
      case "stats" -> statistics(size);
      case "relu_layer" -> reluLayer(size[0], size[1], size[2]);
      case "softmax_xent" -> crossEntropy(size);
      case "mlp_grad" -> perceptron(size[0], size[1], size[2], size[3]);
      case "mlp_mnist", "lenet_mnist" -> training(size[0]);
      default -> throw new IllegalArgumentException("there is no row '" + row + "'");
    }
  }

  static boolean isTraining(String row) {
    return row.contains("_mnist");
  }

  static boolean hasOps(String row) {
    return !isTraining(row) && !row.startsWith("mlp_grad");
  }

  static boolean hasProducts(String row) {
    return !hasOps(row) || row.startsWith("relu_layer");
  }

  static File modelFile(String row) {
    String name = row.split(":")[0] + ".fb";
    return Path.of(System.getProperty("sdfuse.shared"), "samediff-files", "training", name)
        .toFile();
  }

  private INDArray draw(DoubleSupplier element, long... shape) {
    float[] elements = new float[(int) Arrays.stream(shape).reduce(1, Math::multiplyExact)];
    for (int at = 0; at < elements.length; at++) {
      elements[at] = (float) element.getAsDouble();
    }
    return Nd4j.create(elements, shape, 'c').castTo(type);
  }

  private INDArray uniform(double bound, long... shape) {
    return draw(() -> random.nextDouble(-bound, bound), shape);
  }

  private SDVariable input(String name, INDArray array) {
    inputs.put(name, array);
    return sd.placeHolder(name, array.dataType(), array.shape());
  }

  private INDArray rowWeights(long rows) {
    return draw(() -> random.nextInt(10) == 0 ? 0 : random.nextDouble(0.5, 1.5), rows, 1);
  }

  private void differentiate(String... variables) {
    gradients = List.of(variables);
    sd.setLossVariables("loss");
  }

  private static CustomOp op(String name, long[] iargs, INDArray... operands) {
    return DynamicCustomOp.builder(name)
        .addInputs(operands)
        .addIntegerArguments(Arrays.stream(iargs).mapToInt(Math::toIntExact).toArray())
        .build();
  }

  private void weightedLoss(String kind, long[] size) {
    INDArray p = uniform(1, size);
    INDArray w = rowWeights(size[0]);
    INDArray y =
        "cosine".equals(kind)
            ? uniform(1, size)
            : draw(() -> random.nextInt("hinge".equals(kind) ? 2 : 5), size);
    SDVariable predictions = input("p", p);
    SDVariable weights = input("w", w);
    SDVariable labels = input("y", y);
    switch (kind) {
      case "hinge" -> sd.loss.hingeLoss("loss", labels, predictions, weights, MODE);
      case "cosine" -> sd.loss.cosineDistance("loss", labels, predictions, weights, MODE, 1);
      default -> sd.loss.logPoisson("loss", labels, predictions, weights, MODE, false);
    }
    differentiate("p");
    String name = "cosine".equals(kind) ? "cosine_distance_loss" : kind + "_loss";
    long[] iargs =
        "cosine".equals(kind) ? new long[] {MODE.ordinal(), 1} : new long[] {MODE.ordinal()};
    ops = () -> List.of(op(name, iargs, p, w, y), op(name + "_grad", iargs, p, w, y));
  }

  private void statistics(long[] size) {
    INDArray x = draw(random::nextDouble, size);
    INDArray axes =
        Nd4j.createFromArray(IntStream.range(0, size.length).filter(axis -> axis != 1).toArray());
    SDVariable[] results =
        new SufficientStatistics(sd, input("x", x), sd.constant(axes), null).outputVariables();
    outputs = Stream.of(results).map(SDVariable::name).toList();
    ops = () -> List.of(new SufficientStatistics(x, axes));
  }

  private void reluLayer(long rows, long features, long units) {
    INDArray x = uniform(1, rows, features);
    INDArray w = uniform(0.1, features, units);
    INDArray b = uniform(0.1, units);
    SDVariable in = input("x", x);
    outputs = List.of("out");
    if (rows > 1) {
      sd.nn.reluLayer("out", in, sd.constant(w), sd.constant(b));
      ops = () -> List.of(new ReluLayer(x, w, b));
      return;
    }
    // ND4J's relu_layer refuses a single row.
    sd.nn.relu("out", in.mmul(sd.constant(w)).add(sd.constant(b)), 0);
    ops =
        () -> {
          INDArray sum = x.mmul(w).addiRowVector(b);
          return List.of(
              DynamicCustomOp.builder("relu")
                  .addInputs(sum)
                  .addOutputs(sum)
                  .addFloatingPointArguments(0.0)
                  .build());
        };
  }

  private void crossEntropy(long[] size) {
    INDArray logits = uniform(3, size);
    INDArray labels = Nd4j.createFromArray(random.ints(size[0], 0, (int) size[1]).toArray());
    sd.loss
        .sparseSoftmaxCrossEntropy(input("logits", logits), input("labels", labels))
        .mean("loss");
    differentiate("logits");
    // The bare ops are spared the division by the number of rows.
    String name = "sparse_softmax_cross_entropy_loss_with_logits";
    ops =
        () ->
            List.of(
                op(name, new long[0], labels, logits),
                op(name + "_grad", new long[0], labels, logits));
  }

  private void perceptron(long rows, long features, long hidden, long units) {
    SDVariable x = input("x", uniform(1, rows, features));
    SDVariable first = sd.nn.reluLayer(x, weights("w1", features, hidden), weights("b1", hidden));
    SDVariable second =
        sd.nn.reluLayer(first, weights("w2", hidden, hidden), weights("b2", hidden));
    SDVariable out = sd.nn.linear(second, weights("w3", hidden, units), weights("b3", units));
    SDVariable labels = input("y", draw(() -> random.nextInt(5), rows, units));
    sd.loss.logPoisson("loss", labels, out, input("w", rowWeights(rows)), MODE, false);
    differentiate("w1", "b1", "w2", "b2", "w3", "b3");
  }

  private SDVariable weights(String name, long... shape) {
    return sd.var(name, uniform(1 / Math.sqrt(shape[0]), shape));
  }

  private void training(long rows) {
    INDArray labels = Nd4j.zeros(type, rows, 10);
    for (long row = 0; row < rows; row++) {
      labels.putScalar(row, random.nextInt(10), 1);
    }
    batch = new DataSet(draw(random::nextDouble, rows, 784), labels);
    inputs.put("in", batch.getFeatures());
    inputs.put("label", labels);
  }

  /** The outputs and then the gradients, from SameDiff itself. */
  List<INDArray> onSameDiff() {
    if (gradients.isEmpty()) {
      return inOrder(new OutAndGrad(sd.output(inputs, outputs), Map.of()));
    }
    if (sd.getFunction("grad") == null) {
      sd.createGradFunction(gradients.toArray(String[]::new));
    }
    return inOrder(sd.calculateGradientsAndOutputs(inputs, outputs, gradients));
  }

  List<INDArray> on(CompiledSameDiff compiled) {
    return inOrder(compiled.calculateGradientsAndOutputs(inputs, outputs, gradients));
  }

  private List<INDArray> inOrder(OutAndGrad results) {
    List<INDArray> arrays = new ArrayList<>();
    outputs.forEach(name -> arrays.add(results.getOutputs().get(name)));
    gradients.forEach(name -> arrays.add(results.getGradients().get(name)));
    return arrays;
  }
}

package sdfuse.spark;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.storage.StorageLevel;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.api.OutAndGrad;
import org.nd4j.linalg.api.ndarray.INDArray;
import sdfuse.CompiledSameDiff;
import sdfuse.Model;
import sdfuse.Sdfuse;
import sdfuse.SdfuseException;

/**
 * Synchronous data-parallel training of a SameDiff with its own training configuration. In each
 * step the executors compute the gradients of their parts of one batch, and the driver adds them in
 * a fixed order and updates the SameDiff. A task changes nothing, so it may be lost or repeated.
 */
public final class SparkTrainer {
  private final SameDiff sameDiff;
  private final Reduction reduction;
  private int shards;

  public SparkTrainer(SameDiff sameDiff, Reduction reduction) {
    this.sameDiff = sameDiff;
    this.reduction = reduction;
  }

  /** The number of tasks that share a batch. By default it is Spark's default parallelism. */
  public SparkTrainer shards(int count) {
    if (count < 1) {
      throw new SdfuseException("the number of shards must be positive, but is " + count);
    }
    shards = count;
    return this;
  }

  /**
   * Takes the rows in their order, {@code batchSize} at a time. Each placeholder takes the column
   * of its name. Returns each epoch's mean loss.
   */
  public double[] fit(Dataset<Row> data, int batchSize, int epochs) {
    if (batchSize < 1 || epochs < 1) {
      throw new SdfuseException(
          "the batch size and the number of epochs must be positive, but are %d and %d"
              .formatted(batchSize, epochs));
    }
    if (sameDiff.getTrainingConfig() == null) {
      throw new SdfuseException("the SameDiff has no training configuration");
    }
    var context = JavaSparkContext.fromSparkContext(data.sparkSession().sparkContext());
    int count = Math.min(batchSize, shards > 0 ? shards : context.defaultParallelism());
    try (CompiledSameDiff local = Sdfuse.compile(sameDiff)) {
      Job job = jobFor(local, data, count);
      JavaRDD<Shard> dealt =
          Shard.deal(data, batchSize, count).persist(StorageLevel.MEMORY_AND_DISK());
      try {
        return train(local, job, dealt, epochs);
      } finally {
        dealt.unpersist(false);
      }
    }
  }

  private Job jobFor(CompiledSameDiff local, Dataset<Row> data, int count) {
    sameDiff.setLossVariables(local.losses().toArray(String[]::new));
    ByteBuffer file = sameDiff.asFlatBuffers(/* includeUpdaterState= */ false);
    List<String> losses = local.losses();
    Columns columns = new Columns(local.inputsOf(reduction.outputs(losses), null), data.schema());
    return new Job(
        new SharedModel(data, file), columns, reduction, losses, local.trainedVariables(), count);
  }

  private double[] train(CompiledSameDiff local, Job job, JavaRDD<Shard> dealt, int epochs) {
    int batches = dealt.map(shard -> shard.batches().size()).reduce(Math::max);
    if (batches == 0) {
      throw new SdfuseException("there are no rows to train on");
    }
    double[] losses = new double[epochs];
    for (int epoch = 0; epoch < epochs; epoch++) {
      for (long batch = 0; batch < batches; batch++) {
        losses[epoch] += step(local, job, dealt, batch) / batches;
      }
      sameDiff.getTrainingConfig().incrementEpochCount();
    }
    return losses;
  }

  private double step(CompiledSameDiff local, Job job, JavaRDD<Shard> dealt, long batch) {
    Map<String, Elements> values = new HashMap<>();
    job.variables.forEach(name -> values.put(name, Elements.of(sameDiff.getArrForVarName(name))));
    Broadcast<Map<String, Elements>> shared =
        JavaSparkContext.fromSparkContext(dealt.context()).broadcast(values);
    int iteration = sameDiff.getTrainingConfig().getIterationCount();
    List<Part> parts;
    try {
      parts = dealt.flatMap(new Task(job, shared, batch, iteration)).collect();
    } finally {
      shared.unpersist(false);
    }

    double totalWeight = parts.stream().mapToDouble(Part::weight).sum();
    double loss = 0;
    Map<String, INDArray> gradients = new HashMap<>();
    for (Part part : parts) {
      double share = reduction.share(part.weight, totalWeight);
      loss += share * part.loss;
      part.gradients.forEach(
          (name, gradient) ->
              gradients.merge(name, gradient.toArray().muli(share), SparkTrainer::addAndClose));
    }
    local.applyGradients(gradients);
    gradients.values().forEach(INDArray::close);
    return loss;
  }

  private static INDArray addAndClose(INDArray sum, INDArray term) {
    try (term) {
      return sum.addi(term);
    }
  }

  /** What stays the same in every step. */
  private record Job(
      SharedModel model,
      Columns columns,
      Reduction reduction,
      List<String> losses,
      List<String> variables,
      int shards)
      implements Serializable {}

  /** What one shard adds to a step. */
  private record Part(double weight, double loss, Map<String, Elements> gradients)
      implements Serializable {}

  private record Task(Job job, Broadcast<Map<String, Elements>> values, long batch, long iteration)
      implements FlatMapFunction<Shard, Part> {
    @Override
    public Iterator<Part> call(Shard shard) {
      List<Row> rows = shard.batches().get(batch);
      if (rows == null) {
        return Collections.emptyIterator();
      }
      OutAndGrad results = differentiate(job.columns.batchOf(rows), shard.index());
      Map<String, INDArray> outputs = results.getOutputs();
      double loss =
          job.losses.stream()
              .mapToDouble(name -> outputs.get(name).sumNumber().doubleValue())
              .sum();
      Map<String, Elements> gradients = new HashMap<>();
      results.getGradients().forEach((name, array) -> gradients.put(name, Elements.of(array)));
      results.getGradients().values().forEach(INDArray::close);
      return List.of(new Part(job.reduction.weightOf(rows.size(), outputs), loss, gradients))
          .iterator();
    }

    private OutAndGrad differentiate(Map<String, INDArray> inputs, int shard) {
      List<String> outputs = job.reduction.outputs(job.losses);
      Model model = job.model.get();
      // A straggler from an earlier step may share the model.
      synchronized (model) {
        values
            .value()
            .forEach(
                (name, elements) -> {
                  try (INDArray array = elements.toArray()) {
                    model.assign(name, array);
                  }
                });
        // Each shard of each step draws its own masks for dropout.
        model.setProgress(iteration * job.shards + shard, 0);
        return model.calculateGradientsAndOutputs(inputs, outputs, job.variables);
      }
    }
  }
}

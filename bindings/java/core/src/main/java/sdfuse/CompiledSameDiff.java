package sdfuse;

import java.util.List;
import java.util.Map;
import org.nd4j.autodiff.listeners.Listener;
import org.nd4j.autodiff.listeners.records.History;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.adapter.MultiDataSetIteratorAdapter;
import org.nd4j.linalg.dataset.api.DataSet;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.iterator.MultiDataSetIterator;
import org.nd4j.linalg.learning.regularization.Regularization;
import org.nd4j.linalg.learning.regularization.Regularization.ApplyStep;

/**
 * Runs a live SameDiff as fused native code. The two have one set of variables, one updater state
 * and one training configuration, so calls on either may follow each other in any order. A change
 * to the SameDiff's graph makes the next call compile again.
 */
public final class CompiledSameDiff extends CompiledGraph {
  private final SameDiff source;
  private final int threads;
  private Link link;

  CompiledSameDiff(SameDiff source, int threads) {
    this.source = source;
    this.threads = threads;
    link = new Link(source, threads);
  }

  public SameDiff sameDiff() {
    return source;
  }

  /** The values whose sum is differentiated and minimized. */
  public List<String> losses() {
    return Internals.lossesOf(source);
  }

  /** The float variables that the losses depend on. */
  public List<String> trainedVariables() {
    return Internals.trainedVariables(source, losses());
  }

  /**
   * Runs the forward pass, the backward pass and the update as one native call, and counts an
   * iteration. Returns the sum of the losses before the update.
   */
  public double step(Map<String, INDArray> placeholders) {
    return useAlone(
        unused -> {
          TrainingConfig config = Internals.configOf(source);
          List<String> losses = losses();
          if (!link.canTrain(config, losses)) {
            relink();
          }
          link.prepareStep(config, losses);
          double loss = link.graph().step(feed(placeholders));
          link.push();
          config.incrementIterationCount();
          return loss;
        });
  }

  /**
   * Ends a step whose gradients were computed elsewhere, with ND4J's own updater, and counts an
   * iteration. It overwrites the gradients.
   */
  public void applyGradients(Map<String, INDArray> gradients) {
    runAlone(
        unused -> {
          TrainingConfig config = Internals.configOf(source);
          var updaters = Internals.updatersOf(source);
          for (String name : gradients.keySet()) {
            if (!updaters.containsKey(name)) {
              throw new SdfuseException("'" + name + "' is no float variable");
            }
          }
          gradients.forEach(
              (name, update) -> {
                INDArray variable = source.getArrForVarName(name);
                // The penalties shrink the weights even while the loss is maximized.
                int sign = config.isMinimize() ? 1 : -1;
                regularize(config, ApplyStep.BEFORE_UPDATER, variable, update.muli(sign));
                updaters
                    .get(name)
                    .applyUpdater(
                        update.muli(sign), config.getIterationCount(), config.getEpochCount());
                regularize(config, ApplyStep.POST_UPDATER, variable, update.muli(sign));
                variable.subi(update);
              });
          config.incrementIterationCount();
        });
  }

  private static void regularize(
      TrainingConfig config, ApplyStep step, INDArray variable, INDArray update) {
    int iteration = config.getIterationCount();
    int epoch = config.getEpochCount();
    var updater = config.getUpdater();
    double rate = updater.hasLearningRate() ? updater.getLearningRate(iteration, epoch) : 1;
    List<Regularization> all = config.getRegularization();
    for (Regularization each : all == null ? List.<Regularization>of() : all) {
      if (each.applyStep() == step) {
        each.apply(variable, update, rate, iteration, epoch);
      }
    }
  }

  /** One step, which counts no epoch. */
  public History fit(MultiDataSet batch, Listener... listeners) {
    return new Fit(this, listeners).oneBatch(batch);
  }

  public History fit(DataSet batch, Listener... listeners) {
    return fit(batch.toMultiDataSet(), listeners);
  }

  public History fit(MultiDataSetIterator batches, int epochs, Listener... listeners) {
    return fit(batches, epochs, null, 1, listeners);
  }

  public History fit(DataSetIterator batches, int epochs, Listener... listeners) {
    return fit(new MultiDataSetIteratorAdapter(batches), epochs, listeners);
  }

  /** Also evaluates {@code validation}, unless it is null, after the first of every few epochs. */
  public History fit(
      MultiDataSetIterator batches,
      int epochs,
      MultiDataSetIterator validation,
      int validationFrequency,
      Listener... listeners) {
    return new Fit(this, listeners).epochs(batches, epochs, validation, validationFrequency);
  }

  public History fit(
      DataSetIterator batches,
      int epochs,
      DataSetIterator validation,
      int validationFrequency,
      Listener... listeners) {
    return fit(
        new MultiDataSetIteratorAdapter(batches),
        epochs,
        validation == null ? null : new MultiDataSetIteratorAdapter(validation),
        validationFrequency,
        listeners);
  }

  @Override
  NativeGraph graph() {
    return link.graph();
  }

  @Override
  boolean isStale() {
    return !link.isCurrent();
  }

  @Override
  void refresh() {
    if (!link.pull()) {
      relink();
    }
  }

  private void relink() {
    Link fresh = new Link(source, threads);
    link.graph().close();
    link = fresh;
    link.pull();
  }

  @Override
  List<String> lossNames() {
    return losses();
  }

  @Override
  DataMapping dataMapping() {
    return DataMapping.of(Internals.configOf(source));
  }

  @Override
  INDArray fallback(String placeholder) {
    return source.getArrForVarName(placeholder);
  }
}

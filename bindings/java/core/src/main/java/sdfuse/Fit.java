package sdfuse;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.nd4j.autodiff.listeners.At;
import org.nd4j.autodiff.listeners.Listener;
import org.nd4j.autodiff.listeners.ListenerResponse;
import org.nd4j.autodiff.listeners.ListenerVariables;
import org.nd4j.autodiff.listeners.Loss;
import org.nd4j.autodiff.listeners.Operation;
import org.nd4j.autodiff.listeners.impl.HistoryListener;
import org.nd4j.autodiff.listeners.records.History;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.autodiff.samediff.internal.SameDiffOp;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.dataset.api.iterator.MultiDataSetIterator;

/** One call of {@code fit}: the steps, and what SameDiff's listeners hear of them. */
final class Fit {
  private final CompiledSameDiff compiled;
  private final SameDiff source;
  private final TrainingConfig config;
  private final HistoryListener history;
  private final List<Listener> listeners = new ArrayList<>();
  private final List<String> lossName;
  private final List<String> watchedInTraining;
  private long lastStepEnd = System.currentTimeMillis();

  Fit(CompiledSameDiff compiled, Listener... given) {
    this.compiled = compiled;
    source = compiled.sameDiff();
    config = Internals.configOf(source);
    history = new HistoryListener(config);
    listeners.add(history);
    listeners.addAll(source.getListeners());
    listeners.addAll(List.of(given));
    listeners.removeIf(listener -> !listener.isActive(Operation.TRAINING));
    lossName = Epochs.nameOfSum(compiled.losses());
    watchedInTraining = watchedIn(Operation.TRAINING);
  }

  History oneBatch(MultiDataSet batch) {
    listeners.forEach(listener -> listener.operationStart(source, Operation.TRAINING));
    step(batch);
    return finish();
  }

  History epochs(
      MultiDataSetIterator batches, int count, MultiDataSetIterator validation, int frequency) {
    Epochs epochs = new Epochs(batches, count, compiled.losses());
    listeners.forEach(listener -> listener.operationStart(source, Operation.TRAINING));
    boolean goesOn = true;
    for (int epoch = 0; goesOn && epochs.start(); epoch++) {
      listeners.forEach(listener -> listener.epochStart(source, now(Operation.TRAINING)));
      long start = System.currentTimeMillis();
      epochs.train(this::step);
      long millis = System.currentTimeMillis() - start;
      goesOn =
          allGoOn(each -> each.epochEnd(source, now(Operation.TRAINING), epochs.curve(), millis));
      if (goesOn && validation != null && (frequency <= 0 || epoch % frequency == 0)) {
        goesOn = validate(validation);
      }
      config.incrementEpochCount();
    }
    return finish();
  }

  private History finish() {
    listeners.forEach(listener -> listener.operationEnd(source, Operation.TRAINING));
    return history.getReport();
  }

  private double step(MultiDataSet batch) {
    At at = now(Operation.TRAINING);
    long waited = System.currentTimeMillis() - lastStepEnd;
    listeners.forEach(listener -> listener.iterationStart(source, at, batch, waited));
    Map<String, INDArray> placeholders = DataMapping.of(config).placeholders(batch);
    showActivations(watchedInTraining, placeholders, at, batch);
    double total = compiled.step(placeholders);
    Loss loss = new Loss(lossName, new double[] {total});
    listeners.forEach(listener -> listener.iterationDone(source, at, batch, loss));
    lastStepEnd = System.currentTimeMillis();
    return total;
  }

  private boolean validate(MultiDataSetIterator batches) {
    Operation operation = Operation.TRAINING_VALIDATION;
    List<String> watched = watchedIn(operation);
    long start = System.currentTimeMillis();
    listeners.forEach(listener -> listener.operationStart(source, operation));
    CompiledGraph.rewindIfSpent(batches);
    while (batches.hasNext()) {
      MultiDataSet batch = batches.next();
      showActivations(watched, DataMapping.of(config).placeholders(batch), now(operation), batch);
    }
    listeners.forEach(listener -> listener.operationEnd(source, operation));
    long millis = System.currentTimeMillis() - start;
    return allGoOn(listener -> listener.validationDone(source, now(Operation.TRAINING), millis));
  }

  private List<String> watchedIn(Operation operation) {
    Set<String> names = new LinkedHashSet<>();
    for (Listener listener : listeners) {
      ListenerVariables required = listener.requiredVariables(source);
      if (required != null) {
        names.addAll(required.requiredVariables(operation));
      }
    }
    return List.copyOf(names);
  }

  /** A fused step keeps no activation, so those that listeners ask for take a call of their own. */
  private void showActivations(
      List<String> names, Map<String, INDArray> placeholders, At at, MultiDataSet batch) {
    if (names.isEmpty()) {
      return;
    }
    compiled
        .output(placeholders, names)
        .forEach(
            (name, array) -> {
              SameDiffOp op = source.getOps().get(source.getVariables().get(name).getOutputOfOp());
              listeners.forEach(
                  each -> each.activationAvailable(source, at, batch, op, name, array));
            });
  }

  /** Every listener hears of the event, even after one has asked to stop. */
  private boolean allGoOn(Function<Listener, ListenerResponse> event) {
    return !listeners.stream().map(event).toList().contains(ListenerResponse.STOP);
  }

  private At now(Operation operation) {
    long thread = Thread.currentThread().getId();
    return new At(config.getEpochCount(), config.getIterationCount(), 0, thread, null, operation);
  }
}

package sdfuse;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.bytedeco.javacpp.BytePointer;
import org.nd4j.autodiff.samediff.ArrayHolder;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.learning.GradientUpdater;

/**
 * A native copy of a SameDiff's graph that uses the SameDiff's own arrays, so that either side sees
 * what the other writes.
 */
final class Link {
  /**
   * Larger float constants are shared like variables, because comparing them at each call would
   * cost more than compiling them in gains.
   */
  private static final long MAX_FROZEN_ELEMENTS = 1024;

  private record Shared(
      String name, boolean isConstant, DataType dtype, long[] shape, SharedArray memory) {}

  /** A constant that is compiled into the code. */
  private record Frozen(String name, SharedArray.Identity array, ByteBuffer now, ByteBuffer then) {
    static Frozen of(String name, INDArray array) {
      ByteBuffer now = ByteBuffer.allocate(0);
      if (!array.isEmpty() && !array.isS()) {
        long bytes = array.data().length() * array.data().getElementSize();
        now =
            new BytePointer(array.data().addressPointer()).capacity(bytes).limit(bytes).asBuffer();
      }
      ByteBuffer then = ByteBuffer.allocate(now.remaining()).put(now.duplicate()).flip();
      return new Frozen(name, new SharedArray.Identity(array), now, then);
    }
  }

  private final SameDiff source;
  private final Structure structure;
  private final String settings;
  private final NativeGraph graph;
  private final List<Shared> shared = new ArrayList<>();
  private final List<Frozen> frozen = new ArrayList<>();
  private final Map<List<String>, SharedArray> updaterState = new HashMap<>();
  private List<String> trainedLosses;

  Link(SameDiff source, int threads) {
    this.source = source;
    long address = Native.loadBytes(Sdfuse.bytesOf(Internals.flatBufferOf(source)));
    graph = new NativeGraph(address, threads, /* allowsDefaults= */ false);
    structure = new Structure(source);
    settings = settingsOf(source.getTrainingConfig());
    graph.names(Native.VARIABLES).forEach(name -> addShared(name, false));
    for (String name : graph.names(Native.CONSTANTS)) {
      INDArray array = source.getConstantArrays().getArray(name);
      if (array != null && array.dataType().isFPType() && array.length() > MAX_FROZEN_ELEMENTS) {
        Native.makeTrainable(address, graph.find(name));
        addShared(name, true);
      } else if (array != null) {
        frozen.add(Frozen.of(name, array));
      }
    }
  }

  private void addShared(String name, boolean isConstant) {
    INDArray array = holder(isConstant).getArray(name);
    long value = graph.find(name);
    if (!array.isEmpty()) {
      SharedArray memory =
          new SharedArray(array.dataType(), view -> Native.share(graph.address(), value, view));
      shared.add(new Shared(name, isConstant, array.dataType(), array.shape().clone(), memory));
    }
  }

  private ArrayHolder holder(boolean isConstant) {
    return isConstant ? source.getConstantArrays() : source.getVariablesArrays();
  }

  private INDArray arrayOf(Shared value) {
    return holder(value.isConstant).getArray(value.name);
  }

  /** What a compiled step depends on. ND4J's classes print each of their fields. */
  private static String settingsOf(TrainingConfig config) {
    return config == null
        ? ""
        : config.getUpdater() + " " + config.getRegularization() + " " + config.isMinimize();
  }

  NativeGraph graph() {
    return graph;
  }

  private boolean hasSameCode() {
    for (Frozen constant : frozen) {
      if (!constant.array.describes(source.getConstantArrays().getArray(constant.name))
          || !constant.now.equals(constant.then)) {
        return false;
      }
    }
    return structure.describes(source);
  }

  boolean isCurrent() {
    for (Shared value : shared) {
      INDArray now = arrayOf(value);
      if (now == null || !value.memory.isCurrent(now)) {
        return false;
      }
    }
    return hasSameCode();
  }

  /**
   * Takes up the SameDiff's arrays. Returns false if it has changed so that it needs a new link.
   */
  boolean pull() {
    for (Shared value : shared) {
      INDArray now = arrayOf(value);
      if (now == null
          || now.dataType() != value.dtype
          || !Arrays.equals(now.shape(), value.shape)) {
        return false;
      }
      value.memory.pull(now);
    }
    return hasSameCode();
  }

  boolean canTrain(TrainingConfig config, List<String> losses) {
    return settings.equals(settingsOf(config))
        && (trainedLosses == null || trainedLosses.equals(losses));
  }

  /** Makes the graph ready for one step, after which the caller must {@link #push}. */
  void prepareStep(TrainingConfig config, List<String> losses) {
    if (!graph.hasTrainer()) {
      Native.setLosses(graph.address(), graph.find(losses));
      graph.createTrainer(Internals.trainedVariables(source, losses));
      trainedLosses = losses;
    }
    Map<String, GradientUpdater<?>> updaters = Internals.updatersOf(source);
    for (Shared variable : shared) {
      GradientUpdater<?> updater = variable.isConstant ? null : updaters.get(variable.name);
      if (updater != null) {
        updater.getState().forEach((key, array) -> stateOf(variable, key).pull(array));
      }
    }
    Native.setProgress(graph.address(), config.getIterationCount(), config.getEpochCount());
  }

  private SharedArray stateOf(Shared variable, String key) {
    return updaterState.computeIfAbsent(
        List.of(variable.name, key),
        unused -> {
          long value = graph.find(variable.name);
          return new SharedArray(
              variable.dtype == DataType.DOUBLE ? DataType.DOUBLE : DataType.FLOAT,
              view -> Native.shareUpdaterState(graph.address(), value, Native.utf8(key), view));
        });
  }

  void push() {
    shared.forEach(value -> value.memory.push());
    updaterState.values().forEach(SharedArray::push);
  }
}

package sdfuse;

import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.autodiff.samediff.VariableType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.GradientUpdater;
import org.nd4j.linalg.learning.config.IUpdater;

/** What SameDiff does for itself before it trains, and offers no public method for. */
final class Internals {
  private Internals() {}

  static ByteBuffer flatBufferOf(SameDiff source) {
    try {
      return source.asFlatBuffers(/* includeUpdaterState= */ false);
    } catch (RuntimeException error) {
      throw new SdfuseException("SameDiff cannot export its graph: " + error.getMessage(), error);
    }
  }

  static TrainingConfig configOf(SameDiff source) {
    if (source.getTrainingConfig() == null) {
      throw new SdfuseException("the SameDiff has no training configuration");
    }
    return source.getTrainingConfig();
  }

  /** The graph's own, or else its configuration's, or else its only unused result. */
  static List<String> lossesOf(SameDiff source) {
    TrainingConfig config = source.getTrainingConfig();
    List<String> losses = source.getLossVariables();
    if (losses.isEmpty() && config != null && config.getLossVariables() != null) {
      losses = config.getLossVariables();
    }
    if (!losses.isEmpty()) {
      return List.copyOf(losses);
    }
    List<?> unused = (List<?>) invoke(source, "bestGuessLossVariables");
    if (unused.size() != 1) {
      throw new SdfuseException("the SameDiff names no loss; call its setLossVariables");
    }
    return List.of((String) unused.get(0));
  }

  /** The float variables that the losses depend on. */
  static List<String> trainedVariables(SameDiff source, List<String> losses) {
    Set<String> reached = new LinkedHashSet<>();
    Deque<String> pending = new ArrayDeque<>(losses);
    while (!pending.isEmpty()) {
      String name = pending.pop();
      String op = source.getVariables().get(name).getOutputOfOp();
      if (reached.add(name) && op != null && source.getOps().get(op).getInputsToOp() != null) {
        pending.addAll(source.getOps().get(op).getInputsToOp());
      }
    }
    List<String> trained = reached.stream().filter(n -> isTrained(source.getVariable(n))).toList();
    if (trained.isEmpty()) {
      throw new SdfuseException("the losses " + losses + " depend on no float variable");
    }
    return trained;
  }

  private static boolean isTrained(SDVariable variable) {
    return variable.getVariableType() == VariableType.VARIABLE && variable.dataType().isFPType();
  }

  /**
   * The updater of each float variable, as the configuration now has it. The state of an updater of
   * another class is dropped.
   */
  @SuppressWarnings("try")
  static Map<String, GradientUpdater<?>> updatersOf(SameDiff source) {
    IUpdater wanted = configOf(source).getUpdater();
    Map<String, GradientUpdater<?>> updaters = new HashMap<>();
    try (MemoryWorkspace ignored = Nd4j.getMemoryManager().scopeOutOfWorkspaces()) {
      if (!source.isInitializedTraining()) {
        invoke(source, "initializeTraining");
      }
      for (String name : source.getVariablesArrays().arrayNames()) {
        INDArray array = source.getVariablesArrays().getArray(name);
        if (array.dataType().isFPType()) {
          GradientUpdater<?> updater = conforming(source.getUpdaterMap().get(name), wanted, array);
          source.getUpdaterMap().put(name, updater);
          updaters.put(name, updater);
        }
      }
    }
    return updaters;
  }

  private static GradientUpdater<?> conforming(
      GradientUpdater<?> old, IUpdater wanted, INDArray variable) {
    if (old != null && old.getConfig().getClass() == wanted.getClass()) {
      return old.getConfig() == wanted ? old : wanted.instantiate(old.getState(), false);
    }
    long size = wanted.stateSize(variable.length());
    INDArray state = size == 0 ? null : Nd4j.createUninitialized(variable.dataType(), 1, size);
    GradientUpdater<?> fresh = wanted.instantiate(state, false);
    fresh.setStateViewArray(state, variable.shape(), variable.ordering(), true);
    return fresh;
  }

  private static Object invoke(SameDiff source, String name) {
    try {
      Method method = SameDiff.class.getDeclaredMethod(name);
      method.setAccessible(true);
      return method.invoke(source);
    } catch (ReflectiveOperationException error) {
      throw new SdfuseException("SameDiff's " + name + " failed", error);
    }
  }
}

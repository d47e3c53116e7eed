package sdfuse;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import org.nd4j.autodiff.functions.DifferentialFunction;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.internal.SameDiffOp;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.ReduceOp;
import org.nd4j.linalg.api.ops.ScalarOp;

/** A SameDiff's ops and their links at one moment. SameDiff itself reports no change. */
final class Structure {
  private record Node(
      DifferentialFunction op, List<String> inputs, List<String> outputs, Object[] arguments) {
    boolean describes(SameDiffOp now) {
      return op == now.getOp()
          && Objects.equals(inputs, now.getInputsToOp())
          && Objects.equals(outputs, now.getOutputsOfOp())
          && Arrays.deepEquals(arguments, argumentsOf(op));
    }
  }

  private final List<Node> nodes = new ArrayList<>();
  private final int numVariables;

  Structure(SameDiff source) {
    numVariables = source.getVariables().size();
    for (SameDiffOp op : source.getOps().values()) {
      nodes.add(
          new Node(
              op.getOp(),
              copyOf(op.getInputsToOp()),
              copyOf(op.getOutputsOfOp()),
              argumentsOf(op.getOp())));
    }
  }

  private static List<String> copyOf(List<String> names) {
    return names == null ? null : new ArrayList<>(names);
  }

  private static Object[] argumentsOf(DifferentialFunction op) {
    if (op instanceof CustomOp custom) {
      return new Object[] {custom.iArgs(), custom.tArgs(), custom.bArgs(), custom.dArgs()};
    }
    if (op instanceof ScalarOp withScalar) {
      INDArray scalar = withScalar.scalar();
      return new Object[] {scalar == null || scalar.wasClosed() ? null : scalar.getDouble(0)};
    }
    if (op instanceof ReduceOp reduction) {
      int[] axes = op.getDimensions();
      return new Object[] {axes == null ? null : axes.clone(), reduction.isKeepDims()};
    }
    return new Object[0];
  }

  boolean describes(SameDiff source) {
    if (source.getVariables().size() != numVariables || source.getOps().size() != nodes.size()) {
      return false;
    }
    Iterator<Node> known = nodes.iterator();
    for (SameDiffOp op : source.getOps().values()) {
      if (!known.next().describes(op)) {
        return false;
      }
    }
    return true;
  }
}

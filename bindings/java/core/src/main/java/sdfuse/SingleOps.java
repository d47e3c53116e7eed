package sdfuse;

import java.lang.ref.Reference;
import java.util.Arrays;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.BaseReduceOp;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.Op;
import org.nd4j.linalg.api.ops.ScalarOp;
import org.nd4j.linalg.api.ops.TransformOp;
import org.nd4j.linalg.api.ops.impl.summarystats.Variance;

/** Runs ND4J's op objects. A legacy op's fields become the argument lists of a custom op. */
final class SingleOps {
  private record Arguments(long[] iargs, double[] targs, boolean[] bargs, DataType... dargs) {}

  private SingleOps() {}

  static INDArray[] exec(CustomOp op) {
    if (op.numSArguments() > 0) {
      throw new SdfuseException("the op '" + op.opName() + "' has string arguments");
    }
    INDArray[] inputs = op.inputArguments().toArray(INDArray[]::new);
    INDArray[] given = op.outputArguments().toArray(INDArray[]::new);
    if (given.length == 0 && op.isInplaceCall()) {
      given = Arrays.copyOf(inputs, 1);
    }
    Arguments arguments = new Arguments(op.iArgs(), op.tArgs(), op.bArgs(), op.dArgs());
    INDArray[] results = run(op.opName(), inputs, arguments, given);
    if (given.length == 0) {
      op.addOutputArgument(results);
    }
    return results;
  }

  static INDArray exec(Op op) {
    INDArray[] inputs = op.y() == null ? new INDArray[] {op.x()} : new INDArray[] {op.x(), op.y()};
    INDArray[] given = op.z() == null ? new INDArray[0] : new INDArray[] {op.z()};
    op.setZ(run(op.opName(), inputs, argumentsOf(op), given)[0]);
    return op.z();
  }

  private static Arguments argumentsOf(Op op) {
    if (op instanceof ScalarOp scalarOp && op.y() == null && scalarOp.scalar().length() == 1) {
      return new Arguments(
          new long[0], new double[] {scalarOp.scalar().getDouble(0)}, new boolean[0]);
    }
    if (op instanceof BaseReduceOp reduction && !reduction.isEmptyReduce()) {
      // ND4J says "all axes" with the largest int.
      INDArray given = reduction.dimensions();
      long[] axes =
          Arrays.stream(given == null || given.isEmpty() ? new int[0] : given.toIntVector())
              .filter(axis -> axis != Integer.MAX_VALUE)
              .asLongStream()
              .toArray();
      boolean[] flags =
          op instanceof Variance variance
              ? new boolean[] {reduction.isKeepDims(), variance.isBiasCorrected()}
              : new boolean[] {reduction.isKeepDims()};
      return new Arguments(axes, new double[0], flags);
    }
    if (op instanceof TransformOp && hasOnlyZeros(op.extraArgs())) {
      return new Arguments(new long[0], new double[0], new boolean[0]);
    }
    throw new SdfuseException("sdfuse does not support the op '" + op.opName() + "' in this form");
  }

  /** The logical ops carry the value that counts as false. */
  private static boolean hasOnlyZeros(Object[] extras) {
    return extras == null
        || Arrays.stream(extras).allMatch(each -> each instanceof Number n && n.doubleValue() == 0);
  }

  private static INDArray[] run(
      String name, INDArray[] inputs, Arguments arguments, INDArray[] outputs) {
    int[] dargs = new int[arguments.dargs.length];
    Arrays.setAll(dargs, index -> arguments.dargs[index].toInt());
    Results results = new Results();
    try {
      Native.exec(
          Native.utf8(name),
          Views.encode(inputs),
          arguments.iargs,
          arguments.targs,
          arguments.bargs,
          dargs,
          outputs.length == 0 ? null : Views.encode(outputs),
          results);
    } finally {
      Reference.reachabilityFence(inputs);
    }
    return outputs.length == 0 ? results.arrays().toArray(INDArray[]::new) : outputs;
  }
}

package sdfuse;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.Op;

/**
 * Runs SameDiff graphs, model files and ND4J's ops as fused native code.
 *
 * <pre>{@code
 * try (var fast = Sdfuse.compile(sameDiff)) {
 *   fast.fit(batches, 10);
 *   INDArray scores = fast.outputSingle(Map.of("in", features), "out");
 * }
 * }</pre>
 *
 * <p>Where a method takes {@code threads}, it is the most that one call uses, and 0 is all.
 */
public final class Sdfuse {
  private Sdfuse() {}

  public static CompiledSameDiff compile(SameDiff sameDiff) {
    return compile(sameDiff, 0);
  }

  public static CompiledSameDiff compile(SameDiff sameDiff, int threads) {
    return new CompiledSameDiff(sameDiff, threads);
  }

  /** Reads a SameDiff, ONNX or MLIR file, whatever its extension. */
  public static Model load(Path file) {
    return load(file, 0);
  }

  public static Model load(Path file, int threads) {
    return new Model(Native.load(Native.path(file)), threads);
  }

  /** Reads the remaining bytes as a file, and leaves the buffer as it is. */
  public static Model load(ByteBuffer contents) {
    return load(contents, 0);
  }

  public static Model load(ByteBuffer contents, int threads) {
    return new Model(Native.loadBytes(bytesOf(contents)), threads);
  }

  /** As {@code Nd4j.exec}: fills the op's outputs, and makes them if it has none. */
  public static INDArray[] exec(CustomOp op) {
    return SingleOps.exec(op);
  }

  /** As {@code Nd4j.exec}, for a scalar op, a transform or a reduction. */
  public static INDArray exec(Op op) {
    return SingleOps.exec(op);
  }

  /** The ops that sdfuse has, by libnd4j's names. */
  public static List<String> opNames() {
    return Native.texts(Native.opNames());
  }

  static byte[] bytesOf(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.duplicate().get(bytes);
    return bytes;
  }
}

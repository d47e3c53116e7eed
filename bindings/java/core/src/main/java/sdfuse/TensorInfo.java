package sdfuse;

import java.util.Arrays;
import java.util.List;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * A named value of a graph.
 *
 * @param dataType {@code UNKNOWN} if only a call decides it
 * @param shape with -1 for each dynamic extent, and null if only a call decides the rank
 * @param hasDefault a call may leave this placeholder out
 */
public record TensorInfo(String name, DataType dataType, List<Long> shape, boolean hasDefault) {
  /** For the native code. */
  TensorInfo(byte[] name, int dtype, long[] shape, boolean hasDefault) {
    this(
        Native.text(name),
        dtype == 0 ? DataType.UNKNOWN : DataType.fromInt(dtype),
        shape == null ? null : Arrays.stream(shape).boxed().toList(),
        hasDefault);
  }
}

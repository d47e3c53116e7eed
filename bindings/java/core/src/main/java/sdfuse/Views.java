package sdfuse;

import org.bytedeco.javacpp.Pointer;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner.ExecutionerType;
import org.nd4j.linalg.factory.Nd4j;

/** Describes arrays to the native code where they lie. The caller keeps them reachable. */
final class Views {
  private static final int HEADER_WORDS = 3;
  private static final long[] NO_ELEMENTS = {0};
  private static final boolean IS_ON_CPU =
      Nd4j.getExecutioner().type() == ExecutionerType.NATIVE_CPU;

  private Views() {}

  /**
   * For each array: its address, dtype and rank, its extents, and its strides in bytes. Null stands
   * for an absent input.
   */
  static long[] encode(INDArray... arrays) {
    int length = 0;
    for (INDArray array : arrays) {
      length += HEADER_WORDS + (array == null ? 0 : 2 * shapeOf(array).length);
    }
    long[] words = new long[length];
    int at = 0;
    for (INDArray array : arrays) {
      at = array == null ? at + HEADER_WORDS : encodeAt(words, at, array);
    }
    return words;
  }

  private static int encodeAt(long[] words, int at, INDArray array) {
    long[] shape = shapeOf(array);
    int rank = shape.length;
    words[at + 1] = array.dataType().toInt();
    words[at + 2] = rank;
    System.arraycopy(shape, 0, words, at + HEADER_WORDS, rank);
    if (!array.isEmpty()) {
      requireReadable(array);
      words[at] = address(array);
      long[] strides = array.stride();
      int width = array.data().getElementSize();
      for (int axis = 0; axis < rank; axis++) {
        words[at + HEADER_WORDS + rank + axis] = strides[axis] * width;
      }
    }
    return at + HEADER_WORDS + 2 * rank;
  }

  /** The array of {@code Nd4j.empty()} has no axes, and yet no element. */
  private static long[] shapeOf(INDArray array) {
    return array.isEmpty() && array.rank() == 0 ? NO_ELEMENTS : array.shape();
  }

  /** That of the first element. */
  static long address(INDArray array) {
    DataBuffer data = array.data();
    // This spares two calls into ND4J's library, which alone knows where a view starts.
    boolean ownsMemory = data.originalDataBuffer() == null && data.offset() == 0;
    Pointer start = ownsMemory ? data.pointer() : data.addressPointer();
    return start.address() + start.position() * data.getElementSize();
  }

  static void requireReadable(INDArray array) {
    if (!IS_ON_CPU) {
      throw new SdfuseException("sdfuse reads only the arrays of ND4J's CPU back end");
    }
    if (array.wasClosed()) {
      throw new SdfuseException("an array has been closed");
    }
    if (array.isCompressed() || array.isS()) {
      throw new SdfuseException("an array is compressed or holds strings");
    }
    if (!array.isAttached()) {
      return;
    }
    MemoryWorkspace workspace = array.data().getParentWorkspace();
    if (workspace.getWorkspaceType() != MemoryWorkspace.Type.CIRCULAR
        && (!workspace.isScopeActive()
            || workspace.getGenerationId() != array.data().getGenerationId())) {
      throw new SdfuseException(
          "an array has outlived its scope in the workspace '" + workspace.getId() + "'");
    }
  }

  static boolean isRowMajor(INDArray array) {
    long step = 1;
    for (int axis = array.rank() - 1; axis >= 0; axis--) {
      if (array.size(axis) > 1 && array.stride()[axis] != step) {
        return false;
      }
      step *= array.size(axis);
    }
    return true;
  }
}

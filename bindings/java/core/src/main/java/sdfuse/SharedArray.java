package sdfuse;

import java.util.function.Consumer;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * An array of SameDiff's that the native code reads and updates where it lies. One of another
 * layout or dtype has a stand-in, which is copied to before each call, and from after each step.
 */
final class SharedArray {
  private final Consumer<long[]> lend;
  private final DataType dtype;
  private Identity theirs;
  private INDArray lent;

  /** An array with the buffer and the layout that it had at one moment. */
  record Identity(INDArray array, DataBuffer data, long[] shapeInfo) {
    Identity(INDArray array) {
      this(array, array.data(), array.shapeInfoJava());
    }

    boolean describes(INDArray now) {
      return now == array
          && now.data() == data
          && now.shapeInfoJava() == shapeInfo
          && !now.wasClosed();
    }
  }

  /** {@code lend} hands an encoded view of {@code dtype} to the native code. */
  SharedArray(DataType dtype, Consumer<long[]> lend) {
    this.dtype = dtype;
    this.lend = lend;
  }

  /** Whether the native code already sees the elements of {@code now}. */
  boolean isCurrent(INDArray now) {
    return lent == now && theirs.describes(now);
  }

  void pull(INDArray now) {
    if (theirs == null || !theirs.describes(now)) {
      Views.requireReadable(now);
      boolean isUsable = now.dataType() == dtype && Views.isRowMajor(now) && !now.isAttached();
      INDArray memory = isUsable ? now : Nd4j.createUninitializedDetached(dtype, 'c', now.shape());
      lend.accept(Views.encode(memory));
      theirs = new Identity(now);
      lent = memory;
    }
    if (lent != now) {
      lent.assign(now);
    }
  }

  void push() {
    if (theirs != null && lent != theirs.array) {
      theirs.array.assign(lent);
    }
  }
}

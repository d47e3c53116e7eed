package sdfuse.spark;

import java.io.Serializable;
import org.bytedeco.javacpp.BytePointer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** An array's bytes, which Spark moves with any serializer, and in one piece. */
record Elements(DataType dtype, long[] shape, byte[] bytes) implements Serializable {
  static Elements of(INDArray array) {
    try (INDArray dense = array.dup('c')) {
      byte[] bytes = new byte[Math.toIntExact(dense.length() * dense.dataType().width())];
      new BytePointer(dense.data().addressPointer()).get(bytes);
      return new Elements(dense.dataType(), dense.shape(), bytes);
    }
  }

  INDArray toArray() {
    INDArray array = Nd4j.createUninitializedDetached(dtype, 'c', shape);
    new BytePointer(array.data().addressPointer()).put(bytes, 0, bytes.length);
    return array;
  }
}

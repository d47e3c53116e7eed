package sdfuse;

import java.util.ArrayList;
import java.util.List;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The results of one call: new arrays, outside any workspace, which the kernels fill. */
final class Results {
  private final List<INDArray> arrays = new ArrayList<>();

  /** The native code calls this for each result in turn. Returns the address of its elements. */
  long allocate(int dtype, long[] shape) {
    DataType type = DataType.fromInt(dtype);
    long count = 1;
    for (long extent : shape) {
      count *= extent;
    }
    if (count == 0) {
      arrays.add(Nd4j.create(type, shape));
      return 0;
    }
    INDArray array =
        count * type.width() < PooledArrays.MIN_BYTES
            ? Nd4j.createUninitializedDetached(type, 'c', shape)
            : PooledArrays.create(type, shape, count);
    arrays.add(array);
    return Views.address(array);
  }

  List<INDArray> arrays() {
    return arrays;
  }
}

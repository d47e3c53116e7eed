package sdfuse;

import java.util.ArrayList;
import java.util.List;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The results of one call: ND4J's own arrays, outside any workspace, which the kernels fill. */
final class Results {
  private final List<INDArray> arrays = new ArrayList<>();

  /** The native code calls this for each result in turn. Returns the address of its elements. */
  long allocate(int dtype, long[] shape) {
    DataType type = DataType.fromInt(dtype);
    for (long extent : shape) {
      if (extent == 0) {
        arrays.add(Nd4j.create(type, shape));
        return 0;
      }
    }
    INDArray array = Nd4j.createUninitializedDetached(type, 'c', shape);
    arrays.add(array);
    return Views.address(array);
  }

  List<INDArray> arrays() {
    return arrays;
  }
}

package sdfuse;

import java.util.ArrayList;
import java.util.List;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.shape.options.ArrayOptionsHelper;
import org.nd4j.linalg.cpu.nativecpu.NDArray;
import org.nd4j.linalg.cpu.nativecpu.buffer.LongBuffer;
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
    DataBuffer buffer =
        count * type.width() < PooledBuffers.MIN_BYTES
            ? Nd4j.getDataBufferFactory().create(type, count, /* initialize= */ false)
            : PooledBuffers.create(type, count);
    // Only this form caches the shape's buffer, which costs several times as much as the rest.
    var layout =
        Nd4j.getShapeInfoProvider()
            .createShapeInformation(
                shape,
                Nd4j.getStrides(shape, 'c'),
                1,
                'c',
                ArrayOptionsHelper.setOptionBit(0, type));
    INDArray array = new NDArray(buffer, (LongBuffer) layout.getFirst(), layout.getSecond());
    arrays.add(array);
    return Views.address(array);
  }

  List<INDArray> arrays() {
    return arrays;
  }
}

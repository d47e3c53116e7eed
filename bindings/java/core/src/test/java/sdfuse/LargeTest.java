package sdfuse;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

@EnabledIfSystemProperty(named = "slow", matches = "true")
class LargeTest {
  private static final long ROWS = (1 << 15) + 3;
  private static final long COLUMNS = (1 << 16) + 5;

  private static INDArray exec(String op, INDArray... inputs) {
    return Sdfuse.exec(DynamicCustomOp.builder(op).addInputs(inputs).build())[0];
  }

  @Test
  void inputsAndResultsMayHaveMoreElementsThanAnIntCanCount() {
    INDArray rows = Nd4j.zeros(DataType.UINT8, ROWS, 1).putScalar(ROWS - 1, 3);
    INDArray columns = Nd4j.zeros(DataType.UINT8, COLUMNS).putScalar(COLUMNS - 1, 5);
    INDArray product = exec("multiply", rows, columns);

    assertArrayEquals(new long[] {ROWS, COLUMNS}, product.shape());
    assertEquals(15, product.getDouble(ROWS - 1, COLUMNS - 1));
    assertEquals(15, exec("reduce_sum", product).getInt(0));
    assertEquals(ROWS * COLUMNS - 1, exec("argmax", product).getLong(0));
  }
}

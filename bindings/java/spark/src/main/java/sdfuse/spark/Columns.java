package sdfuse.spark;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import sdfuse.SdfuseException;
import sdfuse.TensorInfo;

/**
 * Turns rows into batches. A placeholder takes the column of its name, which holds a number or a
 * flat array of numbers in each row.
 */
final class Columns implements Serializable {
  private static final long serialVersionUID = 1;

  /** {@code shape} is that of one example, or null if only the rows tell. */
  private record Column(String name, int position, DataType dtype, long[] shape)
      implements Serializable {}

  private final Column[] columns;

  Columns(List<TensorInfo> placeholders, StructType schema) {
    List<String> names = List.of(schema.fieldNames());
    columns =
        placeholders.stream()
            .filter(placeholder -> names.contains(placeholder.name()))
            .map(placeholder -> columnFor(placeholder, schema))
            .toArray(Column[]::new);
    if (columns.length == 0) {
      List<String> wanted = placeholders.stream().map(TensorInfo::name).toList();
      throw new SdfuseException(
          "none of the columns " + names + " is named for one of the placeholders " + wanted);
    }
  }

  private static Column columnFor(TensorInfo placeholder, StructType schema) {
    String name = placeholder.name();
    var type = schema.apply(name).dataType();
    if (!((type instanceof ArrayType array ? array.elementType() : type) instanceof NumericType)) {
      throw new SdfuseException(
          "the column '"
              + name
              + "' must hold numbers or arrays of them, not "
              + type.simpleString());
    }
    List<Long> declared = placeholder.shape();
    long[] shape =
        declared == null ? null : declared.stream().skip(1).mapToLong(Long::longValue).toArray();
    return new Column(name, schema.fieldIndex(name), placeholder.dataType(), shape);
  }

  Map<String, INDArray> batchOf(List<Row> rows) {
    Map<String, INDArray> batch = new HashMap<>();
    for (Column column : columns) {
      batch.put(column.name, arrayOf(column, rows));
    }
    return batch;
  }

  private static INDArray arrayOf(Column column, List<Row> rows) {
    List<List<?>> cells = rows.stream().<List<?>>map(row -> cellOf(column, row)).toList();
    int width = cells.get(0).size();
    if (cells.stream().anyMatch(cell -> cell.size() != width)) {
      throw new SdfuseException("the arrays of the column '" + column.name + "' differ in length");
    }
    Stream<Number> numbers = cells.stream().flatMap(List::stream).map(Number.class::cast);
    INDArray flat =
        column.dtype.isFPType()
            ? Nd4j.createFromArray(numbers.mapToDouble(Number::doubleValue).toArray())
            : Nd4j.createFromArray(numbers.mapToLong(Number::longValue).toArray());
    INDArray converted = flat.castTo(column.dtype);
    if (converted != flat) {
      flat.close();
    }
    return converted.reshape('c', shapeOf(column, rows, width));
  }

  private static List<?> cellOf(Column column, Row row) {
    Object cell = row.get(column.position);
    List<?> numbers =
        cell == null || cell instanceof Number
            ? Collections.singletonList(cell)
            : row.getList(column.position);
    if (numbers.stream().anyMatch(Objects::isNull)) {
      throw new SdfuseException("the column '" + column.name + "' holds a null");
    }
    return numbers;
  }

  private static long[] shapeOf(Column column, List<Row> rows, int width) {
    long[] example = column.shape;
    if (example == null) {
      example =
          rows.get(0).get(column.position) instanceof Number ? new long[0] : new long[] {width};
    }
    // One dynamic extent makes the product negative, and takes up what is left.
    long product = Arrays.stream(example).reduce(1, Math::multiplyExact);
    long unknown = Arrays.stream(example).filter(extent -> extent < 0).count();
    if (unknown == 0 ? product != width : unknown > 1 || product == 0 || width % product != 0) {
      throw new SdfuseException(
          "the column '%s' has %d numbers in a row, but an example has the shape %s"
              .formatted(column.name, width, Arrays.toString(example)));
    }
    long[] shape = new long[1 + example.length];
    shape[0] = rows.size();
    for (int axis = 0; axis < example.length; axis++) {
      shape[1 + axis] = example[axis] < 0 ? -width / product : example[axis];
    }
    return shape;
  }
}

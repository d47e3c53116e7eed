package sdfuse.spark;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.ndarray.INDArray;
import scala.jdk.javaapi.CollectionConverters;
import sdfuse.Model;
import sdfuse.Sdfuse;
import sdfuse.SdfuseException;

/** Adds a model's outputs to a DataFrame. Each placeholder takes the column of its name. */
public final class SparkScorer {
  private static final int DEFAULT_BATCH_SIZE = 256;

  private final ByteBuffer file;
  private int batchSize = DEFAULT_BATCH_SIZE;

  /** Takes the SameDiff as it is now. */
  public SparkScorer(SameDiff sameDiff) {
    file = sameDiff.asFlatBuffers(/* includeUpdaterState= */ false);
  }

  /** Reads a SameDiff, ONNX or MLIR file on the driver. */
  public SparkScorer(Path file) throws IOException {
    this.file = ByteBuffer.wrap(Files.readAllBytes(file));
  }

  /** The most rows that one call takes. */
  public SparkScorer batchSize(int rows) {
    if (rows < 1) {
      throw new SdfuseException("the batch size must be positive, but is " + rows);
    }
    batchSize = rows;
    return this;
  }

  /** Appends a column for each output, which holds a row's elements as an array of doubles. */
  public Dataset<Row> score(Dataset<Row> data, String... outputs) {
    Columns columns;
    try (Model model = Sdfuse.load(file)) {
      columns = new Columns(model.inputsOf(List.of(outputs), null), data.schema());
    }
    StructType schema = data.schema();
    for (String output : outputs) {
      if (List.of(schema.fieldNames()).contains(output)) {
        throw new SdfuseException("there already is a column '" + output + "'");
      }
      schema = schema.add(output, DataTypes.createArrayType(DataTypes.DoubleType, false), false);
    }
    Scoring scoring = new Scoring(new SharedModel(data, file), columns, outputs.clone(), batchSize);
    return data.mapPartitions(scoring, Encoders.row(schema));
  }

  private record Scoring(SharedModel model, Columns columns, String[] outputs, int batchSize)
      implements MapPartitionsFunction<Row, Row> {
    @Override
    public Iterator<Row> call(Iterator<Row> rows) {
      return new Iterator<>() {
        private Iterator<Row> scored = Collections.emptyIterator();

        @Override
        public boolean hasNext() {
          return scored.hasNext() || rows.hasNext();
        }

        @Override
        public Row next() {
          if (!scored.hasNext()) {
            List<Row> batch = new ArrayList<>();
            do {
              batch.add(rows.next());
            } while (batch.size() < batchSize && rows.hasNext());
            scored = score(batch).iterator();
          }
          return scored.next();
        }
      };
    }

    private List<Row> score(List<Row> rows) {
      List<double[][]> tables = new ArrayList<>();
      model
          .get()
          .output(columns.batchOf(rows), outputs)
          .forEach((name, result) -> tables.add(tableOf(name, result, rows.size())));
      List<Row> scored = new ArrayList<>();
      for (Row row : rows) {
        List<Object> cells = new ArrayList<>(CollectionConverters.asJava(row.toSeq()));
        tables.forEach(table -> cells.add(table[scored.size()]));
        scored.add(RowFactory.create(cells.toArray()));
      }
      return scored;
    }

    private static double[][] tableOf(String name, INDArray result, int rows) {
      if (result.rank() == 0 || result.size(0) != rows) {
        throw new SdfuseException(
            "the output '%s' has the shape %s for %d rows"
                .formatted(name, Arrays.toString(result.shape()), rows));
      }
      try (result) {
        double[] elements = result.data().asDouble();
        int width = elements.length / rows;
        double[][] table = new double[rows][];
        Arrays.setAll(table, row -> Arrays.copyOfRange(elements, row * width, (row + 1) * width));
        return table;
      }
    }
  }
}

package sdfuse.spark;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import scala.Tuple2;

/** One task's part of each global batch. The rows of a batch are dealt to the shards in turn. */
record Shard(int index, Map<Long, List<Row>> batches) implements Serializable {
  private static final class Dealer extends Partitioner {
    private static final long serialVersionUID = 1;
    private final int batchSize;
    private final int shards;

    Dealer(int batchSize, int shards) {
      this.batchSize = batchSize;
      this.shards = shards;
    }

    @Override
    public int numPartitions() {
      return shards;
    }

    @Override
    public int getPartition(Object position) {
      return (int) ((Long) position % batchSize % shards);
    }
  }

  /** Sorting by position makes a shard the same whenever a lost one is built again. */
  static JavaRDD<Shard> deal(Dataset<Row> data, int batchSize, int shards) {
    return data.javaRDD()
        .zipWithIndex()
        .mapToPair(Tuple2::swap)
        .repartitionAndSortWithinPartitions(new Dealer(batchSize, shards))
        .mapPartitionsWithIndex(
            (index, rows) -> {
              Map<Long, List<Row>> batches = new HashMap<>();
              rows.forEachRemaining(
                  row ->
                      batches
                          .computeIfAbsent(row._1 / batchSize, key -> new ArrayList<>())
                          .add(row._2));
              return List.of(new Shard(index, batches)).iterator();
            },
            true);
  }
}

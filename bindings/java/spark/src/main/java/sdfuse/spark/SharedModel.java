package sdfuse.spark;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.UUID;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Dataset;
import org.apache.spark.util.LongAccumulator;
import sdfuse.Model;
import sdfuse.Sdfuse;

/** A model file that the driver has broadcast, and that each executor loads and compiles once. */
final class SharedModel implements Serializable {
  /** The name of the accumulator that counts the loads, for Spark's UI and listeners. */
  static final String LOADS = "sdfuse models loaded";

  private static final long serialVersionUID = 1;
  private static final int MAX_MODELS = 8;

  /** This process's models, least recently used first. One that is dropped frees itself. */
  private static final Map<UUID, Model> LOADED = new LinkedHashMap<>(MAX_MODELS, 0.75f, true);

  private final UUID id = UUID.randomUUID();
  private final Broadcast<byte[]> file;
  private final LongAccumulator loads;

  SharedModel(Dataset<?> data, ByteBuffer contents) {
    var context = data.sparkSession().sparkContext();
    byte[] bytes = new byte[contents.remaining()];
    contents.duplicate().get(bytes);
    file = JavaSparkContext.fromSparkContext(context).broadcast(bytes);
    loads = context.longAccumulator(LOADS);
  }

  Model get() {
    synchronized (LOADED) {
      if (!LOADED.containsKey(id)) {
        LOADED.put(id, Sdfuse.load(ByteBuffer.wrap(file.value())));
        loads.add(1);
      }
      if (LOADED.size() > MAX_MODELS) {
        LOADED.remove(LOADED.keySet().iterator().next());
      }
      return LOADED.get(id);
    }
  }
}

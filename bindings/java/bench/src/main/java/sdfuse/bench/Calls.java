package sdfuse.bench;

import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.factory.Nd4j;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import sdfuse.CompiledSameDiff;
import sdfuse.Sdfuse;

/** Times one call of a row on one engine, which returns new results that are then closed. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
public class Calls {
  @Param("hinge:32x10")
  public String row;

  private Workload work;
  private CompiledSameDiff compiled;

  @Setup
  public void build() {
    Nd4j.getMemoryManager().togglePeriodicGc(false);
    work = new Workload(row, DataType.FLOAT);
  }

  /** ND4J frees its temporaries only when Java collects, which their size does not prompt. */
  @TearDown(Level.Iteration)
  public void collect() {
    System.gc();
  }

  @Benchmark
  public void sdfuse() {
    if (compiled == null) {
      compiled = Sdfuse.compile(work.sd);
    }
    if (work.batch == null) {
      work.on(compiled).forEach(INDArray::close);
    } else {
      compiled.fit(work.batch);
    }
  }

  @Benchmark
  public void sameDiff() {
    if (work.batch == null) {
      work.onSameDiff().forEach(INDArray::close);
    } else {
      work.sd.fit(work.batch);
    }
  }

  @Benchmark
  public void bareOps() {
    for (CustomOp op : work.ops.get()) {
      Stream.of(Nd4j.exec(op)).forEach(INDArray::close);
    }
  }
}

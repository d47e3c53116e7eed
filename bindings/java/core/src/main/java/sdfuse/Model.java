package sdfuse;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.nd4j.autodiff.listeners.records.History;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.adapter.MultiDataSetIteratorAdapter;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.iterator.MultiDataSetIterator;

/** A graph from a file. It holds its own variables, and is tied to no SameDiff. */
public final class Model extends CompiledGraph {
  private final NativeGraph graph;
  private final List<String> losses;
  private final DataMapping mapping;

  Model(long address, int threads) {
    graph = new NativeGraph(address, threads, /* allowsDefaults= */ true);
    losses = graph.names(Native.LOSSES);
    mapping = new DataMapping(graph.names(Native.FEATURES), graph.names(Native.LABELS), null, null);
  }

  public List<TensorInfo> placeholders() {
    return use(open -> open.list(Native.PLACEHOLDERS));
  }

  public List<TensorInfo> variables() {
    return use(open -> open.list(Native.VARIABLES));
  }

  /** The file's own outputs. */
  public List<TensorInfo> outputs() {
    return use(open -> open.list(Native.OUTPUTS));
  }

  /** A copy of a variable or a constant as it is now. */
  public INDArray value(String name) {
    return use(open -> open.value(name));
  }

  /** Replaces a variable's elements. Its dtype and shape stay. */
  public void assign(String variable, INDArray contents) {
    runAlone(open -> open.assign(variable, contents));
  }

  /** Sets the counts that schedules, updaters and dropout read. */
  public void setProgress(long iteration, long epoch) {
    runAlone(open -> Native.setProgress(open.address(), iteration, epoch));
  }

  /** Writes the format that the extension names: {@code .fb} or {@code .mlir}. */
  public void save(Path file) {
    runAlone(open -> Native.save(open.address(), Native.path(file)));
  }

  /** One step of the file's own training. Returns the sum of the losses before the update. */
  public double step(Map<String, INDArray> placeholders) {
    return useAlone(
        open -> {
          if (!open.hasTrainer()) {
            open.createTrainer(List.of());
          }
          return open.step(feed(placeholders));
        });
  }

  /** Continues the file's own training. */
  public History fit(MultiDataSetIterator batches, int epochs) {
    long start = System.currentTimeMillis();
    Epochs training = new Epochs(batches, epochs, losses);
    while (training.start()) {
      training.train(batch -> step(mapping.placeholders(batch)));
      runAlone(NativeGraph::finishEpoch);
    }
    return new History(
        List.of(), List.of(), training.curve(), System.currentTimeMillis() - start, List.of());
  }

  public History fit(DataSetIterator batches, int epochs) {
    return fit(new MultiDataSetIteratorAdapter(batches), epochs);
  }

  @Override
  NativeGraph graph() {
    return graph;
  }

  @Override
  boolean isStale() {
    return false;
  }

  @Override
  void refresh() {
    // Nothing outside can change it.
  }

  @Override
  List<String> lossNames() {
    return losses;
  }

  @Override
  DataMapping dataMapping() {
    return mapping;
  }

  @Override
  INDArray fallback(String placeholder) {
    return null;
  }
}

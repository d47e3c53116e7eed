package sdfuse;

import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Consumer;
import java.util.function.Function;
import org.nd4j.autodiff.samediff.api.OutAndGrad;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.adapter.MultiDataSetIteratorAdapter;
import org.nd4j.linalg.dataset.api.DataSet;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.iterator.MultiDataSetIterator;
import org.nd4j.linalg.factory.Nd4j;
import sdfuse.NativeGraph.Request;

/**
 * A graph that runs as fused native code, with SameDiff's methods. Each set of results is compiled
 * when it is first asked for. Any number of threads may call it at once.
 *
 * <p>Results are new row-major arrays, outside any workspace, that belong to the caller.
 */
public abstract sealed class CompiledGraph implements AutoCloseable
    permits CompiledSameDiff, Model {
  /** Calls share it. Training steps, {@link #refresh} and {@link #close} hold it alone. */
  private final ReadWriteLock lock = new ReentrantReadWriteLock();

  private boolean isClosed;

  CompiledGraph() {}

  abstract NativeGraph graph();

  /** Whether a call must {@link #refresh} first. */
  abstract boolean isStale();

  abstract void refresh();

  abstract List<String> lossNames();

  abstract DataMapping dataMapping();

  /** The array for a placeholder that a call leaves out, or null. */
  abstract INDArray fallback(String placeholder);

  /** Runs {@code action} beside any other such action. */
  final <T> T use(Function<NativeGraph, T> action) {
    Lock shared = lock.readLock();
    shared.lock();
    try {
      requireOpen();
      if (!isStale() && !graph().hasTooManyFunctions()) {
        return action.apply(graph());
      }
    } finally {
      shared.unlock();
      Reference.reachabilityFence(this);
    }
    return useAlone(action);
  }

  final <T> T useAlone(Function<NativeGraph, T> action) {
    lock.writeLock().lock();
    try {
      requireOpen();
      refresh();
      if (graph().hasTooManyFunctions()) {
        graph().dropFunctions();
      }
      return action.apply(graph());
    } finally {
      lock.writeLock().unlock();
      Reference.reachabilityFence(this);
    }
  }

  final void runAlone(Consumer<NativeGraph> action) {
    useAlone(
        graph -> {
          action.accept(graph);
          return null;
        });
  }

  private void requireOpen() {
    if (isClosed) {
      throw new IllegalStateException("the compiled graph has been closed");
    }
  }

  final Function<String, INDArray> feed(Map<String, INDArray> placeholders) {
    return name -> {
      INDArray given = placeholders == null ? null : placeholders.get(name);
      return given == null ? fallback(name) : given;
    };
  }

  /** Computes the named values. Placeholders that they do not depend on may be left out. */
  public final Map<String, INDArray> output(
      Map<String, INDArray> placeholders, List<String> outputs) {
    return calculateGradientsAndOutputs(placeholders, outputs, List.of()).getOutputs();
  }

  public final Map<String, INDArray> output(Map<String, INDArray> placeholders, String... outputs) {
    return output(placeholders, List.of(outputs));
  }

  public final INDArray outputSingle(Map<String, INDArray> placeholders, String output) {
    return output(placeholders, output).get(output);
  }

  /** The training configuration says which placeholder takes each array. */
  public final Map<String, INDArray> output(MultiDataSet data, String... outputs) {
    return output(dataMapping().placeholders(data), outputs);
  }

  public final Map<String, INDArray> output(DataSet data, String... outputs) {
    return output(data.toMultiDataSet(), outputs);
  }

  /** Joins the batches' results along their first axis. */
  public final Map<String, INDArray> output(MultiDataSetIterator batches, String... outputs) {
    Map<String, List<INDArray>> parts = new LinkedHashMap<>();
    rewindIfSpent(batches);
    while (batches.hasNext()) {
      output(batches.next(), outputs)
          .forEach((name, part) -> parts.computeIfAbsent(name, key -> new ArrayList<>()).add(part));
    }
    Map<String, INDArray> joined = new LinkedHashMap<>();
    parts.forEach((name, list) -> joined.put(name, Nd4j.concat(0, list.toArray(INDArray[]::new))));
    return joined;
  }

  public final Map<String, INDArray> output(DataSetIterator batches, String... outputs) {
    return output(new MultiDataSetIteratorAdapter(batches), outputs);
  }

  static void rewindIfSpent(MultiDataSetIterator batches) {
    if (!batches.hasNext() && batches.resetSupported()) {
      batches.reset();
    }
  }

  /** The gradients of the sum of the graph's losses, by the name of each variable. */
  public final Map<String, INDArray> calculateGradients(
      Map<String, INDArray> placeholders, Collection<String> variables) {
    return calculateGradientsAndOutputs(placeholders, List.of(), variables).getGradients();
  }

  public final Map<String, INDArray> calculateGradients(
      Map<String, INDArray> placeholders, String... variables) {
    return calculateGradients(placeholders, List.of(variables));
  }

  /** Computes both in one call. Either list may be null. */
  public final OutAndGrad calculateGradientsAndOutputs(
      Map<String, INDArray> placeholders,
      Collection<String> outputs,
      Collection<String> gradients) {
    return use(
        graph -> {
          Request request = request(outputs, gradients);
          List<INDArray> results = graph.call(request, feed(placeholders));
          return new OutAndGrad(
              byName(request.outputs(), results, 0),
              byName(request.gradients(), results, request.outputs().size()));
        });
  }

  /** Lists and times the kernels of such a call, and says why there are no fewer. */
  public final String explain(
      Map<String, INDArray> placeholders,
      Collection<String> outputs,
      Collection<String> gradients) {
    return use(graph -> graph.explain(request(outputs, gradients), feed(placeholders)));
  }

  /** The placeholders that such a call needs. It compiles the call. Either list may be null. */
  public final List<TensorInfo> inputsOf(Collection<String> outputs, Collection<String> gradients) {
    return use(graph -> graph.inputsOf(request(outputs, gradients)));
  }

  private Request request(Collection<String> outputs, Collection<String> gradients) {
    List<String> values = outputs == null ? List.of() : List.copyOf(outputs);
    List<String> variables = gradients == null ? List.of() : List.copyOf(gradients);
    if (values.isEmpty() && variables.isEmpty()) {
      throw new SdfuseException("the call names no output and no gradient");
    }
    return new Request(values, variables.isEmpty() ? List.of() : lossNames(), variables);
  }

  private static Map<String, INDArray> byName(List<String> names, List<INDArray> arrays, int from) {
    Map<String, INDArray> named = new LinkedHashMap<>();
    for (int index = 0; index < names.size(); index++) {
      named.put(names.get(index), arrays.get(from + index));
    }
    return named;
  }

  /** The name of each of the graph's ops, in an order in which they can run. */
  public final List<String> opNames() {
    return use(graph -> Native.texts(Native.ops(graph.address())));
  }

  /** Waits for the calls in progress, and frees the native code. Later calls throw. */
  @Override
  public final void close() {
    lock.writeLock().lock();
    try {
      isClosed = true;
      graph().close();
    } finally {
      lock.writeLock().unlock();
    }
  }
}

package sdfuse;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Owns a native graph and the code compiled from it. The owner keeps it reachable during each call,
 * and lets nothing else run beside {@link #step}, {@link #dropFunctions} or {@link #close}.
 */
final class NativeGraph implements AutoCloseable {
  /** A function gives the outputs, and then the gradients of the sum of the losses. */
  record Request(List<String> outputs, List<String> losses, List<String> gradients) {}

  private record Code(long address, Placeholders inputs) {}

  /** What must be freed. It does not refer to its owner, whom the cleaner watches. */
  private static final class Resources implements Runnable {
    final long graph;
    final Map<Request, Code> functions = new ConcurrentHashMap<>();
    Code trainer;

    Resources(long graph) {
      this.graph = graph;
    }

    void dropFunctions() {
      functions.values().forEach(function -> Native.freeFunction(function.address));
      functions.clear();
    }

    @Override
    public void run() {
      dropFunctions();
      Native.freeTrainer(trainer == null ? 0 : trainer.address);
      Native.freeGraph(graph);
    }
  }

  private static final int MAX_FUNCTIONS = 256;

  private final long graph;
  private final int threads;
  private final boolean allowsDefaults;
  private final Resources resources;
  private final Cleaner.Cleanable cleanable;
  private final Map<List<String>, Long> totals = new ConcurrentHashMap<>();

  NativeGraph(long graph, int threads, boolean allowsDefaults) {
    this.graph = graph;
    this.threads = threads;
    this.allowsDefaults = allowsDefaults;
    resources = new Resources(graph);
    cleanable = Native.CLEANER.register(this, resources);
  }

  long address() {
    return graph;
  }

  long find(String name) {
    return Native.find(graph, Native.utf8(name));
  }

  long[] find(List<String> names) {
    return names.stream().mapToLong(this::find).toArray();
  }

  List<TensorInfo> list(int which) {
    return List.of(Native.list(graph, which));
  }

  List<String> names(int which) {
    return list(which).stream().map(TensorInfo::name).toList();
  }

  /** Gives the outputs and then the gradients. */
  List<INDArray> call(Request request, Function<String, INDArray> feed) {
    Code function = functionFor(request);
    List<INDArray> arrays =
        function.inputs.pass(
            feed,
            views -> {
              Results results = new Results();
              Native.call(function.address, views, results);
              return results.arrays();
            });
    return addsTotal(request) ? arrays.subList(1, arrays.size()) : arrays;
  }

  String explain(Request request, Function<String, INDArray> feed) {
    Code function = functionFor(request);
    return Native.text(
        function.inputs.pass(feed, views -> Native.explain(function.address, views)));
  }

  List<TensorInfo> inputsOf(Request request) {
    return functionFor(request).inputs.list();
  }

  private Code functionFor(Request request) {
    Code known = resources.functions.get(request);
    return known != null ? known : resources.functions.computeIfAbsent(request, this::compile);
  }

  /** Gradients are those of a function's first result, so the loss goes before the outputs. */
  private static boolean addsTotal(Request request) {
    List<String> outputs = request.outputs;
    return !request.gradients.isEmpty()
        && (outputs.isEmpty() || !request.losses.equals(outputs.subList(0, 1)));
  }

  private Code compile(Request request) {
    int first = addsTotal(request) ? 1 : 0;
    long[] outputs = new long[first + request.outputs.size()];
    System.arraycopy(find(request.outputs), 0, outputs, first, request.outputs.size());
    if (addsTotal(request)) {
      outputs[0] = totals.computeIfAbsent(request.losses, this::total);
    }
    long function = Native.compile(graph, outputs, find(request.gradients), threads);
    return new Code(function, new Placeholders(Native.functionInputs(function), allowsDefaults));
  }

  private long total(List<String> losses) {
    if (losses.size() == 1) {
      return find(losses.get(0));
    }
    return losses.stream()
        .mapToLong(loss -> addOp("reduce_sum", find(loss)))
        .reduce((sum, loss) -> addOp("add", sum, loss))
        .orElseThrow(() -> new SdfuseException("the graph names no loss, so it has no gradients"));
  }

  private long addOp(String name, long... inputs) {
    return Native.addOp(graph, Native.utf8(name), inputs);
  }

  boolean hasTooManyFunctions() {
    return resources.functions.size() > MAX_FUNCTIONS;
  }

  void dropFunctions() {
    resources.dropFunctions();
  }

  boolean hasTrainer() {
    return resources.trainer != null;
  }

  /** Compiles a step of the graph's own training. With no variables it trains all that it can. */
  void createTrainer(List<String> variables) {
    long trainer = Native.trainer(graph, find(variables), threads);
    resources.trainer =
        new Code(trainer, new Placeholders(Native.trainerInputs(trainer), allowsDefaults));
  }

  /** Returns the sum of the losses before the update. */
  double step(Function<String, INDArray> feed) {
    Code trainer = resources.trainer;
    INDArray loss =
        trainer.inputs.pass(
            feed,
            views -> {
              Results results = new Results();
              Native.step(trainer.address, views, results);
              return results.arrays().get(0);
            });
    try (loss) {
      return loss.length() == 1 ? loss.getDouble(0) : loss.sumNumber().doubleValue();
    }
  }

  void finishEpoch() {
    Native.finishEpoch(resources.trainer.address);
  }

  INDArray value(String name) {
    Results copy = new Results();
    Native.value(graph, find(name), copy);
    return copy.arrays().get(0);
  }

  void assign(String name, INDArray contents) {
    try {
      Native.assign(graph, find(name), Views.encode(contents));
    } finally {
      Reference.reachabilityFence(contents);
    }
  }

  @Override
  public void close() {
    cleanable.clean();
  }
}

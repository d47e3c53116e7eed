package sdfuse.bench;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Races sdfuse against ND4J, each engine in a process of its own, and prints a table.
 *
 * <p>Usage: {@code [--quick] [ROW...]}, where a row may be cut short to mean all that start so.
 */
public final class Race {
  private static final List<String> ROWS =
      List.of(
          "log_poisson:32x10",
          "log_poisson:256x1024",
          "log_poisson:4096x4096",
          "hinge:32x10",
          "hinge:256x1024",
          "hinge:4096x4096",
          "cosine:32x64",
          "cosine:512x384",
          "cosine:16384x768",
          "stats:64x32",
          "stats:1024x256",
          "stats:64x64x56x56",
          "relu_layer:1x784x256",
          "relu_layer:64x784x256",
          "relu_layer:1024x1024x1024",
          "softmax_xent:64x10",
          "softmax_xent:256x1000",
          "softmax_xent:1024x16384",
          "mlp_grad:32x20x32x4",
          "mlp_grad:256x64x128x8",
          "mlp_grad:512x784x512x10",
          "mlp_mnist:64",
          "lenet_mnist:64");

  /** ND4J's large rows are faster when malloc keeps its pages. sdfuse gets no such help. */
  private static final Map<String, String> KEEP_PAGES =
      Map.of(
          "MALLOC_MMAP_MAX_",
          "0",
          "MALLOC_TRIM_THRESHOLD_",
          "17179869184",
          "MALLOC_ARENA_MAX",
          "1");

  private static final String QUICK = "--quick";

  private Race() {}

  public static void main(String[] args) throws IOException, InterruptedException {
    List<String> wanted = Stream.of(args).filter(arg -> !QUICK.equals(arg)).toList();
    boolean isQuick = wanted.size() < args.length;
    List<String> rows =
        ROWS.stream()
            .filter(row -> wanted.isEmpty() || wanted.stream().anyMatch(row::startsWith))
            .filter(row -> !Workload.isTraining(row) || Workload.modelFile(row).exists())
            .toList();
    if (rows.isEmpty()) {
      throw new IllegalArgumentException("no row starts with any of " + wanted);
    }
    run("check", rows, isQuick, false);
    print(
        rows,
        run("sdfuse", rows, isQuick, false),
        bestOfNd4j("sameDiff", rows, isQuick),
        bestOfNd4j("bareOps", rows.stream().filter(Workload::hasOps).toList(), isQuick));
  }

  /** ND4J's build with oneDNN has other code for products and convolutions, which may be faster. */
  private static Map<String, Double> bestOfNd4j(String engine, List<String> rows, boolean isQuick)
      throws IOException, InterruptedException {
    Map<String, Double> times = run(engine, rows, isQuick, false);
    List<String> products = rows.stream().filter(Workload::hasProducts).toList();
    run(engine, products, isQuick, true).forEach((row, time) -> times.merge(row, time, Math::min));
    return times;
  }

  /** JavaCPP loads the build with oneDNN if it is there, and otherwise the one for AVX2. */
  private static String classPath(boolean usesOneDnn) {
    return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
        .filter(jar -> usesOneDnn || !jar.endsWith("-onednn-avx2.jar"))
        .collect(Collectors.joining(File.pathSeparator));
  }

  private static Map<String, Double> run(
      String engine, List<String> rows, boolean isQuick, boolean usesOneDnn)
      throws IOException, InterruptedException {
    if (rows.isEmpty()) {
      return Map.of();
    }
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-cp", classPath(usesOneDnn)));
    command.add("-Dsdfuse.shared=" + System.getProperty("sdfuse.shared"));
    command.addAll(List.of(Timer.class.getName(), engine, String.valueOf(isQuick)));
    command.addAll(rows);
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
    if (!"sdfuse".equals(engine)) {
      builder.environment().putAll(KEEP_PAGES);
    }
    Process process = builder.start();
    Map<String, Double> times = new HashMap<>();
    try (var lines = process.inputReader()) {
      lines
          .lines()
          .map(line -> line.split(" "))
          .filter(words -> rows.contains(words[0]))
          .forEach(words -> times.put(words[0], Double.valueOf(words[1])));
    }
    if (process.waitFor() != 0) {
      throw new IllegalStateException(engine + " failed");
    }
    return times;
  }

  private static void print(
      List<String> rows,
      Map<String, Double> ours,
      Map<String, Double> graph,
      Map<String, Double> ops) {
    System.out.println("| Row | sdfuse, us | SameDiff, us | Nd4j.exec, us | Ratio to the faster |");
    System.out.println("|---|---|---|---|---|");
    List<Double> logs = new ArrayList<>();
    for (String row : rows) {
      double ratio =
          Math.min(graph.get(row), ops.getOrDefault(row, graph.get(row))) / ours.get(row);
      String bare = ops.containsKey(row) ? "%.1f".formatted(ops.get(row)) : "";
      System.out.printf(
          "| %s | %.1f | %.1f | %s | %.1f |%n", row, ours.get(row), graph.get(row), bare, ratio);
      if (!Workload.isTraining(row)) {
        logs.add(Math.log(ratio));
      }
    }
    logs.stream()
        .mapToDouble(Double::doubleValue)
        .average()
        .ifPresent(
            mean ->
                System.out.printf(
                    "%nGeometric mean of %d rows, without training: %.1f%n",
                    logs.size(), Math.exp(mean)));
  }
}

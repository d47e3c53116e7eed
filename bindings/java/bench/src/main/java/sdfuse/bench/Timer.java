package sdfuse.bench;

import java.util.List;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.Options;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** One engine's process. Prints each row with the microseconds of its best iteration. */
public final class Timer {
  private static final int WARM_ROUNDS = 4;

  private Timer() {}

  /** Takes the engine or "check", whether to be quick, and the rows. */
  public static void main(String[] args) throws RunnerException {
    boolean isQuick = Boolean.parseBoolean(args[1]);
    // A quick run stays in this process, whose first row would otherwise meet cold code.
    for (int round = 0; isQuick && !"check".equals(args[0]) && round < WARM_ROUNDS; round++) {
      time(args[0], "log_poisson:32x10", true);
    }
    for (String row : List.of(args).subList(2, args.length)) {
      System.err.println(args[0] + " " + row);
      if ("check".equals(args[0])) {
        Check.row(row);
        System.gc();
      } else {
        System.out.println(row + " " + time(args[0], row, isQuick));
      }
    }
  }

  private static double time(String engine, String row, boolean isQuick) throws RunnerException {
    TimeValue iteration = TimeValue.milliseconds(isQuick ? 400 : 1000);
    Options options =
        new OptionsBuilder()
            .include(Calls.class.getName() + "." + engine)
            .param("row", row)
            .forks(isQuick ? 0 : 1)
            .warmupIterations(isQuick ? 1 : 5)
            .warmupTime(iteration)
            .measurementIterations(isQuick ? 2 : 5)
            .measurementTime(iteration)
            .shouldFailOnError(true)
            .verbosity(VerboseMode.SILENT)
            .build();
    return new Runner(options).runSingle().getPrimaryResult().getStatistics().getMin();
  }
}

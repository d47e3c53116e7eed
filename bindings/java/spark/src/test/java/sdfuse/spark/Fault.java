package sdfuse.spark;

import java.io.File;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.TaskContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;

/** Has an executor end its own process in a task, once a job's local property asks for it. */
public final class Fault implements SparkPlugin {
  /** Names a file. The first executor that starts its fifth such task and deletes the file dies. */
  static final String TICKET = "sdfuse.test.ticket";

  private static final int TASKS_BEFORE = 4;

  @Override
  public DriverPlugin driverPlugin() {
    return null;
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new ExecutorPlugin() {
      private final AtomicInteger tasks = new AtomicInteger();

      @Override
      public void onTaskStart() {
        String ticket = TaskContext.get().getLocalProperty(TICKET);
        if (ticket != null && tasks.incrementAndGet() > TASKS_BEFORE && new File(ticket).delete()) {
          Runtime.getRuntime().halt(1);
        }
      }
    };
  }
}

package sdfuse.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

/** Compiles the Java blocks of the manual as one method, and runs it. */
final class Manual {
  private static final Path ROOT = Path.of(System.getProperty("sdfuse.root"));
  private static final Pattern BLOCK = Pattern.compile("```java\\n(.*?)```", Pattern.DOTALL);
  private static final String PROGRAM =
      """
      import java.nio.file.Path;
      import java.util.*;
      import org.apache.spark.sql.*;
      import org.nd4j.autodiff.samediff.SameDiff;
      import org.nd4j.linalg.api.ndarray.INDArray;
      import org.nd4j.linalg.api.ops.impl.transforms.ReluLayer;
      import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
      import sdfuse.*;
      import sdfuse.spark.*;

      public class Examples {
        public static void run(%s) throws Exception {
      %s}
      }
      """;

  private final List<String> parameters = new ArrayList<>();
  private final List<Object> arguments = new ArrayList<>();

  /** A variable that the manual takes its reader to have. */
  Manual given(String type, String name, Object value) {
    parameters.add(type + " " + name);
    arguments.add(value);
    return this;
  }

  void run(Path folder) throws IOException, ReflectiveOperationException {
    Path source = folder.resolve("Examples.java");
    Files.writeString(source, PROGRAM.formatted(String.join(", ", parameters), blocks()));
    var compiler = ToolProvider.getSystemJavaCompiler();
    assertEquals(0, compiler.run(null, null, null, "-proc:none", source.toString()));
    try (var loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      loader.loadClass("Examples").getDeclaredMethods()[0].invoke(null, arguments.toArray());
    }
  }

  /** Each in a scope of its own. */
  private static String blocks() throws IOException {
    StringBuilder blocks = new StringBuilder();
    try (Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
      Stream<Path> pages = docs.filter(file -> file.toString().endsWith(".md")).sorted();
      for (Path page : Stream.concat(Stream.of(ROOT.resolve("README.md")), pages).toList()) {
        BLOCK
            .matcher(Files.readString(page))
            .results()
            .forEach(block -> blocks.append("{\n").append(block.group(1)).append("}\n"));
      }
    }
    return blocks.toString();
  }
}

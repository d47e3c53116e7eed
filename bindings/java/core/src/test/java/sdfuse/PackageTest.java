package sdfuse;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class PackageTest {
  @Test
  void loadsNeitherLlvmNorProtobufFromTheSystem() throws IOException {
    assertFalse(Sdfuse.opNames().isEmpty());
    List<String> mapped =
        Files.readAllLines(Path.of("/proc/self/maps")).stream()
            .filter(line -> line.matches(".*/lib(LLVM|MLIR|protobuf|sdfuse).*"))
            .toList();
    assertTrue(mapped.stream().anyMatch(line -> line.contains("libsdfuse.so")));
    assertEquals(List.of(), mapped.stream().filter(line -> !line.endsWith("(deleted)")).toList());
  }

  @Test
  void hasTheTermsOfWhatItCarries() {
    assertNotNull(Sdfuse.class.getResource("/META-INF/third-party/llvm-22.txt"));
    assertNotNull(Sdfuse.class.getResource("/META-INF/third-party/libprotobuf.txt"));
  }
}

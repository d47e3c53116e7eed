package sdfuse;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Loads the libraries that the jar carries, and leaves no file behind. */
final class NativeLibraries {
  /** Each needs those before it, which the loader then knows by their sonames. */
  private static final List<String> NAMES =
      List.of("libprotobuf-lite.so", "libsdfuse.so", "libsdfuse_jni.so");

  private static final int BUFFER_BYTES = 1 << 18;

  private NativeLibraries() {}

  static void load() {
    String platform = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
    try {
      Path folder = Files.createTempDirectory("sdfuse");
      try {
        for (String name : NAMES) {
          load(platform + "/" + name, folder.resolve(name));
        }
      } finally {
        Files.delete(folder);
      }
    } catch (IOException error) {
      throw new UncheckedIOException("cannot unpack sdfuse's native libraries", error);
    }
  }

  private static void load(String resource, Path file) throws IOException {
    try (InputStream contents = NativeLibraries.class.getResourceAsStream(resource)) {
      if (contents == null) {
        throw new UnsatisfiedLinkError("sdfuse's jar has no " + resource);
      }
      unpack(contents, file);
      System.load(file.toAbsolutePath().toString());
    } finally {
      Files.deleteIfExists(file);
    }
  }

  private static void unpack(InputStream contents, Path file) throws IOException {
    try (OutputStream output =
        new BufferedOutputStream(Files.newOutputStream(file), BUFFER_BYTES)) {
      new BufferedInputStream(contents, BUFFER_BYTES).transferTo(output);
    }
  }
}

package sdfuse;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.ref.Cleaner;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/**
 * The C API. Pointers and values are longs, text is UTF-8, and arrays are encoded by {@link Views}.
 */
final class Native {
  // The lists that a graph has, as c_api.h numbers them.
  static final int PLACEHOLDERS = 0;
  static final int VARIABLES = 1;
  static final int CONSTANTS = 2;
  static final int OUTPUTS = 3;
  static final int LOSSES = 4;
  static final int FEATURES = 5;
  static final int LABELS = 6;

  static final Cleaner CLEANER = Cleaner.create();

  static {
    NativeLibraries.load();
  }

  private Native() {}

  static byte[] utf8(String text) {
    if (text.indexOf('\0') >= 0) {
      throw new SdfuseException("'" + text.replace("\0", "\\0") + "' holds a null character");
    }
    return text.getBytes(UTF_8);
  }

  static byte[] path(Path file) {
    // The native code would take a path within a zip file, say, for one on the disk.
    if (!file.getFileSystem().equals(FileSystems.getDefault())) {
      throw new SdfuseException("'" + file.toUri() + "' is not in the machine's own file system");
    }
    return utf8(file.toString());
  }

  static String text(byte[] utf8) {
    return new String(utf8, UTF_8);
  }

  static List<String> texts(byte[][] utf8) {
    return Arrays.stream(utf8).map(Native::text).toList();
  }

  static native long load(byte[] path);

  static native long loadBytes(byte[] contents);

  static native void freeGraph(long graph);

  static native void save(long graph, byte[] path);

  static native long find(long graph, byte[] name);

  static native TensorInfo[] list(long graph, int which);

  static native void setLosses(long graph, long[] losses);

  static native byte[][] ops(long graph);

  static native long addOp(long graph, byte[] name, long[] inputs);

  static native void makeTrainable(long graph, long constant);

  static native void value(long graph, long variable, Results copy);

  static native void assign(long graph, long variable, long[] view);

  static native void share(long graph, long variable, long[] view);

  static native void shareUpdaterState(long graph, long variable, byte[] key, long[] view);

  static native void setProgress(long graph, long iteration, long epoch);

  static native long compile(long graph, long[] outputs, long[] gradients, int threads);

  static native void freeFunction(long function);

  static native TensorInfo[] functionInputs(long function);

  static native void call(long function, long[] inputs, Results results);

  static native byte[] explain(long function, long[] inputs);

  static native long trainer(long graph, long[] variables, int threads);

  static native void freeTrainer(long trainer);

  static native TensorInfo[] trainerInputs(long trainer);

  static native void step(long trainer, long[] inputs, Results loss);

  static native void finishEpoch(long trainer);

  static native void exec(
      byte[] op,
      long[] inputs,
      long[] iargs,
      double[] targs,
      boolean[] bargs,
      int[] dargs,
      long[] outputs,
      Results results);

  static native byte[][] opNames();

  /** Memory from the library's pool. */
  static native long newBlock(long bytes);

  static native long blockAddress(long block);

  static native void freeBlock(long block);
}

package sdfuse;

import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.Deque;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.pointers.PagedPointer;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Large results, in memory from the native pool. ND4J's allocator clears fresh pages for each
 * array, which takes longer than most kernels do.
 *
 * <p>Memory goes back when its buffer is collected. ND4J does not report a {@code close}, so each
 * allocation first looks among the latest buffers for those that have been closed.
 */
final class PooledBuffers {
  /** Below this the pool leaves it to malloc, as ND4J does. */
  static final long MIN_BYTES = 32 << 10;

  private static final int MAX_WATCHED = 256;

  private record Loan(WeakReference<DataBuffer> buffer, Cleaner.Cleanable memory) {
    /** Returns whether there is no more need to watch it. */
    boolean endIfClosed() {
      DataBuffer lent = buffer.get();
      if (lent != null && !lent.wasClosed()) {
        return false;
      }
      if (lent != null) {
        memory.clean();
      }
      return true;
    }
  }

  private static final Deque<Loan> LOANS = new ArrayDeque<>();

  private PooledBuffers() {}

  static DataBuffer create(DataType type, long count) {
    synchronized (LOANS) {
      LOANS.removeIf(Loan::endIfClosed);
    }
    long block = Native.newBlock(count * type.width());
    PagedPointer start = new PagedPointer(new PagedPointer(Native.blockAddress(block)), count);
    DataBuffer buffer = Nd4j.createBuffer(start, count, type);
    Cleaner.Cleanable memory = Native.CLEANER.register(buffer, () -> Native.freeBlock(block));
    synchronized (LOANS) {
      LOANS.addLast(new Loan(new WeakReference<>(buffer), memory));
      if (LOANS.size() > MAX_WATCHED) {
        LOANS.removeFirst();
      }
    }
    return buffer;
  }
}

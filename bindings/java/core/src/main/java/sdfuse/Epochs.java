package sdfuse;

import java.util.List;
import java.util.function.ToDoubleFunction;
import org.nd4j.autodiff.listeners.records.LossCurve;
import org.nd4j.linalg.dataset.api.MultiDataSet;
import org.nd4j.linalg.dataset.api.iterator.MultiDataSetIterator;

/** Walks an iterator once for each epoch, and keeps each epoch's mean loss. */
final class Epochs {
  private final MultiDataSetIterator batches;
  private final int count;
  private final List<String> names;
  private int done;
  private LossCurve curve;

  Epochs(MultiDataSetIterator batches, int count, List<String> losses) {
    if (count < 1) {
      throw new SdfuseException("fit: the number of epochs must be positive, but is " + count);
    }
    if (count > 1 && !batches.resetSupported()) {
      throw new SdfuseException("fit: several epochs need an iterator that can be reset");
    }
    this.batches = batches;
    this.count = count;
    names = nameOfSum(losses);
  }

  /** A step gives one number, the sum of the losses. */
  static List<String> nameOfSum(List<String> losses) {
    return List.of(String.join("+", losses));
  }

  /** Whether an epoch is left. If so, the iterator is ready for it. */
  boolean start() {
    if (done < count) {
      CompiledGraph.rewindIfSpent(batches);
    }
    return done < count;
  }

  void train(ToDoubleFunction<MultiDataSet> step) {
    double total = 0;
    long steps = 0;
    for (; batches.hasNext(); steps++) {
      if (Thread.currentThread().isInterrupted()) {
        throw new SdfuseException(
            "fit: interrupted after " + steps + " steps of epoch " + (done + 1));
      }
      total += step.applyAsDouble(batches.next());
    }
    done++;
    if (steps == 0) {
      throw new SdfuseException("fit: epoch " + done + " has no batches");
    }
    double[] mean = {total / steps};
    curve = curve == null ? new LossCurve(mean, names) : curve.addLossAndCopy(mean, names);
  }

  LossCurve curve() {
    return curve;
  }
}

package sdfuse.spark;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * How a batch's loss follows from those of its shards, which decides how their gradients add up.
 */
public final class Reduction implements Serializable {
  private static final long serialVersionUID = 1;

  private final boolean isMean;
  private final String divisor;

  private Reduction(boolean isMean, String divisor) {
    this.isMean = isMean;
    this.divisor = divisor;
  }

  /** The loss is a sum over the examples. */
  public static Reduction sum() {
    return new Reduction(false, null);
  }

  /** The loss is a mean over the examples, as SameDiff's losses are when they have no weights. */
  public static Reduction mean() {
    return new Reduction(true, null);
  }

  /**
   * The loss is a sum over the examples, divided by the sum of the elements of the graph's value
   * {@code divisor}, such as the examples' weights.
   */
  public static Reduction meanBy(String divisor) {
    return new Reduction(true, Objects.requireNonNull(divisor));
  }

  /** The losses, and the value that {@link #weightOf} needs. */
  List<String> outputs(List<String> losses) {
    return Stream.concat(losses.stream(), Stream.ofNullable(divisor)).toList();
  }

  double weightOf(int rows, Map<String, INDArray> outputs) {
    return divisor == null ? rows : outputs.get(divisor).sumNumber().doubleValue();
  }

  /** The factor for a shard's loss and gradients. */
  double share(double weight, double totalWeight) {
    if (!isMean) {
      return 1;
    }
    return totalWeight == 0 ? 0 : weight / totalWeight;
  }
}

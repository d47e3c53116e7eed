package sdfuse;

import java.lang.ref.Reference;
import java.util.List;
import java.util.function.Function;
import org.nd4j.linalg.api.ndarray.INDArray;

/** The inputs of a compiled function or training step. */
final class Placeholders {
  private final TensorInfo[] inputs;
  private final boolean allowsDefaults;

  Placeholders(TensorInfo[] inputs, boolean allowsDefaults) {
    this.inputs = inputs.clone();
    this.allowsDefaults = allowsDefaults;
  }

  List<TensorInfo> list() {
    return List.of(inputs);
  }

  /**
   * Runs {@code call} on the arrays that {@code feed} has by name. As in SameDiff, one of another
   * dtype is converted.
   */
  <T> T pass(Function<String, INDArray> feed, Function<long[], T> call) {
    INDArray[] arrays = new INDArray[inputs.length];
    for (int index = 0; index < inputs.length; index++) {
      TensorInfo input = inputs[index];
      INDArray array = feed.apply(input.name());
      if (array == null && !(allowsDefaults && input.hasDefault())) {
        throw new SdfuseException("the placeholder '" + input.name() + "' got no array");
      }
      if (array != null && array.dataType() != input.dataType()) {
        Views.requireReadable(array);
        array = array.castTo(input.dataType());
      }
      arrays[index] = array;
    }
    try {
      return call.apply(Views.encode(arrays));
    } finally {
      Reference.reachabilityFence(arrays);
    }
  }
}

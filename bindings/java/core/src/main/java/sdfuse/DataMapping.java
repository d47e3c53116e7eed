package sdfuse;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.nd4j.autodiff.samediff.TrainingConfig;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.MultiDataSet;

/** The placeholder for each array of a data set. A list, and a name in it, may be null. */
record DataMapping(
    List<String> features,
    List<String> labels,
    List<String> featureMasks,
    List<String> labelMasks) {
  static DataMapping of(TrainingConfig config) {
    return new DataMapping(
        config.getDataSetFeatureMapping(),
        config.getDataSetLabelMapping(),
        config.getDataSetFeatureMaskMapping(),
        config.getDataSetLabelMaskMapping());
  }

  Map<String, INDArray> placeholders(MultiDataSet data) {
    int mapped = features == null ? 0 : features.size();
    if (mapped != data.numFeatureArrays()) {
      throw new SdfuseException(
          "the training configuration maps %d arrays of features, but the data set has %d"
              .formatted(mapped, data.numFeatureArrays()));
    }
    Map<String, INDArray> placeholders = new HashMap<>();
    put(placeholders, features, data.getFeatures());
    put(placeholders, labels, data.getLabels());
    put(placeholders, featureMasks, data.getFeaturesMaskArrays());
    put(placeholders, labelMasks, data.getLabelsMaskArrays());
    return placeholders;
  }

  private static void put(Map<String, INDArray> into, List<String> names, INDArray[] arrays) {
    if (names == null || arrays == null) {
      return;
    }
    for (int index = 0; index < Math.min(names.size(), arrays.length); index++) {
      into.put(names.get(index), arrays[index]);
    }
  }
}

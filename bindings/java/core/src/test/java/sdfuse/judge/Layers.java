package sdfuse.judge;

import static sdfuse.Support.floats;

import org.nd4j.enums.WeightsFormat;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Conv2DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Conv3DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.PaddingMode;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Pooling2DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Pooling3DConfig;

/** Products, normalization, attention and windows. */
final class Layers extends Table {
  Layers() {
    products();
    normalization();
    windows();
  }

  private void products() {
    same("mmul", () -> matrix().mmul(real(4, 2)));
    same("mmul of transposes", () -> sd.mmul(matrix(), real(2, 3), true, true, false));
    same("mmul of batches", () -> sd.mmul(real(2, 3, 4), real(2, 4, 5)));
    badGradient("mmul of a vector", () -> sd.mmul(matrix(), real(4)));
    badGradient("tensorMmul", () -> sd.tensorMmul(real(2, 3, 4), real(4, 5), new int[] {2}, 0));
    same("linear", () -> sd.nn.linear(matrix(), real(4, 2), real(2)));
    same("reluLayer", () -> sd.nn.reluLayer(matrix(), real(4, 2), real(2)));
    wrong(
        "reluLayer of one row",
        () -> sd.nn.reluLayer(of(1, 2).reshape(1, 2), of(3, 4).reshape(2, 1), of(5)),
        16);
    same("biasAdd", () -> sd.nn.biasAdd(real(2, 3, 4, 5), real(3), true));
    same("biasAdd at the end", () -> sd.nn.biasAdd(real(2, 3, 4, 5), real(5), false));
    same(
        "attention",
        () -> sd.nn.dotProductAttention(real(2, 4, 3), real(2, 4, 5), real(2, 4, 5), null, true));
    same(
        "masked attention",
        () ->
            sd.nn.dotProductAttention(
                real(2, 4, 3), real(2, 4, 5), real(2, 4, 5), flags(2, 5).castTo(type), false));
    same(
        "attention with heads",
        () ->
            sd.nn.multiHeadDotProductAttention(
                real(2, 4, 3),
                real(2, 4, 5),
                real(2, 4, 5),
                unit(3, 2, 4),
                unit(3, 2, 4),
                unit(3, 2, 4),
                unit(6, 7),
                null,
                true));
  }

  private void normalization() {
    same("softmax", () -> sd.nn.softmax(real(2, 3, 4), 0));
    same("softmax with no axis", () -> sd.nn.softmax(real(2, 3, 4)));
    same("logSoftmax", () -> sd.nn.logSoftmax(matrix()));
    badGradient("logSoftmax with an axis", () -> sd.nn.logSoftmax(real(2, 3, 4), 0));
    wrong("logSoftmax far out", () -> sd.nn.logSoftmax(of(0, -1000).reshape(1, 2)), 0, -1000);
    same("standardize", () -> sd.math.standardize(matrix(), 1));
    wrong(
        "standardize of NaN",
        () -> sd.math.standardize(of(1, Double.NaN).reshape(1, 2), 1),
        Double.NaN,
        Double.NaN);
    same("layerNorm", () -> sd.nn.layerNorm(matrix(), real(4), real(4), true, 1));
    badGradient(
        "batchNorm",
        () -> sd.nn.batchNorm(real(2, 3, 4), real(3), unit(3), real(3), real(3), 1e-3, 1));
    // ND4J's dropout works only in float32.
    sameValues("dropout that keeps all", () -> sd.nn.dropout(sd.var(floats(1, 3, 4)), 1.0));
    sameValues(
        "dropoutInverted that keeps all",
        () -> sd.nn.dropoutInverted(sd.var(floats(1, 3, 4)), 1.0));
  }

  private void windows() {
    same(
        "conv2d",
        () ->
            sd.cnn.conv2d(
                real(2, 3, 6, 7),
                real(2, 3, 3, 4),
                real(4),
                Conv2DConfig.builder().kH(2).kW(3).sH(2).pW(1).dH(2).build()));
    same(
        "conv2d of the same size",
        () ->
            sd.cnn.conv2d(
                real(2, 6, 7, 3),
                real(2, 3, 3, 4),
                Conv2DConfig.builder()
                    .kH(2)
                    .kW(3)
                    .sW(2)
                    .paddingMode(PaddingMode.SAME)
                    .dataFormat("NHWC")
                    .build()));
    badGradient(
        "conv2d with OIYX weights",
        () ->
            sd.cnn.conv2d(
                real(1, 3, 4, 5),
                real(4, 3, 2, 3),
                Conv2DConfig.builder().kH(2).kW(3).weightsFormat(WeightsFormat.OIYX).build()));
    same(
        "maxPooling2d",
        () ->
            sd.cnn.maxPooling2d(
                real(2, 3, 6, 7), Pooling2DConfig.builder().kH(2).kW(3).sH(2).pW(1).build()));
    same(
        "maxPooling2d at a tie",
        () ->
            sd.cnn.maxPooling2d(
                of(1, 3, 3, 2).reshape(1, 1, 2, 2), Pooling2DConfig.builder().kH(2).kW(2).build()));
    same(
        "avgPooling2d",
        () ->
            sd.cnn.avgPooling2d(
                real(2, 3, 6, 7), Pooling2DConfig.builder().kH(2).kW(3).sH(2).pW(1).build()));
    badGradient(
        "avgPooling2d that counts its padding",
        () ->
            sd.cnn.avgPooling2d(
                real(1, 4, 5, 2),
                Pooling2DConfig.builder()
                    .kH(2)
                    .kW(3)
                    .sH(2)
                    .paddingMode(PaddingMode.SAME)
                    .isNHWC(true)
                    .extra(1)
                    .build()));
    same(
        "conv3d",
        () ->
            sd.cnn.conv3d(
                real(2, 3, 4, 6, 5),
                real(2, 3, 2, 3, 4),
                real(4),
                Conv3DConfig.builder()
                    .kD(2)
                    .kH(3)
                    .kW(2)
                    .sH(2)
                    .pW(1)
                    .dataFormat("NCDHW")
                    .biasUsed(true)
                    .build()));
    same(
        "maxPooling3d",
        () ->
            sd.cnn.maxPooling3d(
                real(2, 3, 4, 6, 5),
                Pooling3DConfig.builder().kD(2).kH(3).kW(2).sH(2).pW(1).isNCDHW(true).build()));
    same(
        "avgPooling3d",
        () ->
            sd.cnn.avgPooling3d(
                real(2, 4, 6, 5, 3),
                Pooling3DConfig.builder()
                    .kD(2)
                    .kH(3)
                    .kW(2)
                    .sH(2)
                    .isSameMode(true)
                    .isNCDHW(false)
                    .build()));
  }
}

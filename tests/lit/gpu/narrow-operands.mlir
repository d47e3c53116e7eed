// RUN: sdfuse-opt %s --sd-gpu-lower-to-fused | FileCheck %s

// CHECK-LABEL: func.func @windows_are_read_before_they_are_widened
// CHECK:         sd.fusion
// CHECK-NOT:     sd.fusion
// CHECK:           sd.load {{.*}} -> tensor<2x6x6x3x3x8xbf16>
// CHECK-NOT:     sd.fusion
// CHECK:           sd.contract
func.func @windows_are_read_before_they_are_widened(%x: tensor<2x8x8x8xbf16>, %w: tensor<3x3x8x16xbf16>)
    -> tensor<2x6x6x16xbf16> {
  %y = sd.conv2d %x, %w {nhwc = true} : (tensor<2x8x8x8xbf16>, tensor<3x3x8x16xbf16>) -> tensor<2x6x6x16xbf16>
  return %y : tensor<2x6x6x16xbf16>
}

!half = tensor<64x64xf16>

// CHECK-LABEL: func.func @layers_pass_16_bits_between_them
// CHECK:         sd.fusion -> tensor<64x64xf16>
// CHECK:         sd.fusion -> tensor<64x64xf16>
// CHECK-NOT:     sd.fusion
func.func @layers_pass_16_bits_between_them(%x: !half, %w: !half) -> !half {
  %h = sd.relu_layer %x, %w : (!half, !half) -> !half
  %y = sd.relu_layer %h, %w : (!half, !half) -> !half
  return %y : !half
}

// CHECK-LABEL: func.func @a_padding_that_would_round_stays_wide
// CHECK:         sd.load {{.*}} -> tensor<64x64xf32>
func.func @a_padding_that_would_round_stays_wide(%x: !half) -> tensor<64x64xf32> {
  %wide = sd.map convert %x : (!half) -> tensor<64x64xf32>
  %shifted = sd.load %wide[] at affine_map<(i, j) -> (i, j + 1)> else 0.1 : f32
      : (tensor<64x64xf32>) -> tensor<64x64xf32>
  %y = sd.contract %shifted [0, 2], %wide [2, 1] : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>
  return %y : tensor<64x64xf32>
}

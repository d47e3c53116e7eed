// RUN: sdfuse-opt %s --sd-lower-to-primitives | FileCheck %s

// CHECK-LABEL: func.func @channels_stay_last_between_convolutions
// CHECK:         %[[X:.+]] = sd.view %arg0 {{.*}} -> tensor<2x10x10x16xf32>
// CHECK:         sd.load %[[X]]
// CHECK:         %[[H:.+]] = sd.contract {{.*}} -> tensor<2x8x8x32xf32>
// CHECK:         sd.load %[[H]]
// CHECK:         %[[Y:.+]] = sd.contract {{.*}} -> tensor<2x6x6x24xf32>
// CHECK:         sd.view %[[Y]] {{.*}} -> tensor<2x24x6x6xf32>
func.func @channels_stay_last_between_convolutions(%x: tensor<2x16x10x10xf32>, %v: tensor<3x3x16x32xf32>,
    %w: tensor<3x3x32x24xf32>) -> tensor<2x24x6x6xf32> {
  %h = sd.conv2d %x, %v : (tensor<2x16x10x10xf32>, tensor<3x3x16x32xf32>) -> tensor<2x32x8x8xf32>
  %y = sd.conv2d %h, %w : (tensor<2x32x8x8xf32>, tensor<3x3x32x24xf32>) -> tensor<2x24x6x6xf32>
  return %y : tensor<2x24x6x6xf32>
}

// CHECK-LABEL: func.func @few_channels_stay_first
// CHECK:         sd.load %arg0
// CHECK:         %[[Y:.+]] = sd.contract {{.*}} -> tensor<2x6x8x8xf32>
// CHECK:         return %[[Y]]
func.func @few_channels_stay_first(%x: tensor<2x3x10x10xf32>, %w: tensor<3x3x3x6xf32>) -> tensor<2x6x8x8xf32> {
  %y = sd.conv2d %x, %w : (tensor<2x3x10x10xf32>, tensor<3x3x3x6xf32>) -> tensor<2x6x8x8xf32>
  return %y : tensor<2x6x8x8xf32>
}

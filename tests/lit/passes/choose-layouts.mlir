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

// CHECK-LABEL: func.func @the_gradient_of_an_image_is_a_convolution
// CHECK-NOT:     sd.spread
// CHECK:         sd.contract {{.*}} -> tensor<2x10x10x16xf32>
// CHECK-NOT:     sd.spread
// CHECK:         return
func.func @the_gradient_of_an_image_is_a_convolution(%x: tensor<2x16x10x10xf32>, %w: tensor<3x3x16x32xf32>)
    -> tensor<2x16x10x10xf32> {
  %y = sd.conv2d %x, %w {same = true} : (tensor<2x16x10x10xf32>, tensor<3x3x16x32xf32>) -> tensor<2x32x10x10xf32>
  %z = sd.map mul %y, %y : (tensor<2x32x10x10xf32>, tensor<2x32x10x10xf32>) -> tensor<2x32x10x10xf32>
  %dx = sd.grad %z : tensor<2x32x10x10xf32> wrt %x : tensor<2x16x10x10xf32>
  return %dx : tensor<2x16x10x10xf32>
}

// CHECK-LABEL: func.func @with_a_stride_its_windows_are_stored_with_their_channels_last
// CHECK:         sd.spread {{.*}} (tensor<2x5x5x3x3x16xf32>) -> tensor<2x10x10x16xf32>
func.func @with_a_stride_its_windows_are_stored_with_their_channels_last(%x: tensor<2x16x10x10xf32>,
    %w: tensor<3x3x16x32xf32>) -> tensor<2x16x10x10xf32> {
  %y = sd.conv2d %x, %w {same = true, stride_h = 2, stride_w = 2}
      : (tensor<2x16x10x10xf32>, tensor<3x3x16x32xf32>) -> tensor<2x32x5x5xf32>
  %z = sd.map mul %y, %y : (tensor<2x32x5x5xf32>, tensor<2x32x5x5xf32>) -> tensor<2x32x5x5xf32>
  %dx = sd.grad %z : tensor<2x32x5x5xf32> wrt %x : tensor<2x16x10x10xf32>
  return %dx : tensor<2x16x10x10xf32>
}

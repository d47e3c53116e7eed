// RUN: sdfuse-opt %s --sd-gpu-lower-to-threads | FileCheck %s

// CHECK-LABEL: func.func @a_small_loss_is_one_launch
// CHECK:         gpu.launch
// CHECK-NOT:     gpu.launch
// CHECK:         return
func.func @a_small_loss_is_one_launch(%p: tensor<32x10xf32>, %w: tensor<32x1xf32>, %y: tensor<32x10xf32>)
    -> tensor<f32> {
  %loss = sd.hinge_loss %p, %w, %y {reduction = 3}
      : (tensor<32x10xf32>, tensor<32x1xf32>, tensor<32x10xf32>) -> tensor<f32>
  return %loss : tensor<f32>
}

// CHECK-LABEL: func.func @many_blocks_stay_apart
// CHECK-COUNT-3: gpu.launch
// CHECK-NOT:     gpu.launch
// CHECK:         return
func.func @many_blocks_stay_apart(%p: tensor<256x1024xf32>, %w: tensor<256x1xf32>, %y: tensor<256x1024xf32>)
    -> tensor<f32> {
  %loss = sd.hinge_loss %p, %w, %y {reduction = 3}
      : (tensor<256x1024xf32>, tensor<256x1xf32>, tensor<256x1024xf32>) -> tensor<f32>
  return %loss : tensor<f32>
}

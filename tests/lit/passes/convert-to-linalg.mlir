// RUN: sdfuse-opt %s --sd-lower-to-linalg | FileCheck %s

!batch = tensor<64x32xf32>

// CHECK-LABEL: func.func @hinge_and_gradient_are_one_loop_nest
// CHECK:         sd.kernel shared 2 -> tensor<f64>, tensor<64x32xf32>
// CHECK:           linalg.fill
// CHECK-NEXT:      linalg.generic {{.*}}%arg0{{.*}} outs(%{{.+}}, %{{.+}} : tensor<f64>, tensor<64x32xf32>)
// CHECK-NOT:     %arg0
// CHECK:         return
func.func @hinge_and_gradient_are_one_loop_nest(%p: !batch, %w: tensor<64x1xf32>, %y: !batch)
    -> (tensor<f32>, !batch) {
  %loss = sd.hinge_loss %p, %w, %y {reduction = 3} : (!batch, tensor<64x1xf32>, !batch) -> tensor<f32>
  %dp = sd.grad %loss : tensor<f32> wrt %p : !batch
  return %loss, %dp : tensor<f32>, !batch
}

// CHECK-LABEL: func.func @relu_layer_is_one_kernel
// CHECK:         sd.kernel shared 2
// CHECK:           %[[XW:.+]] = linalg.contract
// CHECK:           linalg.generic {{.*}} ins(%[[XW]], %arg2
// CHECK-NOT:     sd.kernel
// CHECK:         return
func.func @relu_layer_is_one_kernel(%x: !batch, %w: tensor<32x32xf32>, %b: tensor<32xf32>) -> !batch {
  %y = sd.relu_layer %x, %w, %b : (!batch, tensor<32x32xf32>, tensor<32xf32>) -> !batch
  return %y : !batch
}

// CHECK-LABEL: func.func @contiguous_loops_merge
// CHECK:         sd.kernel shared 1 -> tensor<24xf32>
func.func @contiguous_loops_merge(%x: tensor<2x3x1x4xf32>) -> tensor<2x3x1x4xf32> {
  %y = sd.exp %x : (tensor<2x3x1x4xf32>) -> tensor<2x3x1x4xf32>
  return %y : tensor<2x3x1x4xf32>
}

// CHECK-LABEL: func.func @a_broadcast_keeps_loops_apart
// CHECK:         sd.kernel shared 2 -> tensor<6x4xf32>
func.func @a_broadcast_keeps_loops_apart(%x: tensor<2x3x4xf32>, %b: tensor<4xf32>) -> tensor<2x3x4xf32> {
  %y = sd.add %x, %b : (tensor<2x3x4xf32>, tensor<4xf32>) -> tensor<2x3x4xf32>
  return %y : tensor<2x3x4xf32>
}

// CHECK-LABEL: func.func @only_a_padded_axis_is_checked
// CHECK:         sd.read %{{.+}}[%{{.+}}, %{{.+}}] checked [1]
func.func @only_a_padded_axis_is_checked(%x: tensor<8x8xf32>) -> tensor<4x10xf32> {
  %y = sd.load %x[] at affine_map<(i, j) -> (2 * i + 1, j - 1)> else 0.0 : f32 : (tensor<8x8xf32>) -> tensor<4x10xf32>
  return %y : tensor<4x10xf32>
}

// RUN: sdfuse-opt %s --sd-simplify | FileCheck %s

// CHECK-LABEL: func.func @weights_are_summed_before_they_are_expanded
// CHECK:         %[[ONCE:.+]] = sd.reduce sum %arg0 over [0] : tensor<8xf32>
// CHECK:         %[[REPEATS:.+]] = sd.constant dense<1.000000e+02>
// CHECK:         sd.map mul %[[ONCE]], %[[REPEATS]]
func.func @weights_are_summed_before_they_are_expanded(%w: tensor<8xf32>) -> tensor<f32> {
  %all = sd.view %w [0] : tensor<8xf32> -> tensor<8x100xf32>
  %sum = sd.reduce sum %all over [0, 1] : tensor<8x100xf32> -> tensor<f32>
  return %sum : tensor<f32>
}

// CHECK-LABEL: func.func @a_map_comes_before_a_broadcast
// CHECK-NEXT:    %[[E:.+]] = sd.map exp %arg0 : (tensor<8xf32>)
// CHECK-NEXT:    sd.view %[[E]] [0]
func.func @a_map_comes_before_a_broadcast(%w: tensor<8xf32>) -> tensor<8x100xf32> {
  %all = sd.view %w [0] : tensor<8xf32> -> tensor<8x100xf32>
  %e = sd.map exp %all : (tensor<8x100xf32>) -> tensor<8x100xf32>
  return %e : tensor<8x100xf32>
}

// CHECK-LABEL: func.func @a_batch_is_summed_inside_its_product
// CHECK-NEXT:    sd.contract %arg0 [2, 3, 0], %arg1 [2, 3, 1] {{.*}} -> tensor<4x3xf32>
// CHECK-NEXT:    return
func.func @a_batch_is_summed_inside_its_product(%x: tensor<2x8x4xf32>, %g: tensor<2x8x3xf32>) -> tensor<4x3xf32> {
  %each = sd.contract %x [0, 3, 1], %g [0, 3, 2] : (tensor<2x8x4xf32>, tensor<2x8x3xf32>) -> tensor<2x4x3xf32>
  %dw = sd.reduce sum %each over [0] : tensor<2x4x3xf32> -> tensor<4x3xf32>
  return %dw : tensor<4x3xf32>
}

// CHECK-LABEL: func.func @matrix_times_vector_is_a_reduction
// CHECK-NOT:     sd.contract
// CHECK:         sd.reduce sum %{{.+}} over [1]
func.func @matrix_times_vector_is_a_reduction(%a: tensor<8x4xf32>, %v: tensor<4xf32>) -> tensor<8xf32> {
  %y = sd.contract %a [0, 1], %v [1] : (tensor<8x4xf32>, tensor<4xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @vector_times_matrix_stays_a_product
// CHECK-NEXT:    sd.contract
func.func @vector_times_matrix_stays_a_product(%v: tensor<4xf32>, %w: tensor<4x8xf32>) -> tensor<8xf32> {
  %y = sd.contract %v [1], %w [1, 0] : (tensor<4xf32>, tensor<4x8xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// CHECK-LABEL: func.func @the_maximum_of_nothing
// CHECK-NEXT:    sd.constant dense<0xFF800000>
// CHECK-NEXT:    sd.view
func.func @the_maximum_of_nothing(%x: tensor<3x0xf32>) -> tensor<3xf32> {
  %y = sd.reduce max %x over [1] : tensor<3x0xf32> -> tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: func.func @the_gradient_of_a_slice_is_a_pad
// CHECK-NEXT:    sd.load %arg0
func.func @the_gradient_of_a_slice_is_a_pad(%g: tensor<4xf32>) -> tensor<9xf32> {
  %dx = sd.spread %g[] at affine_map<(i) -> (i + 2)> : (tensor<4xf32>) -> tensor<9xf32>
  return %dx : tensor<9xf32>
}

// CHECK-LABEL: func.func @overlapping_windows_stay_a_spread
// CHECK-NEXT:    sd.spread %arg0
func.func @overlapping_windows_stay_a_spread(%g: tensor<4x3xf32>) -> tensor<6xf32> {
  %dx = sd.spread %g[] at affine_map<(i, k) -> (i + k)> : (tensor<4x3xf32>) -> tensor<6xf32>
  return %dx : tensor<6xf32>
}

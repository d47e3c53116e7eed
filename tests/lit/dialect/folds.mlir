// RUN: sdfuse-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @times_one
// CHECK-NEXT:    return %arg0
func.func @times_one(%x: tensor<4xf32>) -> tensor<4xf32> {
  %one = sd.constant dense<1.0> : tensor<4xf32>
  %y = sd.map mul %one, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// Adding 0 turns -0 into 0.
// CHECK-LABEL: func.func @plus_zero_stays
// CHECK:         sd.map add
func.func @plus_zero_stays(%x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = sd.constant dense<0.0> : tensor<4xf32>
  %y = sd.map add %x, %zero : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func.func @two_transposes_cancel
// CHECK-NEXT:    return %arg0
func.func @two_transposes_cancel(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %t = sd.view %x [1, 0] : tensor<4x4xf32> -> tensor<4x4xf32>
  %y = sd.view %t [1, 0] : tensor<4x4xf32> -> tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}

// CHECK-LABEL: func.func @one_transpose_stays
// CHECK-NEXT:    sd.view %arg0 [1, 0]
func.func @one_transpose_stays(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %t = sd.view %x [1, 0] : tensor<4x4xf32> -> tensor<4x4xf32>
  return %t : tensor<4x4xf32>
}

// CHECK-LABEL: func.func @unit_axes_need_only_a_view
// CHECK-NEXT:    sd.view %arg0 [1, -1] : tensor<4x1xf32> -> tensor<1x4xf32>
func.func @unit_axes_need_only_a_view(%x: tensor<4x1xf32>) -> tensor<1x4xf32> {
  %y = sd.reinterpret %x : tensor<4x1xf32> -> tensor<1x4xf32>
  return %y : tensor<1x4xf32>
}

// CHECK-LABEL: func.func @cast_to_the_same_type
// CHECK-NEXT:    return %arg0
func.func @cast_to_the_same_type(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = sd.cast %x {dtype = f32} : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

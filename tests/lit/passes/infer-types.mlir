// RUN: sdfuse-opt %s --sd-infer-types --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: func.func @extents_follow_through_a_reshape
// CHECK-SAME:    %arg0: tensor<?x?x6xf32, affine_map<()[s0, s1] -> (s0, s1)>>
// CHECK-SAME:    -> tensor<?x3xf32, affine_map<()[s0, s1] -> ((s0 * s1) * 2)>>
func.func @extents_follow_through_a_reshape(%x: tensor<?x?x6xf32>) -> tensor<?x3xf32> {
  %y = sd.reshape %x {shape = array<i64: -1, 3>} : (tensor<?x?x6xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// CHECK-LABEL: func.func @static_arguments_specialize
// CHECK-SAME:    -> tensor<5xf32>
func.func @static_arguments_specialize(%x: tensor<1xf32>, %y: tensor<5xf32>) -> tensor<?xf32> {
  %z = sd.add %x, %y : (tensor<1xf32>, tensor<5xf32>) -> tensor<?xf32>
  return %z : tensor<?xf32>
}

// CHECK-LABEL: func.func @a_primitive_keeps_the_type_that_it_chose
// CHECK-SAME:    -> tensor<2x3xf32>
func.func @a_primitive_keeps_the_type_that_it_chose(%x: tensor<?xf32>) -> tensor<2x3xf32> {
  %y = sd.reinterpret %x : tensor<?xf32> -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

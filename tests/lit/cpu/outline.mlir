// RUN: sdfuse-opt %s --split-input-file --sd-lower-to-llvm | FileCheck %s

!square = tensor<32x32xf32>

// CHECK-LABEL: llvm.func @equal_layers_share_their_code(%arg0: !llvm.ptr, %arg1: !llvm.ptr) -> i64
// CHECK-COUNT-2: llvm.mlir.addressof @kernel0
// CHECK:       llvm.func internal @kernel0
// CHECK-NOT:   llvm.func
func.func @equal_layers_share_their_code(%x: !square, %v: !square, %w: !square) -> !square {
  %h = sd.relu_layer %x, %v : (!square, !square) -> !square
  %y = sd.relu_layer %h, %w : (!square, !square) -> !square
  return %y : !square
}

// -----

!square = tensor<32x32xf32>

// CHECK-LABEL: llvm.func @unequal_layers_do_not
// CHECK:         llvm.mlir.addressof @kernel0
// CHECK:         llvm.mlir.addressof @kernel1
func.func @unequal_layers_do_not(%x: !square, %v: !square, %w: !square) -> !square {
  %h = sd.relu_layer %x, %v : (!square, !square) -> !square
  %y = sd.matmul %h, %w : (!square, !square) -> !square
  return %y : !square
}

// -----

!square = tensor<32x32xf32>

// CHECK-LABEL: llvm.func @constant_weights_prepare(
// CHECK:       llvm.func @constant_weights({{.*}}sd.persistent_bytes = 4096
func.func @constant_weights(%x: !square, %w: !square {sd.constant}) -> !square {
  %y = sd.matmul %x, %w : (!square, !square) -> !square
  return %y : !square
}

// -----

// CHECK-LABEL: llvm.func @a_check_can_end_the_call({{.*}}sd.checks = ["it is not so"]
// CHECK-COUNT-2: llvm.cond_br
func.func @a_check_can_end_the_call(%ok: tensor<i1>) {
  sd.require %ok : tensor<i1>, "it is not so"
  return
}

// -----

// CHECK-LABEL: llvm.func @a_condition_is_read_in_the_shape_that_it_has
// CHECK-NOT:     memref
func.func @a_condition_is_read_in_the_shape_that_it_has(%x: tensor<1x1xi1>, %y: tensor<?xi1>) {
  %viewed = sd.view %x [-1, -1] : tensor<1x1xi1> -> tensor<i1>
  sd.require %viewed : tensor<i1>, "one"
  %reshaped = sd.reinterpret %y : tensor<?xi1> -> tensor<i1>
  sd.require %reshaped : tensor<i1>, "two"
  return
}

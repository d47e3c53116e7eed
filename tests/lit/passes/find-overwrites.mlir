// RUN: sdfuse-opt %s --sd-lower-to-buffers | FileCheck %s

!square = tensor<32x32xf32>

// CHECK-LABEL: func.func @a_map_runs_in_place
// CHECK-SAME:    sd.may_overwrite = [array<i64: 0, 1>]
func.func @a_map_runs_in_place(%x: !square, %y: !square) -> !square {
  %z = sd.add %x, %y : (!square, !square) -> !square
  return %z : !square
}

// CHECK-LABEL: func.func @a_transposed_input_is_safe_from_it
// CHECK-SAME:    sd.may_overwrite = [array<i64: 0>]
func.func @a_transposed_input_is_safe_from_it(%x: !square, %y: !square) -> !square {
  %t = sd.transpose %y : (!square) -> !square
  %z = sd.add %x, %t : (!square, !square) -> !square
  return %z : !square
}

// CHECK-LABEL: func.func @only_what_a_product_does_not_multiply
// CHECK-SAME:    sd.may_overwrite = [array<i64: 2>]
func.func @only_what_a_product_does_not_multiply(%x: !square, %g: !square, %w: !square) -> !square {
  %minus = sd.neg %x : (!square) -> !square
  %dw = sd.matmul %minus, %g : (!square, !square) -> !square
  %next = sd.subtract %w, %dw : (!square, !square) -> !square
  return %next : !square
}

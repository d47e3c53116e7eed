// RUN: sdfuse-opt %s --sd-lower-to-tiled | FileCheck %s --implicit-check-not=memref.alloc

!square = tensor<32x32xf32>

// Three intermediates of 4096 bytes, of which two are live at a time.
// CHECK-LABEL: func.func @intermediates_share_space
// CHECK-SAME:    (%arg0: memref<32x32xf32>, %arg1: memref<32x32xf32>) attributes
// CHECK:         sd_cpu.arena %c8192
func.func @intermediates_share_space(%x: !square) -> !square {
  %a = sd.matmul %x, %x : (!square, !square) -> !square
  %b = sd.matmul %a, %x : (!square, !square) -> !square
  %c = sd.matmul %b, %x : (!square, !square) -> !square
  %d = sd.matmul %c, %x : (!square, !square) -> !square
  return %d : !square
}

// CHECK-LABEL: func.func @intermediates_that_meet_do_not
// CHECK:         sd_cpu.arena %c12288
func.func @intermediates_that_meet_do_not(%x: !square, %y: !square) -> !square {
  %a = sd.matmul %x, %x : (!square, !square) -> !square
  %b = sd.matmul %y, %y : (!square, !square) -> !square
  %c = sd.matmul %a, %b : (!square, !square) -> !square
  %d = sd.matmul %c, %x : (!square, !square) -> !square
  return %d : !square
}

// CHECK-LABEL: func.func @rows_between_stages_are_scratch
// CHECK:         sd_cpu.arena %c0
// CHECK:         sd_cpu.launch
// CHECK:           sd_cpu.scratch
func.func @rows_between_stages_are_scratch(%x: tensor<500x1000xf32>) -> tensor<500x1000xf32> {
  %y = sd.softmax %x : (tensor<500x1000xf32>) -> tensor<500x1000xf32>
  return %y : tensor<500x1000xf32>
}

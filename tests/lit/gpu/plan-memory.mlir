// RUN: sdfuse-opt %s --sd-gpu-lower-to-threads | FileCheck %s --implicit-check-not=memref.alloc

!square = tensor<64x64xf32>

// Three intermediates of 16384 bytes, of which two are live at a time.
// CHECK-LABEL: func.func @intermediates_share_space
// CHECK-SAME:    (%arg0: memref<64x64xf32>, %arg1: memref<64x64xf32>) attributes
// CHECK:         gpu.alloc (%c32768)
func.func @intermediates_share_space(%x: !square) -> !square {
  %a = sd.matmul %x, %x : (!square, !square) -> !square
  %b = sd.matmul %a, %x : (!square, !square) -> !square
  %c = sd.matmul %b, %x : (!square, !square) -> !square
  %d = sd.matmul %c, %x : (!square, !square) -> !square
  return %d : !square
}

// CHECK-LABEL: func.func @intermediates_that_meet_do_not
// CHECK:         gpu.alloc (%c49152)
func.func @intermediates_that_meet_do_not(%x: !square, %y: !square) -> !square {
  %a = sd.matmul %x, %x : (!square, !square) -> !square
  %b = sd.matmul %y, %y : (!square, !square) -> !square
  %c = sd.matmul %a, %b : (!square, !square) -> !square
  %d = sd.matmul %c, %x : (!square, !square) -> !square
  return %d : !square
}

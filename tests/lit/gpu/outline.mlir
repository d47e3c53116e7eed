// RUN: sdfuse-opt %s --split-input-file --sd-gpu-lower-to-outlined | FileCheck %s
// RUN: echo 'func.func @f(%x: memref<f32>) { %y = memref.load %x[] : memref<f32> return }' \
// RUN:   | not sdfuse-opt --sd-gpu-outline 2>&1 | FileCheck %s --check-prefix=HOST

// HOST: 'memref.load' op would run on the host, which cannot touch device memory

!square = tensor<64x64xf32>

// CHECK:       module attributes {sd.kernels = ["kernel0"]}
// CHECK-LABEL: llvm.func @equal_layers_share_their_code(%arg0: !llvm.ptr, %arg1: !llvm.ptr) -> i64
// CHECK-SAME:    sd.origins = array<i64: 0, 1>
// CHECK:       gpu.module
// CHECK:         llvm.func @kernel0(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr)
// CHECK-SAME:      nvvm.kernel, nvvm.maxntid = array<i32: 256>, nvvm.minctasm = 2
// CHECK-NOT:     llvm.func
// CHECK:       -----
func.func @equal_layers_share_their_code(%x: !square, %v: !square, %w: !square) -> !square {
  %h = sd.relu_layer %x, %v : (!square, !square) -> !square
  %y = sd.relu_layer %h, %w : (!square, !square) -> !square
  return %y : !square
}

// -----

!square = tensor<64x64xf32>

// CHECK:       module attributes {sd.kernels = ["kernel0", "kernel1"]}
// CHECK-LABEL: llvm.func @unequal_layers_do_not
func.func @unequal_layers_do_not(%x: !square, %v: !square, %w: !square) -> !square {
  %h = sd.relu_layer %x, %v : (!square, !square) -> !square
  %y = sd.matmul %h, %w : (!square, !square) -> !square
  return %y : !square
}

// -----

// CHECK-LABEL: llvm.func @a_constant_lives_on_the_device
// CHECK:       gpu.module
// CHECK:         llvm.mlir.global internal constant @constant1(dense<[1.000000e+00, 2.000000e+00]>
// CHECK:         llvm.func @kernel0(%arg0: !llvm.ptr, %arg1: !llvm.ptr)
func.func @a_constant_lives_on_the_device(%x: tensor<2xf32>) -> tensor<2xf32> {
  %c = sd.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %y = sd.map add %x, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// RUN: sdfuse-opt %s --split-input-file --sd-gpu-lower-to-nvvm \
// RUN:   | FileCheck %s --implicit-check-not=__nv_ --implicit-check-not=unrealized_conversion_cast

// CHECK-LABEL: llvm.func @static_shapes_have_32_bit_indices
// CHECK:       llvm.func @kernel0
// CHECK:         nvvm.read.ptx.sreg.tid.x range <i32, 0, 256>
// CHECK:         llvm.getelementptr {{.*}} : (!llvm.ptr, i32)
// CHECK:         llvm.intr.sqrt
func.func @static_shapes_have_32_bit_indices(%x: tensor<4096xf32>) -> tensor<4096xf32> {
  %y = sd.sqrt %x : (tensor<4096xf32>) -> tensor<4096xf32>
  return %y : tensor<4096xf32>
}

// -----

// CHECK-LABEL: llvm.func @dynamic_shapes_have_64
// CHECK:       llvm.func @kernel0
// CHECK:         llvm.getelementptr {{.*}} : (!llvm.ptr, i64)
// CHECK:         llvm.intr.fma
func.func @dynamic_shapes_have_64(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = sd.exp %x : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

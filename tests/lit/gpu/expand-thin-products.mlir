// RUN: sdfuse-opt %s --sd-gpu-lower-to-buffers --sd-gpu-expand-thin-products | FileCheck %s

// CHECK-LABEL: func.func @one_row_is_a_reduction_with_its_prologues
// CHECK:         linalg.generic {{.*}} ["parallel", "reduction"]}
// CHECK-COUNT-2:   arith.extf
// CHECK-NEXT:      arith.mulf
// CHECK-NEXT:      arith.addf
// CHECK-NOT:     linalg.contract
// CHECK:         return
func.func @one_row_is_a_reduction_with_its_prologues(%x: tensor<1x64xf16>, %w: tensor<64x32xf16>)
    -> tensor<1x32xf16> {
  %y = sd.matmul %x, %w : (tensor<1x64xf16>, tensor<64x32xf16>) -> tensor<1x32xf16>
  return %y : tensor<1x32xf16>
}

// CHECK-LABEL: func.func @two_rows_stay_a_product
// CHECK:         linalg.contract
func.func @two_rows_stay_a_product(%x: tensor<2x64xf32>, %w: tensor<64x32xf32>) -> tensor<2x32xf32> {
  %y = sd.matmul %x, %w : (tensor<2x64xf32>, tensor<64x32xf32>) -> tensor<2x32xf32>
  return %y : tensor<2x32xf32>
}

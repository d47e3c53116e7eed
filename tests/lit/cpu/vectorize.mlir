// RUN: sdfuse-opt %s --sd-lower-to-vector | FileCheck %s -DV=8 --implicit-check-not=linalg.
// RUN: sdfuse-opt %s --sd-lower-to-vector='vector-bits=512 vector-registers=32' | FileCheck %s -DV=16
// RUN: sdfuse-opt %s --sd-lower-to-vector='vector-bits=128 vector-registers=32' | FileCheck %s -DV=4

// CHECK-LABEL: func.func @static_rows_need_no_mask
// CHECK:         vector.load {{.*}} vector<[[V]]xf32>
// CHECK-NOT:     masked
// CHECK:         return
func.func @static_rows_need_no_mask(%x: tensor<1003xf32>) -> tensor<1003xf32> {
  %y = sd.neg %x : (tensor<1003xf32>) -> tensor<1003xf32>
  return %y : tensor<1003xf32>
}

// CHECK-LABEL: func.func @dynamic_rows_end_with_a_mask
// CHECK:         vector.store {{.*}} vector<[[V]]xf32>
// CHECK:         vector.maskedstore {{.*}} vector<[[V]]xf32>
func.func @dynamic_rows_end_with_a_mask(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = sd.neg %x : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: func.func @short_rows_fill_whole_vectors
// CHECK-NOT:     vector<3xf32>
// CHECK:         vector.shuffle
// CHECK-NOT:     vector<3xf32>
// CHECK:         return
func.func @short_rows_fill_whole_vectors(%x: tensor<64x3xf32>, %w: tensor<64x1xf32>) -> tensor<64x3xf32> {
  %y = sd.multiply %x, %w : (tensor<64x3xf32>, tensor<64x1xf32>) -> tensor<64x3xf32>
  return %y : tensor<64x3xf32>
}

// CHECK-LABEL: func.func @column_sums_stay_in_registers
// CHECK:         scf.for {{.*}} iter_args({{.*}}) -> (vector<[[V]]xf32>
// CHECK-NOT:       vector.store
// CHECK:           scf.yield
func.func @column_sums_stay_in_registers(%x: tensor<32x256xf32>) -> tensor<256xf32> {
  %y = sd.reduce_sum %x {axes = array<i64: 0>} : (tensor<32x256xf32>) -> tensor<256xf32>
  return %y : tensor<256xf32>
}

// CHECK-LABEL: func.func @a_transpose_moves_whole_vectors
// CHECK-NOT:     memref.load
// CHECK:         vector.shuffle
// CHECK-NOT:     memref.load
// CHECK:         return
func.func @a_transpose_moves_whole_vectors(%x: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %y = sd.transpose %x : (tensor<64x64xf32>) -> tensor<64x64xf32>
  return %y : tensor<64x64xf32>
}

// CHECK-LABEL: func.func @a_product_accumulates_in_registers
// CHECK:         scf.for {{.*}} iter_args
// CHECK-COUNT-12:  vector.fma {{.*}} vector<[[V]]xf32>
func.func @a_product_accumulates_in_registers(%x: tensor<96x64xf32>, %w: tensor<64x192xf32>) -> tensor<96x192xf32> {
  %y = sd.matmul %x, %w : (tensor<96x64xf32>, tensor<64x192xf32>) -> tensor<96x192xf32>
  return %y : tensor<96x192xf32>
}

// RUN: sdfuse-opt %s --sd-gpu-lower-to-buffers --sd-gpu-schedule | FileCheck %s

// CHECK-LABEL: func.func @a_map_moves_16_bytes_at_a_time
// CHECK:         gpu.launch
// CHECK-COUNT-2:   vector.load {{.*}} {alignment = 16 : i64} {{.*}} vector<4xf32>
// CHECK-NOT:       scf.
// CHECK-COUNT-2:   vector.store
// CHECK:         } {sd.narrow
func.func @a_map_moves_16_bytes_at_a_time(%x: tensor<4096x1024xf32>) -> tensor<4096x1024xf32> {
  %y = sd.map neg %x : (tensor<4096x1024xf32>) -> tensor<4096x1024xf32>
  return %y : tensor<4096x1024xf32>
}

// CHECK-LABEL: func.func @a_vector_divides_the_extent
// CHECK:         vector.load {{.*}} vector<2xf32>
func.func @a_vector_divides_the_extent(%x: tensor<?x10xf32>) -> tensor<?x10xf32> {
  %y = sd.neg %x : (tensor<?x10xf32>) -> tensor<?x10xf32>
  return %y : tensor<?x10xf32>
}

// CHECK-LABEL: func.func @a_huge_tensor_keeps_64_bit_indices
// CHECK-NOT:     sd.narrow
// CHECK:         return
func.func @a_huge_tensor_keeps_64_bit_indices(%x: tensor<3000000000xf32>) -> tensor<4xf32> {
  %y = sd.load %x[] at affine_map<(i) -> (i)> else 0.0 : f32 : (tensor<3000000000xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func.func @a_transposition_uses_vectors_both_ways
// CHECK-NOT:     memref.load
// CHECK-COUNT-4: vector.load {{.*}} vector<4xf32>
// CHECK-COUNT-4: vector.store {{.*}} vector<4xf32>
func.func @a_transposition_uses_vectors_both_ways(%x: tensor<1024x512xf32>) -> tensor<512x1024xf32> {
  %y = sd.view %x [1, 0] : tensor<1024x512xf32> -> tensor<512x1024xf32>
  return %y : tensor<512x1024xf32>
}

// CHECK-LABEL: func.func @a_small_sum_is_one_launch
// CHECK:         gpu.launch
// CHECK:           gpu.shuffle xor
// CHECK-NOT:     gpu.launch
// CHECK:         return
func.func @a_small_sum_is_one_launch(%x: tensor<8000xf64>) -> tensor<f64> {
  %sum = sd.reduce sum %x over [0] : tensor<8000xf64> -> tensor<f64>
  return %sum : tensor<f64>
}

// CHECK-LABEL: func.func @a_large_sum_has_a_partial_for_each_block
// CHECK:         memref.alloc() : memref<[[BLOCKS:[0-9]+]]xf64>
// CHECK:         gpu.launch blocks({{.*}}) in (%{{[a-z0-9]+}} = %c[[BLOCKS]]
// CHECK:           scf.for
// CHECK:         gpu.launch blocks({{.*}}) in (%{{[a-z0-9]+}} = %c1{{[_,]}}
func.func @a_large_sum_has_a_partial_for_each_block(%x: tensor<10000000xf64>) -> tensor<f64> {
  %sum = sd.reduce sum %x over [0] : tensor<10000000xf64> -> tensor<f64>
  return %sum : tensor<f64>
}

// CHECK-LABEL: func.func @short_columns_are_finished_in_narrow_blocks
// CHECK:         gpu.launch blocks({{.*}}) in (%{{[a-z0-9]+}} = %c32{{[_,]}}
// CHECK-NOT:     gpu.launch
// CHECK:         return
func.func @short_columns_are_finished_in_narrow_blocks(%x: tensor<1000x256xf32>) -> tensor<256xf32> {
  %sums = sd.reduce sum %x over [0] : tensor<1000x256xf32> -> tensor<256xf32>
  return %sums : tensor<256xf32>
}

// CHECK-LABEL: func.func @a_row_stays_in_the_registers_of_a_warp
// CHECK-COUNT-4: vector.load
// CHECK-NOT:     {{load|shared_memory}}
// CHECK:         return
func.func @a_row_stays_in_the_registers_of_a_warp(%x: tensor<4096x512xf32>) -> tensor<4096x512xf32> {
  %y = sd.softmax %x : (tensor<4096x512xf32>) -> tensor<4096x512xf32>
  return %y : tensor<4096x512xf32>
}

// CHECK-LABEL: func.func @a_longer_row_waits_in_shared_memory
// CHECK:         memref.view {{.*}} to memref<20000xf32, #gpu.address_space<workgroup>>
func.func @a_longer_row_waits_in_shared_memory(%x: tensor<64x20000xf32>) -> tensor<64x20000xf32> {
  %y = sd.softmax %x : (tensor<64x20000xf32>) -> tensor<64x20000xf32>
  return %y : tensor<64x20000xf32>
}

// CHECK-LABEL: func.func @a_long_scan_first_sums_its_chunks
// CHECK:         gpu.launch blocks({{.*}}) in (%{{[a-z0-9]+}} = %c63{{[_,]}}
// CHECK:         gpu.launch blocks({{.*}}) in (%{{[a-z0-9]+}} = %c64{{[_,]}}
// CHECK-NOT:     gpu.launch
// CHECK:         return
func.func @a_long_scan_first_sums_its_chunks(%x: tensor<1048576xf32>) -> tensor<1048576xf32> {
  %y = sd.scan %x along 0 : tensor<1048576xf32>
  return %y : tensor<1048576xf32>
}

// CHECK-LABEL: func.func @a_scatter_gives_each_row_to_one_warp
// CHECK:         gpu.launch
// CHECK:         gpu.launch
// CHECK:           nvvm.vote.sync ballot
// CHECK-NOT:     gpu.launch
// CHECK:         return
func.func @a_scatter_gives_each_row_to_one_warp(%x: tensor<4096xf32>, %bins: tensor<4096xi64>) -> tensor<9000xf32> {
  %y = sd.spread %x[%bins] at affine_map<(i, bin) -> (bin)> : (tensor<4096xf32>, tensor<4096xi64>) -> tensor<9000xf32>
  return %y : tensor<9000xf32>
}

// CHECK-LABEL: func.func @a_small_histogram_has_copies
// CHECK-COUNT-2: gpu.launch
// CHECK:           nvvm.vote.sync ballot
// CHECK:         gpu.launch
// CHECK:         return
func.func @a_small_histogram_has_copies(%x: tensor<4096xf32>, %bins: tensor<4096xi64>) -> tensor<4xf32> {
  %y = sd.spread %x[%bins] at affine_map<(i, bin) -> (bin)> : (tensor<4096xf32>, tensor<4096xi64>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

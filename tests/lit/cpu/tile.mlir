// RUN: sdfuse-opt %s --sd-lower-to-buffers --sd-cpu-tile | FileCheck %s

// CHECK-LABEL: func.func @a_small_sum_needs_no_partials
// CHECK:         sd_cpu.launch tiles %c1
// CHECK-NOT:     sd_cpu.launch
// CHECK:         return
func.func @a_small_sum_needs_no_partials(%x: tensor<100xf64>) -> tensor<f64> {
  %sum = sd.reduce_sum %x : (tensor<100xf64>) -> tensor<f64>
  return %sum : tensor<f64>
}

// CHECK-LABEL: func.func @a_large_sum_has_a_partial_for_each_tile
// CHECK:         memref.alloc() : memref<[[TILES:[0-9]+]]xf64>
// CHECK:         sd_cpu.launch tiles %c[[TILES]]
// CHECK:         sd_cpu.launch tiles %c1
func.func @a_large_sum_has_a_partial_for_each_tile(%x: tensor<1000000xf64>) -> tensor<f64> {
  %sum = sd.reduce_sum %x : (tensor<1000000xf64>) -> tensor<f64>
  return %sum : tensor<f64>
}

// CHECK-LABEL: func.func @constant_weights_are_packed_once
// CHECK:         sd_cpu.launch once
// CHECK:           linalg.copy
// CHECK:         sd_cpu.launch tiles
// CHECK-NOT:       linalg.copy
// CHECK:           linalg.contract
func.func @constant_weights_are_packed_once(%x: tensor<96x512xf32>, %w: tensor<512x512xf32> {sd.constant})
    -> tensor<96x512xf32> {
  %y = sd.relu_layer %x, %w : (tensor<96x512xf32>, tensor<512x512xf32>) -> tensor<96x512xf32>
  return %y : tensor<96x512xf32>
}

// CHECK-LABEL: func.func @other_weights_are_packed_in_the_call
// CHECK-NOT:     once
// CHECK:           scf.if
// CHECK:             linalg.copy
// CHECK:           linalg.contract
func.func @other_weights_are_packed_in_the_call(%x: tensor<96x512xf32>, %w: tensor<512x512xf32>)
    -> tensor<96x512xf32> {
  %y = sd.relu_layer %x, %w : (tensor<96x512xf32>, tensor<512x512xf32>) -> tensor<96x512xf32>
  return %y : tensor<96x512xf32>
}

// CHECK-LABEL: func.func @what_follows_from_constants_is_computed_once
// CHECK:         sd_cpu.launch once
// CHECK:           math.sqrt
// CHECK:         sd_cpu.launch tiles
// CHECK-NOT:       math.sqrt
func.func @what_follows_from_constants_is_computed_once(%x: tensor<?x64xf32>, %v: tensor<64xf32> {sd.constant})
    -> tensor<?x64xf32> {
  %scale = sd.sqrt %v : (tensor<64xf32>) -> tensor<64xf32>
  %y = sd.multiply %x, %scale : (tensor<?x64xf32>, tensor<64xf32>) -> tensor<?x64xf32>
  return %y : tensor<?x64xf32>
}

// CHECK-LABEL: func.func @a_result_is_computed_in_every_call
// CHECK-NOT:     once
// CHECK:         return
func.func @a_result_is_computed_in_every_call(%v: tensor<64xf32> {sd.constant}) -> tensor<64xf32> {
  %y = sd.sqrt %v : (tensor<64xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// CHECK-LABEL: func.func @ragged_columns_are_multiplied_in_place
// CHECK-NOT:     linalg.copy
// CHECK:         linalg.contract {{.*}} memref<5x13xf32
// CHECK-NOT:     linalg.copy
// CHECK:         return
func.func @ragged_columns_are_multiplied_in_place(%x: tensor<5x503xf32>, %w: tensor<503x509xf32>)
    -> tensor<5x509xf32> {
  %y = sd.matmul %x, %w : (tensor<5x503xf32>, tensor<503x509xf32>) -> tensor<5x509xf32>
  return %y : tensor<5x509xf32>
}

// CHECK-LABEL: func.func @few_columns_are_dot_products
// CHECK:         linalg.contract {{.*}}, memref<1000x3xf32, strided<[1, 1000]
func.func @few_columns_are_dot_products(%x: tensor<96x1000xf32>, %w: tensor<1000x3xf32>)
    -> tensor<96x3xf32> {
  %y = sd.matmul %x, %w : (tensor<96x1000xf32>, tensor<1000x3xf32>) -> tensor<96x3xf32>
  return %y : tensor<96x3xf32>
}

// CHECK-LABEL: func.func @windows_are_multiplied_in_place
// CHECK:         sd_cpu.launch tiles
// CHECK-NOT:       sd.read
// CHECK:           linalg.contract {{.*}} ins({{.*}} : memref<6x3x96xf32, strided<[32, 832, 1]
func.func @windows_are_multiplied_in_place(%x: tensor<2x26x26x32xf32>, %w: tensor<3x3x32x64xf32> {sd.constant})
    -> tensor<2x24x24x64xf32> {
  %y = sd.conv2d %x, %w {nhwc = true} : (tensor<2x26x26x32xf32>, tensor<3x3x32x64xf32>) -> tensor<2x24x24x64xf32>
  return %y : tensor<2x24x24x64xf32>
}

// CHECK-LABEL: func.func @padded_windows_are_read_from_a_patch
// CHECK:         sd_cpu.launch tiles
// CHECK:           linalg.generic {{.*}} outs({{.*}}x26x32xf32
// CHECK:             sd.read
// CHECK:           linalg.contract {{.*}} ins({{.*}} : memref<6x3x96xf32, strided<[32, 832, 1]
func.func @padded_windows_are_read_from_a_patch(%x: tensor<2x24x24x32xf32>, %w: tensor<3x3x32x64xf32>)
    -> tensor<2x24x24x64xf32> {
  %y = sd.conv2d %x, %w {nhwc = true, same = true}
      : (tensor<2x24x24x32xf32>, tensor<3x3x32x64xf32>) -> tensor<2x24x24x64xf32>
  return %y : tensor<2x24x24x64xf32>
}

// CHECK-LABEL: func.func @finite_constant_filters_skip_rows_of_padding
// CHECK:         sd_cpu.launch tiles
// CHECK:           %[[FINITE:.+]] = arith.cmpf oeq
// CHECK:           arith.select %[[FINITE]]
// CHECK:           linalg.contract {{.*}} ins({{.*}} : memref<6x?x96xf32, strided<[32, 832, 1]
func.func @finite_constant_filters_skip_rows_of_padding(
    %x: tensor<2x24x24x32xf32>, %w: tensor<3x3x32x64xf32> {sd.constant}) -> tensor<2x24x24x64xf32> {
  %y = sd.conv2d %x, %w {nhwc = true, same = true}
      : (tensor<2x24x24x32xf32>, tensor<3x3x32x64xf32>) -> tensor<2x24x24x64xf32>
  return %y : tensor<2x24x24x64xf32>
}

// CHECK-LABEL: func.func @pooled_channels_are_read_in_whole_lines
// CHECK:         sd_cpu.launch tiles
// CHECK:           linalg.generic {{.*}} outs({{.*}}x55x55x64xf32
func.func @pooled_channels_are_read_in_whole_lines(%x: tensor<8x112x112x64xf32>) -> tensor<8x64xf32> {
  %pooled = sd.maxpool2d %x {kernel_h = 3, kernel_w = 3, stride_h = 2, stride_w = 2, nhwc = true}
      : (tensor<8x112x112x64xf32>) -> tensor<8x55x55x64xf32>
  %mean = sd.reduce_mean %pooled {axes = array<i64: 1, 2>} : (tensor<8x55x55x64xf32>) -> tensor<8x64xf32>
  return %mean : tensor<8x64xf32>
}

// CHECK-LABEL: func.func @a_scan_clears_nothing
// CHECK-NOT:     linalg.fill
// CHECK:         return
func.func @a_scan_clears_nothing(%x: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %y = sd.scan %x along 1 : tensor<64x64xf32>
  return %y : tensor<64x64xf32>
}

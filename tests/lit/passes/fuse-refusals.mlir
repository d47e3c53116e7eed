// RUN: sdfuse-opt %s --sd-lower-to-fused=explain | FileCheck %s

!batch = tensor<64x32xf32>
!square = tensor<32x32xf32>

// CHECK-LABEL: func.func @two_products
// CHECK:         "a kernel holds only one matrix product"
func.func @two_products(%x: !batch, %w: !square) -> !batch {
  %h = sd.matmul %x, %w : (!batch, !square) -> !batch
  %y = sd.matmul %h, %w : (!batch, !square) -> !batch
  return %y : !batch
}

// CHECK-LABEL: func.func @consumer_of_a_total
// CHECK:         "the reduction is finished only after the last tile"
func.func @consumer_of_a_total(%x: !square) -> !square {
  %total = sd.reduce_sum %x : (!square) -> tensor<f32>
  %y = sd.subtract %x, %total : (!square, tensor<f32>) -> !square
  return %y : !square
}

// CHECK-LABEL: func.func @value_and_its_transpose
// CHECK:         "one value would be needed at two positions at once"
func.func @value_and_its_transpose(%x: !square) -> !square {
  %e = sd.exp %x : (!square) -> !square
  %t = sd.transpose %e : (!square) -> !square
  %y = sd.add %e, %t : (!square, !square) -> !square
  return %y : !square
}

// CHECK-LABEL: func.func @costly_producer_of_a_broadcast
// CHECK:         "a broadcast would repeat the producer's work"
func.func @costly_producer_of_a_broadcast(%x: !batch, %b: tensor<32xf32>) -> !batch {
  %e = sd.exp %b : (tensor<32xf32>) -> tensor<32xf32>
  %y = sd.add %x, %e : (!batch, tensor<32xf32>) -> !batch
  return %y : !batch
}

// CHECK-LABEL: func.func @operand_that_is_also_a_result
// CHECK:         "the product's operand is also needed whole"
func.func @operand_that_is_also_a_result(%x: !batch, %w: !square) -> (!batch, !batch) {
  %e = sd.exp %x : (!batch) -> !batch
  %y = sd.matmul %e, %w : (!batch, !square) -> !batch
  return %e, %y : !batch, !batch
}

// CHECK-LABEL: func.func @shifted_read
// CHECK:         "the consumer reads at positions that other tiles compute"
func.func @shifted_read(%x: tensor<64xf32>) -> tensor<64xf32> {
  %e = sd.exp %x : (tensor<64xf32>) -> tensor<64xf32>
  %y = sd.load %e[] at affine_map<(i) -> (i + 1)> else 0.0 : f32 : (tensor<64xf32>) -> tensor<64xf32>
  return %y : tensor<64xf32>
}

// CHECK-LABEL: func.func @row_larger_than_the_cache
// CHECK:         "a row does not fit in the cache"
func.func @row_larger_than_the_cache(%x: tensor<2x1000000xf32>) -> tensor<2x1000000xf32> {
  %y = sd.softmax %x : (tensor<2x1000000xf32>) -> tensor<2x1000000xf32>
  return %y : tensor<2x1000000xf32>
}

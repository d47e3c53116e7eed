// RUN: sdfuse-opt %s --sd-lower-to-fused | FileCheck %s --implicit-check-not=sd.fusion

!batch = tensor<64x32xf32>
!rows = tensor<64x1xf32>
!row = tensor<32xf32>
!square = tensor<32x32xf32>
!scalar = tensor<f32>

// The divisor comes from the weights alone, and the loss is divided at the end.
// CHECK-LABEL: func.func @a_loss_and_its_gradient_are_one_pass
// CHECK:         sd.fusion
// CHECK:           sd.reduce sum %{{.+}} : tensor<64xf32> -> tensor<f32>
// CHECK:         sd.fusion
// CHECK-NOT:       64x32
// CHECK:         sd.fusion -> tensor<f64>, tensor<64x32xf32> {
// CHECK:         sd.fusion -> tensor<f32> {
func.func @a_loss_and_its_gradient_are_one_pass(%p: !batch, %w: !rows, %y: !batch) -> (!scalar, !batch) {
  %loss = sd.hinge_loss %p, %w, %y {reduction = 3} : (!batch, !rows, !batch) -> !scalar
  %dp = sd.grad %loss : !scalar wrt %p : !batch
  return %loss, %dp : !scalar, !batch
}

// CHECK-LABEL: func.func @a_loss_in_primitives_is_one_pass_too
// CHECK:         sd.fusion -> tensor<f64>, tensor<64x32xf32> {
// CHECK:           sd.map exp
// CHECK-NOT:       sd.map exp
// CHECK:         sd.fusion -> tensor<f32> {
func.func @a_loss_in_primitives_is_one_pass_too(%p: !batch, %w: !rows, %y: !batch) -> (!scalar, !batch) {
  %rate = sd.exp %p : (!batch) -> !batch
  %yp = sd.multiply %y, %p : (!batch, !batch) -> !batch
  %error = sd.subtract %rate, %yp : (!batch, !batch) -> !batch
  %weighted = sd.multiply %error, %w : (!batch, !rows) -> !batch
  %loss = sd.reduce_sum %weighted : (!batch) -> !scalar
  %dp = sd.grad %loss : !scalar wrt %p : !batch
  return %loss, %dp : !scalar, !batch
}

// CHECK-LABEL: func.func @rows_are_reduced_inside_the_pass
// CHECK:         sd.fusion -> tensor<f32>, tensor<64x32xf32> {
// CHECK:           sd.reduce sum %{{.+}} over [1]
// CHECK:           sd.reduce sum %{{.+}} over [0, 1]
func.func @rows_are_reduced_inside_the_pass(%p: !batch, %w: !rows, %y: !batch) -> (!scalar, !batch) {
  %loss = sd.cosine_distance_loss %p, %w, %y {reduction = 1, axis = 1} : (!batch, !rows, !batch) -> !scalar
  %dp = sd.grad %loss : !scalar wrt %p : !batch
  return %loss, %dp : !scalar, !batch
}

// CHECK-LABEL: func.func @relu_joins_the_product
// CHECK:         sd.fusion -> tensor<64x32xf32> {
// CHECK:           sd.contract
// CHECK:           sd.map add
// CHECK:           sd.map at_least
func.func @relu_joins_the_product(%x: !batch, %w: !square, %b: !row) -> !batch {
  %y = sd.relu_layer %x, %w, %b : (!batch, !square, !row) -> !batch
  return %y : !batch
}

// CHECK-LABEL: func.func @a_prologue_joins_the_product
// CHECK:         sd.fusion -> tensor<64x32xf32> {
// CHECK-NEXT:      sd.map neg
// CHECK-NEXT:      sd.contract
func.func @a_prologue_joins_the_product(%x: !batch, %w: !square) -> !batch {
  %minus = sd.neg %x : (!batch) -> !batch
  %y = sd.matmul %minus, %w : (!batch, !square) -> !batch
  return %y : !batch
}

// CHECK-LABEL: func.func @both_sums_share_a_pass
// CHECK:         sd.fusion -> tensor<32xf32>, tensor<32xf32> {
func.func @both_sums_share_a_pass(%x: !batch) -> (!row, !row) {
  %axes = sd.constant dense<0> : tensor<1xi64>
  %s:3 = sd.sufficient_statistics %x, %axes : (!batch, tensor<1xi64>) -> (!scalar, !row, !row)
  return %s#1, %s#2 : !row, !row
}

// CHECK-LABEL: func.func @softmax_is_one_kernel
// CHECK:         sd.fusion -> tensor<64x32xf32> {
// CHECK:           sd.reduce max
// CHECK:           sd.reduce sum
func.func @softmax_is_one_kernel(%x: !batch) -> !batch {
  %y = sd.softmax %x : (!batch) -> !batch
  return %y : !batch
}

// The mask is taken from the stored activation, so neither it nor `x @ w + b` is stored.
// CHECK-LABEL: func.func @relu_mask_stays_with_its_gradient
// CHECK:         sd.fusion -> tensor<64x32xf32> {
// CHECK:           sd.map at_least
// CHECK:         sd.fusion -> tensor<64x32xf32> {
// CHECK:           sd.map exp
// CHECK:         sd.fusion -> tensor<32xf32> {
// CHECK-DAG:       sd.contract
// CHECK-DAG:       sd.map lt
// CHECK:           sd.reduce sum
func.func @relu_mask_stays_with_its_gradient(%x: !batch, %w: !square, %b: !row) -> !row {
  %h = sd.relu_layer %x, %w, %b : (!batch, !square, !row) -> !batch
  %z = sd.matmul %h, %w : (!batch, !square) -> !batch
  %y = sd.exp %z : (!batch) -> !batch
  %db = sd.grad %y : !batch wrt %b : !row
  return %db : !row
}

// CHECK-LABEL: func.func @a_stack_reads_its_operands_in_place
// CHECK-DAG:     %[[X:.+]] = sd.reinterpret %arg0
// CHECK-DAG:     %[[Y:.+]] = sd.reinterpret %arg1
// CHECK:         sd.join %[[X]], %[[Y]]
func.func @a_stack_reads_its_operands_in_place(%x: !batch, %y: !batch) -> tensor<2x64x32xf32> {
  %both = sd.stack %x, %y : (!batch, !batch) -> tensor<2x64x32xf32>
  return %both : tensor<2x64x32xf32>
}

// CHECK-LABEL: func.func @a_transposed_operand_is_copied_first
// CHECK:         %[[T:.+]] = sd.fusion
// CHECK:         sd.join %arg0, %[[T]]
func.func @a_transposed_operand_is_copied_first(%x: !square) -> !batch {
  %t = sd.transpose %x : (!square) -> !square
  %both = sd.concat %x, %t : (!square, !square) -> !batch
  return %both : !batch
}

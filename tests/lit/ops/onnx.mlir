// RUN: sdfuse-opt %s --split-input-file --verify-diagnostics --sd-decompose | FileCheck %s

// CHECK-LABEL: func.func @a_node_decomposes_through_the_catalogue
// CHECK-NEXT:    sd.contract %arg0 [0, 2], %arg1 [1, 2]
func.func @a_node_decomposes_through_the_catalogue(%a: tensor<8x4xf32>, %b: tensor<3x4xf32>) -> tensor<8x3xf32> {
  %y = sd.onnx %a, %b {op_type = "Gemm", opset = 13, options = {transB = 1}} : (tensor<8x4xf32>, tensor<3x4xf32>) -> tensor<8x3xf32>
  return %y : tensor<8x3xf32>
}

// -----

// CHECK-LABEL: func.func @an_input_is_left_out
// CHECK-NOT:     sd.map max
// CHECK:         sd.map min %arg0
func.func @an_input_is_left_out(%x: tensor<4xf32>, %most: tensor<f32>) -> tensor<4xf32> {
  %y = sd.onnx %x, %most {op_type = "Clip", opset = 13, absent = array<i64: 1>} : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @no_mapping(%x: tensor<2x2xf32>) {
  // expected-error @below {{'sd.onnx' op Det: sdfuse lacks this op}}
  %y = sd.onnx %x {op_type = "Det", opset = 13} : (tensor<2x2xf32>) -> tensor<f32>
  return
}

// -----

func.func @an_attribute_that_is_not_read(%x: tensor<4xf32>, %least: tensor<f32>) {
  // expected-error @below {{'sd.onnx' op Clip: sdfuse lacks the attribute min in this form of the op}}
  %y = sd.onnx %x, %least {op_type = "Clip", opset = 13, options = {min = 1.0}} : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

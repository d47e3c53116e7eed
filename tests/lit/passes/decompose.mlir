// RUN: sdfuse-opt %s --split-input-file --verify-diagnostics --sd-decompose | FileCheck %s

// CHECK-LABEL: func.func @relu_layer
// CHECK-NEXT:    %[[XW:.+]] = sd.contract %arg0 [0, 2], %arg1 [2, 1]
// CHECK-NEXT:    %[[B:.+]] = sd.view %arg2 [1]
// CHECK-NEXT:    %[[Z:.+]] = sd.map add %[[XW]], %[[B]]
// CHECK:         %[[Y:.+]] = sd.map at_least %[[Z]]
// CHECK-NEXT:    return %[[Y]]
func.func @relu_layer(%x: tensor<8x4xf32>, %w: tensor<4x3xf32>, %b: tensor<3xf32>) -> tensor<8x3xf32> {
  %y = sd.relu_layer %x, %w, %b : (tensor<8x4xf32>, tensor<4x3xf32>, tensor<3xf32>) -> tensor<8x3xf32>
  return %y : tensor<8x3xf32>
}

// -----

// CHECK-LABEL: func.func @a_primitive_stays_but_its_gate_goes
// CHECK-NEXT:    %[[Y:.+]] = sd.map exp %arg0
// CHECK-NEXT:    return %[[Y]]
func.func @a_primitive_stays_but_its_gate_goes(%x: tensor<4xf32>) -> tensor<4xf32> {
  %fixed = sd.gate %x : tensor<4xf32>
  %y = sd.map exp %fixed : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @gradients_come_first(%x: tensor<f32>) -> tensor<f32> {
  // expected-error @below {{'sd.grad' op must be expanded by sd-differentiate first}}
  %dx = sd.grad %x : tensor<f32> wrt %x : tensor<f32>
  return %dx : tensor<f32>
}

// RUN: sdfuse-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @holds_a_step_as_data
// CHECK: sd.deferred "generic" "add"(%arg0) {input1 = 2 : i64} attributes {absent = array<i64: 1>} : (tensor<*xf32>) -> none
func.func @holds_a_step_as_data(%x: tensor<*xf32>) -> none {
  %y = sd.deferred "generic" "add"(%x) {input1 = 2} attributes {absent = array<i64: 1>} : (tensor<*xf32>) -> none
  return %y : none
}

// -----

func.func @absent_beyond_the_inputs(%x: none) {
  // expected-error @below {{'sd.deferred' op absent must hold rising positions below 2}}
  %y = sd.deferred "generic" "add"(%x) {} attributes {absent = array<i64: 2>} : (none) -> none
  return
}

// -----

func.func @unsupported_result() {
  // expected-error @below {{'sd.deferred' op has a result of the unsupported type 'tensor<*xi8>'}}
  %y = sd.deferred "other" "bytes"() {} : () -> tensor<*xi8>
  return
}

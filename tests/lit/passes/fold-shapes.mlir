// RUN: sdfuse-opt %s --split-input-file --sd-lower-to-primitives | FileCheck %s

// CHECK-LABEL: func.func @arithmetic_that_decides_a_shape_leaves_nothing
// CHECK-NEXT:    %[[Y:.+]] = sd.reinterpret %arg0 : {{.*}} -> tensor<?x3xf32
// CHECK-NEXT:    return %[[Y]]
func.func @arithmetic_that_decides_a_shape_leaves_nothing(%x: tensor<?x6xf32>) -> tensor<?x3xf32> {
  %first = sd.constant dense<0> : tensor<1xi64>
  %two = sd.constant dense<2> : tensor<1xi64>
  %three = sd.constant dense<3> : tensor<1xi64>
  %shape = sd.shape_of %x {dtype = i64} : (tensor<?x6xf32>) -> tensor<2xi64>
  %rows = sd.gather %shape, %first : (tensor<2xi64>, tensor<1xi64>) -> tensor<1xi64>
  %twice = sd.multiply %rows, %two : (tensor<1xi64>, tensor<1xi64>) -> tensor<1xi64>
  %target = sd.concat %twice, %three : (tensor<1xi64>, tensor<1xi64>) -> tensor<2xi64>
  %y = sd.reshape %x, %target : (tensor<?x6xf32>, tensor<2xi64>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}

// -----

// CHECK-LABEL: func.func @an_extent_that_is_data_needs_no_load
// CHECK-NEXT:    %[[N:.+]] = sd.extent
// CHECK-NEXT:    return %[[N]]
func.func @an_extent_that_is_data_needs_no_load(%x: tensor<4x?xf32>) -> tensor<i64> {
  %second = sd.constant dense<1> : tensor<i64>
  %shape = sd.shape_of %x {dtype = i64} : (tensor<4x?xf32>) -> tensor<2xi64>
  %n = sd.gather %shape, %second : (tensor<2xi64>, tensor<i64>) -> tensor<i64>
  return %n : tensor<i64>
}

// -----

// CHECK-LABEL: func.func @a_check_that_fails_stays
// CHECK:         sd.require
func.func @a_check_that_fails_stays(%x: tensor<4x?xf32>) -> tensor<i64> {
  %third = sd.constant dense<2> : tensor<i64>
  %shape = sd.shape_of %x {dtype = i64} : (tensor<4x?xf32>) -> tensor<2xi64>
  %n = sd.gather %shape, %third : (tensor<2xi64>, tensor<i64>) -> tensor<i64>
  return %n : tensor<i64>
}

// -----

// CHECK-LABEL: func.func @a_comparison_that_is_data_assumes_nothing
// CHECK-NOT:     sd.assumptions
// CHECK:         sd.map min
func.func @a_comparison_that_is_data_assumes_nothing(%x: tensor<?xf32>) -> tensor<i64> {
  %limit = sd.constant dense<512> : tensor<i64>
  %size = sd.size %x {dtype = i64} : (tensor<?xf32>) -> tensor<i64>
  %n = sd.minimum %size, %limit : (tensor<i64>, tensor<i64>) -> tensor<i64>
  return %n : tensor<i64>
}

// RUN: sdfuse-opt %s --split-input-file --verify-diagnostics

// The own checks of the ops that rearrange or pick elements.

func.func @reshape_to_another_size(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.reshape' op cannot reshape x from [3, 5] to [4, 4]}}
  %r = sd.reshape %x {shape = array<i64: 4, 4>} : (tensor<3x5xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @two_open_extents(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.reshape' op cannot reshape x from [3, 5] to [-1, -1]: only one extent may be negative, and it must be -1}}
  %r = sd.reshape %x {shape = array<i64: -1, -1>} : (tensor<3x5xf32>) -> tensor<3x5xf32>
  return
}

// -----

func.func @open_extent_beside_zero(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.reshape' op cannot reshape x from [3, 5] to [0, -1]: beside an extent of 0, the -1 could be anything}}
  %r = sd.reshape %x {shape = array<i64: 0, -1>} : (tensor<3x5xf32>) -> tensor<3x5xf32>
  return
}

// -----

func.func @squeeze_of_a_long_axis(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.squeeze' op axis 0 of x [3, 5] does not have extent 1}}
  %r = sd.squeeze %x {axes = array<i64: 0>} : (tensor<3x5xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @concat_of_nothing() {
  // expected-error @below {{'sd.concat' op needs a tensor}}
  %r = sd.concat : () -> tensor<3x5xf32>
  return
}

// -----

func.func @unequal_parts(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.split' op axis 0 of x [3, 5] does not divide into 2 parts}}
  %r:2 = sd.split %x {count = 2} : (tensor<3x5xf32>) -> (tensor<1x5xf32>, tensor<1x5xf32>)
  return
}

// -----

func.func @slice_past_the_end(%v: tensor<5xf32>) {
  // expected-error @below {{'sd.slice' op begin 3 and size 3 do not fit in axis 0 of x [5]}}
  %r = sd.slice %v {begin = array<i64: 3>, size = array<i64: 3>} : (tensor<5xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @slice_without_sizes(%v: tensor<5xf32>) {
  %begin = sd.constant dense<0> : tensor<1xi64>
  // expected-error @below {{'sd.slice' op takes 1 or 3 inputs but got 2}}
  %r = sd.slice %v, %begin : (tensor<5xf32>, tensor<1xi64>) -> tensor<5xf32>
  return
}

// -----

func.func @unequal_lists(%v: tensor<5xf32>) {
  // expected-error @below {{'sd.strided_slice' op begin, end and strides have 1, 0 and 0 entries, expected equal numbers}}
  %r = sd.strided_slice %v {begin = array<i64: 0>} : (tensor<5xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @stride_of_zero(%v: tensor<5xf32>) {
  %list = sd.constant dense<0> : tensor<1xi64>
  // expected-error @below {{'sd.strided_slice' op the stride of entry 0 is 0}}
  %r = sd.strided_slice %v, %list, %list, %list
      : (tensor<5xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<5xf32>
  return
}

// -----

func.func @two_ellipses(%v: tensor<5xf32>) {
  %list = sd.constant dense<1> : tensor<2xi64>
  // expected-error @below {{'sd.strided_slice' op only one entry may be an ellipsis}}
  %r = sd.strided_slice %v, %list, %list, %list {ellipsis_mask = 3}
      : (tensor<5xf32>, tensor<2xi64>, tensor<2xi64>, tensor<2xi64>) -> tensor<5xf32>
  return
}

// -----

func.func @index_past_the_end(%v: tensor<5xf32>) {
  %list = sd.constant dense<5> : tensor<1xi64>
  // expected-error @below {{'sd.strided_slice' op index 5 is out of range for axis 0 of x [5]}}
  %r = sd.strided_slice %v, %list, %list, %list {shrink_axis_mask = 1}
      : (tensor<5xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<f32>
  return
}

// -----

func.func @reflection_too_long(%v: tensor<5xf32>, %s: tensor<f32>) {
  %paddings = sd.constant dense<5> : tensor<1x2xi64>
  // expected-error @below {{'sd.pad' op a padding of 5 is more than axis 0 of x [5] can reflect}}
  %r = sd.pad %v, %paddings, %s {mode = 1}
      : (tensor<5xf32>, tensor<1x2xi64>, tensor<f32>) -> tensor<15xf32>
  return
}

// -----

func.func @argmax_of_nothing(%x: tensor<0xf32>) {
  // expected-error @below {{'sd.argmax' op x has shape [0], which leaves no element to choose}}
  %r = sd.argmax %x {dtype = i64} : (tensor<0xf32>) -> tensor<i64>
  return
}

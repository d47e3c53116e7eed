// RUN: sdfuse-opt %s --split-input-file --verify-diagnostics

// The checks that many ops share, and the inference of result types.

func.func @wrong_result_shape(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.neg' op result 0 has type 'tensor<5x3xf32>', expected 'tensor<3x5xf32>'}}
  %r = sd.neg %x : (tensor<3x5xf32>) -> tensor<5x3xf32>
  return
}

// -----

func.func @wrong_number_of_results(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.split' op has 1 results, expected 3}}
  %r = sd.split %x {count = 3} : (tensor<3x5xf32>) -> tensor<1x5xf32>
  return
}

// -----

func.func @not_a_float(%x: tensor<3xi32>) {
  // expected-error @below {{'sd.exp' op x is int32, expected a float}}
  %r = sd.exp %x : (tensor<3xi32>) -> tensor<3xi32>
  return
}

// -----

func.func @not_a_number(%x: tensor<3xi1>) {
  // expected-error @below {{'sd.neg' op x is bool, expected a number}}
  %r = sd.neg %x : (tensor<3xi1>) -> tensor<3xi1>
  return
}

// -----

func.func @not_an_integer(%x: tensor<3x5xf32>, %v: tensor<5xf32>) {
  // expected-error @below {{'sd.gather' op indices is float32, expected an integer}}
  %r = sd.gather %x, %v : (tensor<3x5xf32>, tensor<5xf32>) -> tensor<5x5xf32>
  return
}

// -----

func.func @not_a_bool(%v: tensor<5xf32>) {
  // expected-error @below {{'sd.select' op condition is float32, expected bool}}
  %r = sd.select %v, %v, %v : (tensor<5xf32>, tensor<5xf32>, tensor<5xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @mixed_dtypes(%v: tensor<5xf32>, %y: tensor<5xf64>) {
  // expected-error @below {{'sd.add' op y is float64 but x is float32}}
  %r = sd.add %v, %y : (tensor<5xf32>, tensor<5xf64>) -> tensor<5xf32>
  return
}

// -----

func.func @unsupported_dtype(%v: tensor<5xf32>) {
  // expected-error @below {{'sd.cast' op dtype is not supported}}
  %r = sd.cast %v {dtype = i16} : (tensor<5xf32>) -> tensor<5xi32>
  return
}

// -----

func.func @no_broadcast(%x: tensor<3x5xf32>, %y: tensor<3xf32>) {
  // expected-error @below {{'sd.add' op x has shape [3, 5] and y has shape [3], which do not broadcast together}}
  %r = sd.add %x, %y : (tensor<3x5xf32>, tensor<3xf32>) -> tensor<3x5xf32>
  return
}

// -----

func.func @not_a_scalar(%x: tensor<3x5xf32>, %v: tensor<5xf32>) {
  // expected-error @below {{'sd.add_scalar' op value has shape [5], expected a scalar}}
  %r = sd.add_scalar %x, %v : (tensor<3x5xf32>, tensor<5xf32>) -> tensor<3x5xf32>
  return
}

// -----

func.func @wrong_rank(%v: tensor<5xf32>, %w: tensor<5x2xf32>) {
  // expected-error @below {{'sd.relu_layer' op x has shape [5], expected rank 2}}
  %r = sd.relu_layer %v, %w : (tensor<5xf32>, tensor<5x2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @rank_too_low(%s: tensor<f32>, %v: tensor<5xf32>) {
  // expected-error @below {{'sd.matmul' op a has shape [], expected rank 1 or more}}
  %r = sd.matmul %s, %v : (tensor<f32>, tensor<5xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @wrong_shape(%x: tensor<3x5xf32>, %gain: tensor<3xf32>) {
  // expected-error @below {{'sd.layer_norm_eps' op gain has shape [3], expected [5]}}
  %r = sd.layer_norm_eps %x, %gain : (tensor<3x5xf32>, tensor<3xf32>) -> tensor<3x5xf32>
  return
}

// -----

func.func @unequal_shapes(%x: tensor<3x5xf32>, %v: tensor<5xf32>) {
  // expected-error @below {{'sd.dot' op y has shape [5] but x has shape [3, 5]}}
  %r = sd.dot %x, %v : (tensor<3x5xf32>, tensor<5xf32>) -> tensor<f32>
  return
}

// -----

func.func @unequal_extents(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.matmul' op a [3, 5] has 5 along axis 1 but b [3, 5] has 3 along axis 0}}
  %r = sd.matmul %x, %x : (tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
  return
}

// -----

func.func @axis_out_of_range(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.softmax' op axis -3 is out of range: x has shape [3, 5]}}
  %r = sd.softmax %x {axis = -3} : (tensor<3x5xf32>) -> tensor<3x5xf32>
  return
}

// -----

func.func @axis_named_twice(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.reduce_sum' op axis 1 is named twice}}
  %r = sd.reduce_sum %x {axes = array<i64: 1, -1>} : (tensor<3x5xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @list_too_short(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.permute' op order has 1 entries but x has shape [3, 5]}}
  %r = sd.permute %x {order = array<i64: 0>} : (tensor<3x5xf32>) -> tensor<3x5xf32>
  return
}

// -----

func.func @argument_out_of_range(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.split' op count is 0, expected 1 to 4096}}
  %r = sd.split %x {count = 0} : (tensor<3x5xf32>) -> tensor<3x5xf32>
  return
}

// -----

func.func @axes_not_constant(%x: tensor<3x5xf32>, %axes: tensor<1xi64>) {
  // expected-error @below {{'sd.reduce_sum' op axes_input decides a shape, so it must follow from constants and shapes}}
  %r = sd.reduce_sum %x, %axes : (tensor<3x5xf32>, tensor<1xi64>) -> tensor<3xf32>
  return
}

// -----

func.func @axes_not_whole(%x: tensor<3x5xf32>) {
  %axes = sd.constant dense<0.5> : tensor<f32>
  // expected-error @below {{'sd.reduce_sum' op axes_input holds 0.500000, expected whole numbers}}
  %r = sd.reduce_sum %x, %axes : (tensor<3x5xf32>, tensor<f32>) -> tensor<3xf32>
  return
}

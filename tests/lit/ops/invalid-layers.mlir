// RUN: sdfuse-opt %s --split-input-file --verify-diagnostics

// The own checks of products, normalisations, windows and dropout.

func.func @batches_that_differ(%a: tensor<2x1x1xf32>, %b: tensor<3x1x1xf32>) {
  // expected-error @below {{'sd.matmul' op the leading axes of a [2, 1, 1] and b [3, 1, 1] do not broadcast together}}
  %r = sd.matmul %a, %b : (tensor<2x1x1xf32>, tensor<3x1x1xf32>) -> tensor<2x1x1xf32>
  return
}

// -----

func.func @uncounted_axes(%v: tensor<5xf32>) {
  // expected-error @below {{'sd.tensordot' op axes must be a count, that many axes of a, the count again and as many of b}}
  %r = sd.tensordot %v, %v {axes = array<i64: 1, 0, 0>}
      : (tensor<5xf32>, tensor<5xf32>) -> tensor<f32>
  return
}

// -----

func.func @standardize_over_nothing(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.standardize' op needs at least one axis}}
  %r = sd.standardize %x : (tensor<3x5xf32>) -> tensor<3x5xf32>
  return
}

// -----

func.func @attention_without_a_batch(%x: tensor<3x5xf32>) {
  // expected-error @below {{'sd.dot_product_attention' op queries has shape [3, 5], expected rank 3 or 4}}
  %r = sd.dot_product_attention %x, %x, %x
      : (tensor<3x5xf32>, tensor<3x5xf32>, tensor<3x5xf32>) -> tensor<3x5xf32>
  return
}

// -----

func.func @kernel_of_unknown_size(%x: tensor<1x2x4x4xf32>, %w: tensor<?x?x2x2xf32>) {
  // expected-error @below {{'sd.conv2d' op w has shape [-1, -1, 2, 2], so the kernel's extents must be given}}
  %r = sd.conv2d %x, %w : (tensor<1x2x4x4xf32>, tensor<?x?x2x2xf32>) -> tensor<1x2x4x4xf32>
  return
}

// -----

func.func @window_larger_than_the_image(%x: tensor<1x2x4x4xf32>) {
  // expected-error @below {{'sd.maxpool2d' op the window spans 5 along axis 2 but x [1, 2, 4, 4] has 4 there, padding included}}
  %r = sd.maxpool2d %x {kernel_h = 5, kernel_w = 1} : (tensor<1x2x4x4xf32>) -> tensor<1x2x1x4xf32>
  return
}

// -----

func.func @not_a_probability(%v: tensor<5xf32>) {
  // expected-error @below {{'sd.dropout' op keep_probability is 1.50, expected 0 to 1}}
  %r = sd.dropout %v {keep_probability = 1.5} : (tensor<5xf32>) -> tensor<5xf32>
  return
}

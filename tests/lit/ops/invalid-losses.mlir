// RUN: sdfuse-opt %s --split-input-file --verify-diagnostics

// The losses' own checks.

func.func @unknown_mode(%x: tensor<3x5xf32>, %s: tensor<f32>) {
  // expected-error @below {{'sd.hinge_loss' op reduction is 4, expected a LossReduce mode from 0 to 3}}
  %r = sd.hinge_loss %x, %s, %x {reduction = 4}
      : (tensor<3x5xf32>, tensor<f32>, tensor<3x5xf32>) -> tensor<f32>
  return
}

// -----

func.func @weights_of_lower_rank(%x: tensor<3x5xf32>, %v: tensor<5xf32>) {
  // expected-error @below {{'sd.hinge_loss' op weights has shape [5], expected a scalar or [3, 5], where any extent may be 1}}
  %r = sd.hinge_loss %x, %v, %x {reduction = 1}
      : (tensor<3x5xf32>, tensor<5xf32>, tensor<3x5xf32>) -> tensor<f32>
  return
}

// -----

func.func @weights_per_class(%x: tensor<3x5xf32>, %v: tensor<5xf32>) {
  // expected-error @below {{'sd.softmax_cross_entropy_loss' op weights has shape [5], expected one for each example: a scalar or [3], where any extent may be 1}}
  %r = sd.softmax_cross_entropy_loss %x, %v, %x {reduction = 1}
      : (tensor<3x5xf32>, tensor<5xf32>, tensor<3x5xf32>) -> tensor<f32>
  return
}

// -----

func.func @negative_delta(%x: tensor<3x5xf32>, %s: tensor<f32>) {
  // expected-error @below {{'sd.huber_loss' op delta is -1.00, expected 0 or more}}
  %r = sd.huber_loss %x, %s, %x {reduction = 1, delta = -1.0}
      : (tensor<3x5xf32>, tensor<f32>, tensor<3x5xf32>) -> tensor<f32>
  return
}

// -----

func.func @bp_op_takes_the_blame(%x: tensor<3x5xf32>, %s: tensor<f32>, %v: tensor<5xf32>) {
  // expected-error @below {{'sd.hinge_loss_grad' op labels has shape [5] but predictions has shape [3, 5]}}
  %r:3 = sd.hinge_loss_grad %x, %s, %v {reduction = 1}
      : (tensor<3x5xf32>, tensor<f32>, tensor<5xf32>) -> (tensor<3x5xf32>, tensor<f32>, tensor<5xf32>)
  return
}

// -----

func.func @wrong_incoming_gradient(%x: tensor<3x5xf32>, %s: tensor<f32>, %v: tensor<5xf32>) {
  // expected-error @below {{'sd.hinge_loss_grad' op incoming has shape [5], expected []}}
  %r:3 = sd.hinge_loss_grad %x, %s, %x, %v {reduction = 1}
      : (tensor<3x5xf32>, tensor<f32>, tensor<3x5xf32>, tensor<5xf32>) -> (tensor<3x5xf32>, tensor<f32>, tensor<3x5xf32>)
  return
}

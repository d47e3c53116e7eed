// RUN: sdfuse-opt %s --split-input-file --verify-diagnostics

func.func @extent_with_a_dimension() {
  // expected-error @below {{'sd.extent' op needs a map with no dimensions and one result}}
  %0 = sd.extent affine_map<(d0) -> (d0)>
  return
}

// -----

func.func @map_with_too_few_operands(%x: tensor<4xf32>) {
  // expected-error @below {{'sd.map' op add takes 2 operands, not 1}}
  %0 = sd.map add %x : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @map_of_the_wrong_kind(%x: tensor<4xi32>) {
  // expected-error @below {{'sd.map' op exp is not defined on 'i32'}}
  %0 = sd.map exp %x : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @map_does_not_broadcast(%x: tensor<4xf32>, %y: tensor<1xf32>) {
  // expected-error @below {{'sd.map' op operand 1 has type 'tensor<1xf32>', expected 'tensor<4xf32>'}}
  %0 = sd.map add %x, %y : (tensor<4xf32>, tensor<1xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @comparison_gives_bools(%x: tensor<4xf32>) {
  // expected-error @below {{'sd.map' op lt gives 'i1', not 'f32'}}
  %0 = sd.map lt %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @reduce_past_the_rank(%x: tensor<4xf32>) {
  // expected-error @below {{'sd.reduce' op axis 1 is out of range for rank 1}}
  %0 = sd.reduce sum %x over [1] : tensor<4xf32> -> tensor<f32>
  return
}

// -----

func.func @reduce_out_of_order(%x: tensor<4x3xf32>) {
  // expected-error @below {{'sd.reduce' op axes must increase}}
  %0 = sd.reduce sum %x over [1, 0] : tensor<4x3xf32> -> tensor<f32>
  return
}

// -----

func.func @only_a_sum_widens(%x: tensor<4xf32>) {
  // expected-error @below {{'sd.reduce' op cannot reduce 'f32' to 'f64'}}
  %0 = sd.reduce max %x over [0] : tensor<4xf32> -> tensor<f64>
  return
}

// -----

func.func @reduce_keeps_no_axis(%x: tensor<4x3xf32>) {
  // expected-error @below {{'sd.reduce' op the result has type 'tensor<4x1xf32>', expected 'tensor<4xf32>'}}
  %0 = sd.reduce sum %x over [1] : tensor<4x3xf32> -> tensor<4x1xf32>
  return
}

// -----

func.func @contract_repeats_a_loop(%x: tensor<4x4xf32>) {
  // expected-error @below {{'sd.contract' op an operand's loops must be distinct and below 3}}
  %0 = sd.contract %x [0, 2], %x [2, 2] : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

// -----

func.func @contract_sums_one_operand(%x: tensor<4x3xf32>, %y: tensor<4xf32>) {
  // expected-error @below {{'sd.contract' op loop 1 is missing from an operand}}
  %0 = sd.contract %x [0, 1], %y [0] : (tensor<4x3xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @contract_of_unequal_depths(%x: tensor<8x4xf32>, %w: tensor<5x3xf32>) {
  // expected-error @below {{'sd.contract' op rhs has type 'tensor<5x3xf32>', expected 'tensor<4x3xf32>'}}
  %0 = sd.contract %x [0, 2], %w [2, 1] : (tensor<8x4xf32>, tensor<5x3xf32>) -> tensor<8x3xf32>
  return
}

// -----

func.func @view_of_a_diagonal(%x: tensor<4x4xf32>) {
  // expected-error @below {{'sd.view' op axis 0 is named twice}}
  %0 = sd.view %x [0, 0] : tensor<4x4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @view_drops_a_long_axis(%x: tensor<4x3xf32>) {
  // expected-error @below {{'sd.view' op the input has type 'tensor<4x3xf32>', expected 'tensor<4x1xf32>'}}
  %0 = sd.view %x [0, -1] : tensor<4x3xf32> -> tensor<4xf32>
  return
}

// -----

func.func @reinterpret_loses_elements(%x: tensor<4x3xf32>) {
  // expected-error @below {{'sd.reinterpret' op the input has 12 elements but the result has 10}}
  %0 = sd.reinterpret %x : tensor<4x3xf32> -> tensor<10xf32>
  return
}

// -----

func.func @join_of_unequal_rows(%x: tensor<4x3xf32>, %y: tensor<4x2xf32>) {
  // expected-error @below {{'sd.join' op operand 1 has type 'tensor<4x2xf32>', expected 'tensor<4x3xf32>'}}
  %0 = sd.join %x, %y along 0 : (tensor<4x3xf32>, tensor<4x2xf32>) -> tensor<8x3xf32>
  return
}

// -----

func.func @load_with_too_few_positions(%x: tensor<4x3xf32>) {
  // expected-error @below {{'sd.load' op the position needs 1 dimensions and 2 results}}
  %0 = sd.load %x[] at affine_map<(i) -> (i)> else 0.0 : f32 : (tensor<4x3xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @load_at_a_quotient(%x: tensor<4xf32>) {
  // expected-error @below {{'sd.load' op the position must be linear in its dimensions}}
  %0 = sd.load %x[] at affine_map<(i) -> (i floordiv 2)> else 0.0 : f32 : (tensor<4xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @load_pads_with_another_type(%x: tensor<4xf32>) {
  // expected-error @below {{'sd.load' op the value outside has type 'f64', expected 'f32'}}
  %0 = sd.load %x[] at affine_map<(i) -> (i)> else 0.0 : f64 : (tensor<4xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @spread_with_too_few_indices(%x: tensor<4xf32>, %bins: tensor<3xi64>) {
  // expected-error @below {{'sd.spread' op an index has type 'tensor<3xi64>', expected 'tensor<4xi64>'}}
  %0 = sd.spread %x[%bins] at affine_map<(i, bin) -> (bin)> : (tensor<4xf32>, tensor<3xi64>) -> tensor<2xf32>
  return
}

// -----

func.func @impossible_assumption(%x: tensor<4xf32>) {
  // expected-error @below {{'sd.assume_shape' op shape [4] can never be [5]}}
  %0 = sd.assume_shape %x : tensor<4xf32> -> tensor<5xf32>
  return
}

// -----

func.func @gradient_of_an_integer(%y: tensor<f32>, %x: tensor<4xi32>) {
  // expected-error @below {{'sd.grad' op operand 1 is int32, but only floats have gradients}}
  %0 = sd.grad %y : tensor<f32> wrt %x : tensor<4xi32>
  return
}

// -----

func.func @fusion_yields_nothing() {
  // expected-error @below {{'sd.fusion' op must end with an sd.yield of its result types}}
  %0 = sd.fusion -> tensor<f32> {
    sd.yield
  }
  return
}

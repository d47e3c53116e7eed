// RUN: sdfuse-opt %s --split-input-file --sd-expand-math --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=fastmath --implicit-check-not=scf.if \
// RUN:       --implicit-check-not=scf.while --implicit-check-not=arith.remf \
// RUN:       --implicit-check-not='math.{{exp|log|sin|cos|tanh|erf|powf|atan2}}'

// The clamps are selects on ordered comparisons, which pass NaN and are one instruction each.
// CHECK-LABEL: func.func @exp_clamps_reduces_and_scales_twice
// CHECK-SAME:      (%[[X:.+]]: vector<8xf32>)
// CHECK:         %[[LOW:.+]] = arith.cmpf olt, %[[X]],
// CHECK:         %[[RAISED:.+]] = arith.select %[[LOW]], %{{.+}}, %[[X]]
// CHECK:         %[[HIGH:.+]] = arith.cmpf olt, %{{.+}}, %[[RAISED]]
// CHECK:         arith.select %[[HIGH]], %{{.+}}, %[[RAISED]]
// CHECK-COUNT-8: math.fma
// CHECK-NOT:     math.fma
// CHECK:         %[[HALFWAY:.+]] = arith.mulf
// CHECK:         %[[Y:.+]] = arith.mulf %[[HALFWAY]],
// CHECK-NEXT:    return %[[Y]]
func.func @exp_clamps_reduces_and_scales_twice(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.exp %x : vector<8xf32>
  return %y : vector<8xf32>
}

// -----

// AVX2 has no conversion of 64-bit integers, and no arithmetic shift of them.
// CHECK-LABEL: func.func @float64_vectors_need_no_branch_or_conversion
// CHECK-NOT:     {{itofp|fpto|shrsi}}
// CHECK:         return
func.func @float64_vectors_need_no_branch_or_conversion(%x: vector<4xf64>) -> vector<4xf64> {
  %0 = math.exp %x : vector<4xf64>
  %1 = math.expm1 %0 : vector<4xf64>
  %2 = math.log %1 : vector<4xf64>
  %3 = math.log1p %2 : vector<4xf64>
  %4 = math.tanh %3 : vector<4xf64>
  %5 = math.erf %4 : vector<4xf64>
  %6 = math.powf %5, %x : vector<4xf64>
  %7 = math.atan2 %6, %x : vector<4xf64>
  return %7 : vector<4xf64>
}

// -----

// CHECK-LABEL: func.func @huge_angles_are_reduced_only_if_a_lane_has_one
// CHECK:         %[[ANY:.+]] = vector.reduction <or>, %{{.+}} : vector<8xi1> into i1
// CHECK-NEXT:    scf.if %[[ANY]]
// CHECK:           arith.mului_extended
// CHECK:         } else {
// CHECK-NEXT:      scf.yield
func.func @huge_angles_are_reduced_only_if_a_lane_has_one(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.sin %x : vector<8xf32>
  return %y : vector<8xf32>
}

// -----

// CHECK-LABEL: func.func @a_scalar_branches_on_its_own_condition
// CHECK-NOT:     vector
// CHECK:         scf.if
func.func @a_scalar_branches_on_its_own_condition(%x: f64) -> f64 {
  %y = math.cos %x : f64
  return %y : f64
}

// -----

// CHECK-LABEL: func.func @a_remainder_repeats_while_a_lane_is_unfinished
// CHECK:         scf.while
// CHECK:           math.floor
// CHECK:           %[[ANY:.+]] = vector.reduction <or>
// CHECK-NEXT:      scf.condition(%[[ANY]])
func.func @a_remainder_repeats_while_a_lane_is_unfinished(%x: vector<2x4xf32>, %y: vector<2x4xf32>)
    -> vector<2x4xf32> {
  %r = arith.remf %x, %y : vector<2x4xf32>
  return %r : vector<2x4xf32>
}

// -----

// CHECK-LABEL: func.func @instructions_stay
// CHECK-NEXT:    math.sqrt
// CHECK-NEXT:    math.floor
// CHECK-NEXT:    return
func.func @instructions_stay(%x: f32) -> f32 {
  %root = math.sqrt %x : f32
  %y = math.floor %root : f32
  return %y : f32
}

// -----

func.func @float16_is_refused(%x: f16) -> f16 {
  // expected-error @below {{'math.exp' op is expanded only for f32, f64 and fixed vectors of them, not for 'f16'}}
  %y = math.exp %x : f16
  return %y : f16
}

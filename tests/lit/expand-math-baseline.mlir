// RUN: sdfuse-opt %s --sd-expand-math=baseline \
// RUN:   | FileCheck %s --implicit-check-not='math.{{fma|floor|ceil|roundeven}}'

// CHECK-LABEL: func.func @a_float32_fma_is_done_in_float64
// CHECK:         %[[PRODUCT:.+]] = arith.mulf %{{.+}} : vector<4xf64>
// CHECK:         %[[SUM:.+]] = arith.addf %[[PRODUCT]],
// CHECK-NEXT:    arith.truncf %[[SUM]]
func.func @a_float32_fma_is_done_in_float64(%a: vector<4xf32>, %b: vector<4xf32>) -> vector<4xf32> {
  %y = math.fma %a, %b, %a : vector<4xf32>
  return %y : vector<4xf32>
}

// CHECK-LABEL: func.func @what_a_function_expands_to_is_expanded_too
func.func @what_a_function_expands_to_is_expanded_too(%x: vector<2xf64>) -> vector<2xf64> {
  %0 = math.powf %x, %x : vector<2xf64>
  %1 = math.ceil %0 : vector<2xf64>
  %2 = math.roundeven %1 : vector<2xf64>
  return %2 : vector<2xf64>
}

// CHECK-LABEL: func.func @float16_is_converted_by_its_bits
// CHECK-NOT:     {{extf|truncf}}
// CHECK:         return
func.func @float16_is_converted_by_its_bits(%x: vector<4xf16>) -> vector<4xf16> {
  %wide = arith.extf %x : vector<4xf16> to vector<4xf32>
  %y = arith.truncf %wide : vector<4xf32> to vector<4xf16>
  return %y : vector<4xf16>
}

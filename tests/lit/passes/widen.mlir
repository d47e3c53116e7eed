// RUN: sdfuse-opt %s --sd-widen | FileCheck %s

// CHECK-LABEL: func.func @a_long_sum_widens
// CHECK-NEXT:    %[[WIDE:.+]] = sd.reduce sum %arg0 over [0] : tensor<5000xf32> -> tensor<f64>
// CHECK-NEXT:    sd.map convert %[[WIDE]] : (tensor<f64>) -> tensor<f32>
func.func @a_long_sum_widens(%x: tensor<5000xf32>) -> tensor<f32> {
  %sum = sd.reduce sum %x over [0] : tensor<5000xf32> -> tensor<f32>
  return %sum : tensor<f32>
}

// CHECK-LABEL: func.func @short_sums_stay
// CHECK-NOT:     f64
// CHECK:         return
func.func @short_sums_stay(%x: tensor<5000x10xf32>) -> tensor<5000xf32> {
  %sum = sd.reduce sum %x over [1] : tensor<5000x10xf32> -> tensor<5000xf32>
  return %sum : tensor<5000xf32>
}

// CHECK-LABEL: func.func @bfloat16_accumulates_in_float32
// CHECK:         sd.reduce sum %{{.+}} over [0] : tensor<10xf32> -> tensor<f32>
func.func @bfloat16_accumulates_in_float32(%x: tensor<10xbf16>) -> tensor<bf16> {
  %sum = sd.reduce sum %x over [0] : tensor<10xbf16> -> tensor<bf16>
  return %sum : tensor<bf16>
}

// RUN: sdfuse-opt %s --sd-gpu-lower-to-buffers --sd-gpu-invert-spreads | FileCheck %s

// CHECK-LABEL: func.func @windows_that_overlap_are_summed
// CHECK:         memref.alloc() : memref<2xi8>
// CHECK:         linalg.generic {{.*}} ["parallel", "reduction"]} ins({{.*}}) outs({{.*}} : memref<21xf32>)
// CHECK:           sd.read %arg0{{.*}} checked [0, 1]
// CHECK-NOT:     sd.add_to
// CHECK:         return
func.func @windows_that_overlap_are_summed(%x: tensor<10x3xf32>) -> tensor<21xf32> {
  %y = sd.spread %x[] at affine_map<(i, k) -> (2 * i + k)> : (tensor<10x3xf32>) -> tensor<21xf32>
  return %y : tensor<21xf32>
}

// CHECK-LABEL: func.func @windows_that_touch_need_no_sum
// CHECK:         sd.kernel
// CHECK-NOT:     sd.kernel
// CHECK:           linalg.generic {{.*}} ["parallel", "parallel"]}
// CHECK:             sd.read %arg0{{.*}} checked [0, 1] else
func.func @windows_that_touch_need_no_sum(%x: tensor<10x2x8xf32>) -> tensor<20x8xf32> {
  %y = sd.spread %x[] at affine_map<(i, k, c) -> (2 * i + k, c)> : (tensor<10x2x8xf32>) -> tensor<20x8xf32>
  return %y : tensor<20x8xf32>
}

// CHECK-LABEL: func.func @positions_from_data_stay
// CHECK:         linalg.fill
// CHECK:         sd.add_to
func.func @positions_from_data_stay(%x: tensor<50xf32>, %bins: tensor<50xi64>) -> tensor<4xf32> {
  %y = sd.spread %x[%bins] at affine_map<(i, bin) -> (bin)> : (tensor<50xf32>, tensor<50xi64>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

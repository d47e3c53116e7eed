// RUN: sdfuse-opt %s --sd-gpu-lower-to-buffers --sd-gpu-schedule --sd-gpu-lower-checks | FileCheck %s

// CHECK-LABEL: func.func @the_first_failure_is_kept({{.*}}sd.checks = ["one", "two"]
// CHECK:         %[[STATUS:.+]] = gpu.alloc () {sd.status}
// CHECK:         gpu.launch
// CHECK-NOT:       memref.load %[[STATUS]]
// CHECK:           memref.store %{{.+}}, %[[STATUS]]
// CHECK:         gpu.launch
// CHECK:           memref.load %[[STATUS]]
// CHECK:           memref.store %{{.+}}, %[[STATUS]]
func.func @the_first_failure_is_kept(%a: tensor<i1>, %b: tensor<i1>) {
  sd.require %a : tensor<i1>, "one"
  sd.require %b : tensor<i1>, "two"
  return
}

// CHECK-LABEL: func.func @only_what_may_overwrite_an_argument_is_skipped
// CHECK:         %[[STATUS:.+]] = gpu.alloc () {sd.status}
// CHECK:         memref.store %{{.+}}, %[[STATUS]]
// CHECK-NOT:     memref.load %[[STATUS]]
// CHECK:         gpu.shuffle
// CHECK:         gpu.launch
// CHECK:           memref.load %[[STATUS]]
// CHECK:           scf.if
// CHECK:             arith.negf
func.func @only_what_may_overwrite_an_argument_is_skipped(%ok: tensor<i1>, %x: tensor<64xf32>, %w: tensor<8xf32>)
    -> (tensor<f32>, tensor<8xf32>) {
  sd.require %ok : tensor<i1>, "it is not so"
  %sum = sd.reduce sum %x over [0] : tensor<64xf32> -> tensor<f32>
  %next = sd.map neg %w : (tensor<8xf32>) -> tensor<8xf32>
  return %sum, %next : tensor<f32>, tensor<8xf32>
}

// CHECK-LABEL: func.func @a_condition_is_read_in_the_shape_that_it_has
// CHECK-NOT:     memref.collapse_shape
// CHECK:         gpu.launch
// CHECK:           memref.load %arg0[
// CHECK:         gpu.launch
// CHECK:           memref.load %arg1[
func.func @a_condition_is_read_in_the_shape_that_it_has(%x: tensor<1x1xi1>, %y: tensor<?xi1>) {
  %viewed = sd.view %x [-1, -1] : tensor<1x1xi1> -> tensor<i1>
  sd.require %viewed : tensor<i1>, "one"
  %reshaped = sd.reinterpret %y : tensor<?xi1> -> tensor<i1>
  sd.require %reshaped : tensor<i1>, "two"
  return
}

// RUN: sdfuse-opt %s --sd-infer-types --sd-decompose --sd-unify-extents --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: func.func @extents_that_meet_get_one_name
// CHECK-SAME:    sd.assumptions = affine_set<()[s0, s1] : (-s0 + s1 == 0)>
// CHECK-NEXT:    %[[Y:.+]] = sd.reinterpret %arg1 {{.*}} -> tensor<?xf32, affine_map<()[s0] -> (s0)>>
// CHECK-NEXT:    sd.map add %arg0, %[[Y]]
func.func @extents_that_meet_get_one_name(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %z = sd.add %x, %y : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %z : tensor<?xf32>
}

// CHECK-LABEL: func.func @extents_that_never_meet_stay_apart
// CHECK-NOT:     sd.assumptions
// CHECK-SAME:    -> tensor<?x?xf32, affine_map<()[s0, s1] -> (s0, s1)>> {
func.func @extents_that_never_meet_stay_apart(%x: tensor<?x1xf32>, %y: tensor<?xf32>) -> tensor<?x?xf32> {
  %z = sd.add %x, %y : (tensor<?x1xf32>, tensor<?xf32>) -> tensor<?x?xf32>
  return %z : tensor<?x?xf32>
}

// Only a broadcast 1 fits both, and that call is specialized.
// CHECK-LABEL: func.func @contradiction_leaves_no_work
// CHECK-SAME:    (s0 - 3 == 0, s0 - 5 == 0)
// CHECK-NOT:     sd.map
// CHECK:         return
func.func @contradiction_leaves_no_work(%x: tensor<?xf32>, %a: tensor<3xf32>, %b: tensor<5xf32>)
    -> (tensor<3xf32>, tensor<5xf32>) {
  %y = sd.add %x, %a : (tensor<?xf32>, tensor<3xf32>) -> tensor<3xf32>
  %z = sd.add %x, %b : (tensor<?xf32>, tensor<5xf32>) -> tensor<5xf32>
  return %y, %z : tensor<3xf32>, tensor<5xf32>
}

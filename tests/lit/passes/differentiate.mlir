// RUN: sdfuse-opt %s --sd-differentiate --canonicalize | FileCheck %s

!t = tensor<4xf32>
!s = tensor<f32>

// CHECK-LABEL: func.func @a_loss_gets_its_bp_op_and_the_incoming_gradient
// CHECK:         %[[G:.+]] = sd.map mul %{{.+}}, %{{.+}} : (tensor<f32>, tensor<f32>)
// CHECK:         %[[BP:.+]]:3 = sd.hinge_loss_grad %arg0, %arg1, %arg2, %[[G]] {reduction = 3
// CHECK:         return %[[BP]]#0
func.func @a_loss_gets_its_bp_op_and_the_incoming_gradient(%p: !t, %w: !t, %y: !t, %scale: !s) -> !t {
  %loss = sd.hinge_loss %p, %w, %y {reduction = 3} : (!t, !t, !t) -> !s
  %scaled = sd.map mul %loss, %scale : (!s, !s) -> !s
  %twice = sd.map mul %scaled, %scale : (!s, !s) -> !s
  %dp = sd.grad %twice : !s wrt %p : !t
  return %dp : !t
}

// CHECK-LABEL: func.func @a_value_used_twice_adds_its_gradients
// CHECK:         %[[SUM:.+]] = sd.map add %arg0, %arg0
// CHECK:         return %[[SUM]]
func.func @a_value_used_twice_adds_its_gradients(%x: !t) -> !t {
  %y = sd.map mul %x, %x : (!t, !t) -> !t
  %dx = sd.grad %y : !t wrt %x : !t
  return %dx : !t
}

// CHECK-LABEL: func.func @nothing_passes_a_closed_gate
// CHECK-NEXT:    %[[ZERO:.+]] = sd.constant dense<0.000000e+00>
// CHECK-NEXT:    %[[ZEROS:.+]] = sd.view %[[ZERO]]
// CHECK-NEXT:    return %[[ZEROS]]
func.func @nothing_passes_a_closed_gate(%x: !t) -> !t {
  %fixed = sd.gate %x : !t
  %dx = sd.grad %fixed : !t wrt %x : !t
  return %dx : !t
}

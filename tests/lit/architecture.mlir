// The manual's example goes through every stage, and each stage's output can be read back.

// DEFINE: %{example} = %S/../../docs/examples/hinge.mlir
// RUN: sdfuse-opt %{example} --sd-lower-to-gradients | sdfuse-opt | FileCheck %s --check-prefix=GRADIENTS
// RUN: sdfuse-opt %{example} --sd-lower-to-primitives | sdfuse-opt | FileCheck %s --check-prefix=PRIMITIVES
// RUN: sdfuse-opt %{example} --sd-lower-to-fused | sdfuse-opt | FileCheck %s --check-prefix=FUSED
// RUN: sdfuse-opt %{example} --sd-lower-to-linalg | sdfuse-opt | FileCheck %s --check-prefix=LINALG
// RUN: sdfuse-opt %{example} --sd-lower-to-buffers | sdfuse-opt --sd-cpu-tile | sdfuse-opt --sd-cpu-plan-memory \
// RUN:   | sdfuse-opt --sd-cpu-vectorize | FileCheck %s --check-prefix=VECTOR
// RUN: sdfuse-opt %{example} --sd-lower-to-llvm | sdfuse-opt | FileCheck %s --check-prefix=LLVM

// GRADIENTS: sd.hinge_loss %arg0
// GRADIENTS: sd.hinge_loss_grad %arg0

// PRIMITIVES: sd.reduce sum %{{.+}} over [0] : tensor<256xf32> -> tensor<f32>
// PRIMITIVES: sd.map at_least
// PRIMITIVES-NOT: sd.map at_least
// PRIMITIVES: return

// FUSED-COUNT-4: sd.fusion
// FUSED-NOT: sd.fusion

// LINALG: sd.kernel shared 2 -> tensor<f64>, tensor<256x1024xf32>

// VECTOR: sd_cpu.arena
// VECTOR: vector.fma

// LLVM: llvm.func @hinge(%arg0: !llvm.ptr, %arg1: !llvm.ptr) -> i64

// DEFINE: %{lines} = sed 's/\\0A/\n/g'
// DEFINE: %{check} = FileCheck %s --implicit-check-not=.ftz --implicit-check-not=.approx \
// DEFINE:   --implicit-check-not=fma. --implicit-check-not=gpu.module
// RUN: sdfuse-opt %s --sd-gpu-lower-to-ptx | %{lines} | %{check} -DSM=90
// RUN: sdfuse-opt %s --sd-gpu-lower-to-ptx=sm=120 | %{lines} | %{check} -DSM=90
// RUN: sdfuse-opt %s --sd-gpu-lower-to-ptx=sm=86 | %{lines} | %{check} -DSM=80
// RUN: not sdfuse-opt %s --sd-gpu-emit-ptx 2>&1 | FileCheck %s --check-prefix=EARLY

// EARLY: 'builtin.module' op must hold one gpu.module; run sd-gpu-outline first

// CHECK: .version 8.0
// CHECK: .target sm_[[SM]]{{$}}
// CHECK: .entry kernel0
// CHECK: mul.rn.f32
// CHECK: add.rn.f32
// CHECK: div.rn.f32
// CHECK: sqrt.rn.f32
// CHECK: max.NaN.f32
// CHECK: llvm.func @each_operation_rounds_once
!one = tensor<f32>
func.func @each_operation_rounds_once(%x: !one, %y: !one) -> !one {
  %product = sd.map mul %x, %y : (!one, !one) -> !one
  %sum = sd.map add %product, %y : (!one, !one) -> !one
  %quotient = sd.map div %sum, %x : (!one, !one) -> !one
  %root = sd.map sqrt %quotient : (!one) -> !one
  %larger = sd.map max %root, %x : (!one, !one) -> !one
  return %larger : !one
}

// The same layer, as machine code for each kind of processor.

// DEFINE: %{emit} = mlir-translate --mlir-to-llvmir --allow-unregistered-dialect | opt -passes=instcombine | llc
// RUN: sdfuse-opt %s --sd-lower-to-llvm \
// RUN:   | %{emit} -mtriple=x86_64 -mcpu=x86-64-v3 | FileCheck %s --check-prefix=AVX2
// RUN: sdfuse-opt %s --sd-lower-to-llvm='vector-bits=512 vector-registers=32' \
// RUN:   | %{emit} -mtriple=x86_64 -mcpu=x86-64-v4 | FileCheck %s --check-prefix=AVX512
// RUN: sdfuse-opt %s --sd-lower-to-llvm='vector-bits=128 vector-registers=32' \
// RUN:   | %{emit} -mtriple=aarch64 | FileCheck %s --check-prefix=NEON

// Each accumulator of the register block stays in a register.
// AVX2-COUNT-12: vfmadd231ps %ymm{{[0-9]+}}, %ymm{{[0-9]+}}, %ymm
// AVX2:          vmaxps {{.*}}%ymm

// AVX512-COUNT-24: vfmadd231ps %zmm{{[0-9]+}}, %zmm{{[0-9]+}}, %zmm
// AVX512:          vmaxps {{.*}}%zmm

// NEON-COUNT-24: fmla v{{[0-9]+}}.4s, v{{[0-9]+}}.4s, v
// NEON:          fadd v{{[0-9]+}}.4s

func.func @layer(%x: tensor<96x64xf32>, %w: tensor<64x192xf32>, %b: tensor<192xf32>) -> tensor<96x192xf32> {
  %y = sd.relu_layer %x, %w, %b : (tensor<96x64xf32>, tensor<64x192xf32>, tensor<192xf32>) -> tensor<96x192xf32>
  return %y : tensor<96x192xf32>
}

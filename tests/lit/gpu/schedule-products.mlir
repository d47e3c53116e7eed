// RUN: sdfuse-opt %s --sd-gpu-lower-to-buffers -o %t
// RUN: sdfuse-opt %t --sd-gpu-schedule | FileCheck %s --check-prefixes=CHECK,SM90,EXACT
// RUN: sdfuse-opt %t --sd-gpu-schedule="portable tf32" | FileCheck %s --check-prefixes=CHECK,SM80,TF32
// RUN: sdfuse-opt %t --sd-gpu-schedule=sm=75 | FileCheck %s --check-prefixes=CHECK,SM75,EXACT
// RUN: sdfuse-opt %t --sd-gpu-schedule="sm=70 tf32" | FileCheck %s --check-prefixes=CHECK,SM70,EXACT

!half = tensor<4096x4096xf16>

// CHECK-LABEL: func.func @halves_use_the_tensor_cores_that_there_are
// SM90:          nvvm.cp.async.wait.group 1
// SM90-NEXT:     nvvm.fence.proxy
// SM90-NEXT:     gpu.barrier
// SM90:          nvgpu.device_async_copy
// SM90:          nvvm.wgmma.fence.aligned
// SM90-COUNT-4:  nvvm.wgmma.mma_async {{.*}}<m = 64, n = 256, k = 16>
// SM90:          nvvm.wgmma.wait.group.sync.aligned 1
// SM90:          nvvm.wgmma.wait.group.sync.aligned 0
// SM80:          nvvm.cp.async.wait.group 2
// SM80:          nvgpu.ldmatrix
// SM80-COUNT-64: nvvm.mma.sync {{.*}}<m = 16, n = 8, k = 16>
// SM75-NOT:      async
// SM75:          nvvm.mma.sync {{.*}}<m = 16, n = 8, k = 8>
// SM70:          math.fma
// CHECK-NOT:     gpu.launch
// CHECK:         return
func.func @halves_use_the_tensor_cores_that_there_are(%x: !half, %w: !half) -> !half {
  %y = sd.relu_layer %x, %w : (!half, !half) -> !half
  return %y : !half
}

!single = tensor<256x256xf32>

// CHECK-LABEL: func.func @float32_is_rounded_only_when_asked
// EXACT-NOT:     mma
// EXACT:         math.fma
// TF32:          nvvm.convert.float.to.tf32
// TF32:          nvvm.mma.sync
// CHECK:         return
func.func @float32_is_rounded_only_when_asked(%x: !single, %w: !single) -> !single {
  %y = sd.matmul %x, %w : (!single, !single) -> !single
  return %y : !single
}

// CHECK-LABEL: func.func @a_long_sum_is_split_and_the_epilogue_adds_the_parts
// CHECK:         gpu.launch
// CHECK-NOT:       math.sqrt
// CHECK:         gpu.launch
// CHECK:           math.sqrt
// CHECK-NOT:     gpu.launch
// CHECK:         return
func.func @a_long_sum_is_split_and_the_epilogue_adds_the_parts(%x: tensor<32x2000xf32>, %w: tensor<2000x32xf32>)
    -> tensor<32x32xf32> {
  %z = sd.matmul %x, %w : (tensor<32x2000xf32>, tensor<2000x32xf32>) -> tensor<32x32xf32>
  %y = sd.sqrt %z : (tensor<32x32xf32>) -> tensor<32x32xf32>
  return %y : tensor<32x32xf32>
}

// CHECK-LABEL: func.func @a_dynamic_batch_has_small_tiles_and_large_ones
// CHECK-COUNT-2: gpu.launch
// CHECK-NOT:     gpu.launch
// CHECK:         return
func.func @a_dynamic_batch_has_small_tiles_and_large_ones(%x: tensor<?x256xf32>, %w: !single) -> tensor<?x256xf32> {
  %y = sd.matmul %x, %w : (tensor<?x256xf32>, !single) -> tensor<?x256xf32>
  return %y : tensor<?x256xf32>
}

// CHECK-LABEL: func.func @a_softmax_runs_on_the_tile
// CHECK:         gpu.launch
// CHECK-NOT:     gpu.launch
// CHECK:           math.exp
// CHECK-NOT:     gpu.launch
// CHECK:         return
func.func @a_softmax_runs_on_the_tile(%x: tensor<512x64xf32>, %w: tensor<64x100xf32>) -> tensor<512x100xf32> {
  %z = sd.matmul %x, %w : (tensor<512x64xf32>, tensor<64x100xf32>) -> tensor<512x100xf32>
  %y = sd.softmax %z : (tensor<512x100xf32>) -> tensor<512x100xf32>
  return %y : tensor<512x100xf32>
}

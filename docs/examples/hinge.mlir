// The example of docs/architecture.md. Try: sdfuse-opt --sd-lower-to-fused docs/examples/hinge.mlir

!batch = tensor<256x1024xf32>
!weights = tensor<256x1xf32>

func.func @hinge(%p: !batch, %w: !weights, %y: !batch) -> (tensor<f32>, !batch) {
  %loss = sd.hinge_loss %p, %w, %y {reduction = 3} : (!batch, !weights, !batch) -> tensor<f32>
  %dp = sd.grad %loss : tensor<f32> wrt %p : !batch
  return %loss, %dp : tensor<f32>, !batch
}

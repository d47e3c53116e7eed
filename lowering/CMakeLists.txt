sdfuse_tablegen(mlir-tblgen Passes.td lowering/Passes.h.inc -gen-pass-decls -name=Sd)
sdfuse_tablegen(mlir-tblgen cpu/Passes.td lowering/cpu/Passes.h.inc -gen-pass-decls -name=Cpu)
sdfuse_tablegen(mlir-tblgen cpu/Ops.td lowering/cpu/Dialect.h.inc -gen-dialect-decls)
sdfuse_tablegen(mlir-tblgen cpu/Ops.td lowering/cpu/Dialect.cpp.inc -gen-dialect-defs)
sdfuse_tablegen(mlir-tblgen cpu/Ops.td lowering/cpu/Ops.h.inc -gen-op-decls)
sdfuse_tablegen(mlir-tblgen cpu/Ops.td lowering/cpu/Ops.cpp.inc -gen-op-defs)
sdfuse_tablegen(mlir-tblgen gpu/Passes.td lowering/gpu/Passes.h.inc -gen-pass-decls -name=Gpu)

add_library(sdfuse_lowering STATIC
  ${GENERATED}
  Explain.cpp
  Pipelines.cpp
  backend/BufferKernel.cpp
  backend/Dependence.cpp
  backend/Entry.cpp
  backend/Index.cpp
  backend/Llvm.cpp
  backend/Memory.cpp
  backend/Positions.cpp
  backend/Strided.cpp
  cpu/Ops.cpp
  cpu/Outline.cpp
  cpu/PlanMemory.cpp
  cpu/tile/Constants.cpp
  cpu/tile/Grid.cpp
  cpu/tile/ProductForm.cpp
  cpu/tile/ProductOperands.cpp
  cpu/tile/ProductPlan.cpp
  cpu/tile/Tile.cpp
  cpu/tile/TileLoops.cpp
  cpu/tile/TileProduct.cpp
  cpu/tile/TiledKernel.cpp
  cpu/tile/Windows.cpp
  cpu/vector/Lanes.cpp
  cpu/vector/RegisterBlock.cpp
  cpu/vector/Schedule.cpp
  cpu/vector/Stage.cpp
  cpu/vector/Step.cpp
  cpu/vector/StepAccesses.cpp
  cpu/vector/Sweep.cpp
  cpu/vector/Vectorize.cpp
  fusion/Fuse.cpp
  fusion/GroupGraph.cpp
  fusion/Nest.cpp
  fusion/Prepare.cpp
  gpu/ConvertToNvvm.cpp
  gpu/EmitPtx.cpp
  gpu/ExpandThinProducts.cpp
  gpu/InvertSpreads.cpp
  gpu/Launch.cpp
  gpu/LowerChecks.cpp
  gpu/MergeLaunches.cpp
  gpu/NarrowOperands.cpp
  gpu/Outline.cpp
  gpu/PlanMemory.cpp
  gpu/schedule/Batch.cpp
  gpu/schedule/Dimension.cpp
  gpu/schedule/Feeder.cpp
  gpu/schedule/Handovers.cpp
  gpu/schedule/Kernel.cpp
  gpu/schedule/LoopBlocks.cpp
  gpu/schedule/LoopEmitter.cpp
  gpu/schedule/LoopPlan.cpp
  gpu/schedule/Multiplier.cpp
  gpu/schedule/PlainMultiplier.cpp
  gpu/schedule/Product.cpp
  gpu/schedule/ProductPlan.cpp
  gpu/schedule/Scan.cpp
  gpu/schedule/Scatter.cpp
  gpu/schedule/Schedule.cpp
  gpu/schedule/Stage.cpp
  gpu/schedule/TensorCoreMultiplier.cpp
  gpu/schedule/ThreadBlock.cpp
  gpu/schedule/WarpgroupMultiplier.cpp
  linalg/Bufferization.cpp
  linalg/ConvertToLinalg.cpp
  linalg/EmitStage.cpp
  linalg/FindOverwrites.cpp
  linalg/StageBuilder.cpp
  linalg/Stages.cpp
  linalg/Storage.cpp
  math/Baseline.cpp
  math/Erf.cpp
  math/ExpandMath.cpp
  math/Exponentials.cpp
  math/Logarithms.cpp
  math/Real.cpp
  math/Remainder.cpp
  math/Trigonometry.cpp
  primitives/ChooseLayouts.cpp
  primitives/Decompose.cpp
  primitives/Differentiate.cpp
  primitives/FoldScalars.cpp
  primitives/FoldShapes.cpp
  primitives/InferTypes.cpp
  primitives/Loops.cpp
  primitives/Scalars.cpp
  primitives/Simplify.cpp
  primitives/SlideWindows.cpp
  primitives/UnifyExtents.cpp
  primitives/Widen.cpp)
target_link_libraries(sdfuse_lowering PUBLIC sdfuse_ops)
sdfuse_precompile_mlir(sdfuse_lowering)

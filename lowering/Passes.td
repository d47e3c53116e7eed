// The passes that do not depend on a target, in the order in which they run.

#ifndef SDFUSE_LOWERING_PASSES_TD
#define SDFUSE_LOWERING_PASSES_TD

include "mlir/Pass/PassBase.td"

class SD_FunctionPass<string name> : Pass<name, "::mlir::func::FuncOp">;

def InferTypesPass : SD_FunctionPass<"sd-infer-types"> {
  let summary = "Name the arguments' dynamic extents and infer all types from them";
  let description = [{
    The k-th dynamic extent among the arguments becomes symbol k. Since every named op is inferred
    afresh, a function is specialized by giving it static argument types.

        func.func @f(%x: tensor<?x4xf32>)  ->  func.func @f(%x: tensor<?x4xf32, (s0)>)
  }];
}

def DifferentiatePass : SD_FunctionPass<"sd-differentiate"> {
  let summary = "Replace each sd.grad with Bp ops and primitives";
  let description = [{
    An op that has a Bp op gets one. Any other is decomposed again and its primitives are
    differentiated; the repeated forward half later merges with the first.

        %dp = sd.grad %loss wrt %p  ->  %dp, %dw, %dy = sd.hinge_loss_grad %p, %w, %y, %ones
  }];
}

def DecomposePass : SD_FunctionPass<"sd-decompose"> {
  let summary = "Replace named ops with primitives";
  let description = [{
    Expects that no `sd.grad` is left, and removes the gates that only gradients needed.

        sd.relu %x  ->  sd.map at_least %x, %zeros
  }];
}

def UnifyExtentsPass : SD_FunctionPass<"sd-unify-extents"> {
  let summary = "Give extents that are assumed equal one name";
  let description = [{
    Moves all assumptions into the function's `sd.assumptions`, for the caller to check. It must run
    before dead code is removed, since a dead op's operands may have decided a live one's shape.

        sd.assume_shape %w : (s1) -> (s0)  ->  sd.assumptions = (s1 - s0 == 0)
  }];
}

def FoldShapesPass : SD_FunctionPass<"sd-fold-shapes"> {
  let summary = "Compute the arithmetic on shapes at compile time";
  let description = [{
    A small integer tensor whose elements all come to one number or one extent is replaced by it, and
    a check that is known to pass is removed. What only decided shapes is then dead.

        load (join %batch, %length) at 1  ->  sd.extent (s1)
  }];
}

def SimplifyPass : SD_FunctionPass<"sd-simplify"> {
  let summary = "Remove work that does not change the results";
  let description = [{
    Computes on operands before they are broadcast, sums over a batch inside a contraction, turns
    contractions that reuse nothing into reductions and a convolution's gradient into a
    convolution, folds constants, and drops work on empty tensors. Only the order of sums, and the
    last bit of a small whole power, may change.

        reduce sum (view %w)  ->  (reduce sum %w) * repeats
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect"];
}

def ChooseLayoutsPass : SD_FunctionPass<"sd-choose-layouts"> {
  let summary = "Store the images inside a function with their channels last";
  let description = [{
    An image is a tensor along which overlapping windows slide, or one that shares loops with such a
    tensor. Its channels are the axis that it shares with a product's weights.

        contract(load %x, %w) : [n, c, h, w]  ->  view(contract(load(view %x), %w) : [n, h, w, c])
  }];
}

def WidenPass : SD_FunctionPass<"sd-widen"> {
  let summary = "Accumulate long sums in float64, and compute 16-bit floats in float32";
  let description = [{
    A float32 sum stops growing once it is 2^24 times its terms.

        reduce sum %x : f32  ->  convert (reduce sum %x : f32 -> f64) : f32
  }];
}

def FusePass : SD_FunctionPass<"sd-fuse"> {
  let summary = "Group primitives into fusions by their loop structure";
  let description = [{
    Every primitive that computes ends up in exactly one `sd.fusion`, together with copies of the
    views and constants that it reads. Each result of the function comes from a fusion of its own
    accord or through a copy.

        at_least(contract(x, w) + b)  ->  sd.fusion { contract; add; at_least }
  }];
  let options = [
    Option<"merge", "merge", "bool", "true", "Put more than one primitive in a fusion">,
    Option<"explain", "explain", "bool", "false",
           "Record why a fusion did not take in each producer of its inputs">,
  ];
  let statistics = [Statistic<"numFusions", "fusions", "Number of fusions">];
}

def ConvertToLinalgPass : SD_FunctionPass<"convert-sd-to-linalg"> {
  let summary = "Turn each fusion into a kernel of linalg ops";
  let description = [{
    Loops that are contiguous in every tensor merge, and axes of extent 1 vanish. Types become those
    of storage: a bool is `i8`, a bfloat16 is `i16`, and integers are signless.

        sd.fusion { map; reduce }  ->  sd.kernel shared 1 { linalg.fill; linalg.generic }
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::bufferization::BufferizationDialect",
                           "::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::tensor::TensorDialect"];
}

def FindOverwritesPass : SD_FunctionPass<"sd-find-overwrites"> {
  let summary = "Record which results may share a buffer with which arguments";
  let description = [{
    Expects bufferized kernels. A result may overwrite an argument of its own type if each element of
    the argument is read for the last time before the same element of the result is written.

        func.func @f(%x) { exp %x }  ->  func.func @f(%x) attributes {sd.may_overwrite = [[0]]}
  }];
}

def ExpandMathPass : SD_FunctionPass<"sd-expand-math"> {
  let summary = "Replace transcendental functions with arithmetic";
  let description = [{
    Works on scalars and on vectors, and is right for subnormals, infinities and NaN. It branches
    only for huge angles and quotients.

        math.exp %x  ->  a range reduction, a polynomial and a scaling

    With `baseline`, the roundings and float16 conversions become arithmetic too, and no `math.fma`
    is made: on baseline x86-64 each would be a call to the C library for every lane.
  }];
  let options = [
    Option<"baseline", "baseline", "bool", "false", "Assume no more than SSE2's arithmetic">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

#endif // SDFUSE_LOWERING_PASSES_TD

#include "lowering/cpu/tile/ProductForm.h"

#include "lowering/Heuristics.h"
#include "lowering/cpu/ProductLanes.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using linalg::LinalgOp;

namespace sdfuse::sd::cpu {
namespace {

/// More rows than this need more address registers than there are.
constexpr int64_t mostRows = 12;
/// To skip fewer steps of the sum does not pay for a loop of unknown length: 21 lose 3% on Zen 3.
constexpr int64_t shortestSkippedRun = 64;

// Cycles, as measured on Zen 3.

/// For a vector of B to arrive from the second cache.
constexpr double streamedVector = 1.6;
/// A step that waits for the one before takes a multiply-add's latency of four, and any stall.
constexpr double latencyBoundStep = 4.2;
/// To add up the lanes of a dot product.
constexpr double laneSum = 2.5;
/// A narrower last panel also makes uneven tiles, and more code.
constexpr double raggedPanels = 1.04;
constexpr double typicalVectorsOfColumns = 16;
/// The estimates are rough, so a form must be clearly better than the plain one.
constexpr double margin = 0.9;

/// The axis of a prologue's result along which its largest input is contiguous.
unsigned contiguousAxis(const TiledKernel &kernel, LinalgOp prologue, Emitter &builder) {
  SmallVector<Index> extents = kernel.extentsOf(prologue);
  auto axes = llvm::to_vector(llvm::reverse(llvm::seq(prologue.getNumLoops())));
  for (ReadOp read : prologue.getBlock()->getOps<ReadOp>()) {
    std::optional<LinearIndex> position;
    if (!read.getIndices().empty())
      position = asLinearIndex(builder, prologue, read.getIndices().back());
    // Both a window's position and its offset move along an image's rows. The longer counts.
    auto length = [&](unsigned axis) {
      return position && position->steps[axis] != 0 ? extents[axis].valueOr(typicalExtent) : 0;
    };
    return *std::ranges::max_element(axes, {}, length);
  }
  for (OpOperand *input : prologue.getDpsInputOperands())
    if (loopsOf(*input).size() == axes.size())
      return loopsOf(*input).back();
  return axes.front();
}

bool runsAlong(const TiledKernel &kernel, OpOperand &operand, ArrayRef<unsigned> group,
               Emitter &builder) {
  SmallVector<unsigned> loops = loopsOf(operand);
  LinalgOp prologue = kernel.prologueOf(operand.get());
  return llvm::is_contained(group, prologue ? loops[contiguousAxis(kernel, prologue, builder)]
                                            : loops.back());
}

/// With vectors along the result's innermost loop, so that it is written without a transposition.
ProductForm plainForm(const TiledKernel &kernel, linalg::ContractOp product) {
  ProductForm form{&product->getOpOperand(0), &product->getOpOperand(1), &product->getOpOperand(2)};
  form.extents = kernel.extentsOf(product);
  SmallVector<unsigned> inA = loopsOf(*form.a), inB = loopsOf(*form.b), inC = loopsOf(*form.c);
  for (unsigned loop : inC) {
    bool fromA = llvm::is_contained(inA, loop), fromB = llvm::is_contained(inB, loop);
    (fromA && fromB ? form.batch : fromA ? form.m : form.n).push_back(loop);
  }
  if (form.n.empty() || (!form.m.empty() && form.m.back() == inC.back())) {
    std::swap(form.a, form.b);
    std::swap(form.m, form.n);
  }
  form.k = llvm::filter_to_vector(loopsOf(*form.a),
                                  [&](unsigned loop) { return !llvm::is_contained(inC, loop); });
  return form;
}

/// Beside the accumulators, the registers hold one step of the panel and one of a row of A.
double chooseRegisterBlock(ProductForm &form, const CpuTarget &target) {
  int64_t m = form.typicalVolume(form.m);
  ProductForm trial = form;
  double fewest = HUGE_VAL;
  for (int64_t vectors = form.takesDots ? 2 : 1; vectors <= sumsInFlight; ++vectors) {
    int64_t spare = target.vectorRegisters - (m == 1 ? 0 : vectors) - 1;
    int64_t most = std::min({spare / vectors, mostRows, form.typicalVolume(form.line())});
    trial.panel = form.takesDots ? vectors : vectors * form.lanes;
    // A lower block may divide the rows better.
    for (trial.rows = most; trial.rows > std::max<int64_t>(most - 3, 0); --trial.rows) {
      if (double cycles = trial.cyclesInRegisters(m); cycles < fewest) {
        fewest = cycles;
        form.rows = trial.rows;
        form.panel = trial.panel;
      }
    }
  }
  return fewest;
}

/// The cycles of moving operands to where the register blocks need them, and the result back.
double cyclesInCopies(const ProductForm &form, const TiledKernel &kernel) {
  double cycles = 0;
  if (kernel.prologueOf(form.a->get()) && !form.windows) {
    // It runs again for each tile of columns.
    double tiles = std::ceil(form.vectorsIn({}, form.n) / typicalVectorsOfColumns);
    cycles += tiles * cyclesToPack(form.aRunsAlongSum) * form.vectorsIn(form.m, form.k);
  } else if (!form.aRunsAlongSum && !form.windows) {
    cycles += cyclesToPack(!form.takesDots) * form.vectorsIn(form.m, form.k);
  }
  if (!form.bIsConstant && !(form.bRunsAlongVectors && form.bIsLittleUsed()))
    cycles += cyclesToPack(form.bRunsAlongVectors) * form.vectorsIn(form.k, form.n);
  // A thin result is transposed element by element.
  if (llvm::is_contained(form.m, loopsOf(*form.c).back()))
    cycles += 2 * cyclesToPack(/*keepsOrientation=*/false) * form.vectorsIn(form.m, form.n);
  return cycles;
}

/// Fills in what follows from the roles, and returns the estimated cycles.
double complete(ProductForm &form, const TiledKernel &kernel, Emitter &builder,
                const CpuTarget &target) {
  form.aRunsAlongSum = runsAlong(kernel, *form.a, form.k, builder);
  form.bRunsAlongVectors = runsAlong(kernel, *form.b, form.takesDots ? form.k : form.n, builder);
  form.bIsConstant =
      form.batch.empty() && form.isStatic(loopsOf(*form.b)) && kernel.isConstant(form.b->get());
  auto estimate = [&](ProductForm &each) {
    double inRegisters = chooseRegisterBlock(each, target);
    return inRegisters + cyclesInCopies(each, kernel);
  };
  double packed = estimate(form);
  if (form.takesDots || form.m.empty() || !form.isStatic(form.k) ||
      kernel.numShared() == form.extents.size() || (!form.aRunsAlongSum && form.k.size() == 1))
    return packed;
  ProductForm direct = form;
  direct.windows = Windows::of(kernel, *form.a, builder);
  if (!direct.windows)
    return packed;
  double skipped = 0;
  if (form.bIsConstant && form.typicalVolume(ArrayRef(form.k).drop_front()) >= shortestSkippedRun)
    skipped = direct.windows->shareInPadding(form.k.front(), form.m.back(), form.extents);
  direct.skipsPadding = skipped > 0;
  double inPlace = estimate(direct) * (1 - skipped);
  if (inPlace < packed)
    form = direct;
  return std::min(inPlace, packed);
}

} // namespace

int64_t ProductForm::typicalVolume(ArrayRef<unsigned> loops) const {
  int64_t volume = 1;
  for (unsigned loop : loops)
    volume *= extents[loop].valueOr(typicalExtent);
  return volume;
}

double ProductForm::vectorsIn(ArrayRef<unsigned> outer, ArrayRef<unsigned> inner) const {
  return static_cast<double>(typicalVolume(outer)) * static_cast<double>(typicalVolume(inner)) /
         static_cast<double>(lanes);
}

double ProductForm::cyclesInRegisters(int64_t height) const {
  // Across the block, and along the sum, in registers.
  int64_t across = typicalVolume(n), steps = typicalVolume(k);
  int64_t &alongVectors = takesDots ? steps : across;
  alongVectors = llvm::divideCeilSigned(alongVectors, lanes);
  int64_t vectors = takesDots ? panel : panel / lanes;
  double fromCache = typicalVolume(m) > rows ? streamedVector : 0;

  auto block = [&](int64_t down, int64_t width) {
    if (down == 0 || width == 0)
      return 0.0;
    // Two multiply-adds or two loads in each cycle.
    auto sums = static_cast<double>(down * width), loads = static_cast<double>(down + width);
    double step =
        std::max({sums / 2, loads / 2, latencyBoundStep, fromCache * static_cast<double>(width)});
    // Among equals, fewer loads leave more slack.
    return (step + loads / 16) * static_cast<double>(steps) + (takesDots ? laneSum * sums : 0);
  };
  auto strip = [&](int64_t down) {
    int64_t panels = across / vectors;
    return static_cast<double>(panels) * block(down, vectors) + block(down, across % vectors);
  };
  auto strips = [&](int64_t length) {
    int64_t whole = length / rows;
    return static_cast<double>(whole) * strip(rows) + strip(length % rows);
  };
  int64_t length = typicalVolume(line()), lines = height / length;
  double cycles = static_cast<double>(lines) * strips(length) + strips(height % length);
  return across % vectors == 0 ? cycles : raggedPanels * cycles;
}

bool ProductForm::isStatic(ArrayRef<unsigned> loops) const {
  return llvm::all_of(loops, [&](unsigned loop) { return extents[loop].isStatic(); });
}

ProductForm chooseProductForm(const TiledKernel &kernel, linalg::ContractOp product,
                              Emitter &builder, const CpuTarget &target) {
  ProductForm best = plainForm(kernel, product);
  best.lanes = productLanes(target, bytesOf(getElementTypeOrSelf(best.c->get())));

  SmallVector<ProductForm, 2> others;
  if (!best.m.empty()) {
    ProductForm &swapped = others.emplace_back(best);
    std::swap(swapped.a, swapped.b);
    std::swap(swapped.m, swapped.n);
  }
  if (best.k.size() == 1 && best.n.size() == 1 && best.isStatic(best.n))
    others.emplace_back(best).takesDots = true;

  double fewest = margin * complete(best, kernel, builder, target);
  for (ProductForm &form : others) {
    if (double cycles = complete(form, kernel, builder, target); cycles < fewest) {
      fewest = cycles;
      best = form;
    }
  }
  return best;
}

} // namespace sdfuse::sd::cpu

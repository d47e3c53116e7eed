#include "lowering/gpu/schedule/LoopPlan.h"

#include "lowering/linalg/Buffers.h"

#include <map>

using namespace mlir;

namespace sdfuse::sd::gpu {
namespace {

/// For each thread in each step. With `blocksInFlight`, 32 bytes of each operand are several times
/// what covers the latency of an H100's memory.
constexpr int64_t usualElements = 8;
/// Bound the code of a step, and of a row that stays in registers.
constexpr int64_t instructionsPerStep = 512, instructionsPerRow = 3072;
/// For the loads of a step.
constexpr int64_t registersPerStep = 64;
constexpr int64_t mostRegisters = 192, spareRegisters = 48;
constexpr int64_t mostElementsInRegisters = 32, largestGroup = 512;
/// Memory moves in sectors of eight float32 values.
constexpr int64_t sectorElements = 8;

int64_t wordsOf(const Place &place) { return ceilDiv(bytesOf(place.elementType()), 4).valueOr(1); }

/// Reductions over different own loops each get a sweep. Everything else joins the last.
void addSweeps(const Stage &stage, LoopMask sharedLoops, std::vector<Sweep> &sweeps) {
  LoopMask own = stage.loops & ~sharedLoops;
  std::map<uint64_t, SmallVector<const Output *>> byReduced;
  for (const Output &output : stage.outputs)
    byReduced[(own & ~output.place.loops).to_ullong()].push_back(&output);
  if (byReduced.size() > 1 && byReduced.contains(0))
    llvm::append_range(byReduced.rbegin()->second, byReduced.extract(0).mapped());
  for (auto &[reduced, outputs] : byReduced) {
    sweeps.push_back({&stage, outputs});
    for (LoopMask loops : {own & ~LoopMask(reduced), LoopMask(reduced)})
      if (loops.any())
        sweeps.back().own.push_back(dimensionOf(stage, loops));
  }
}

/// The vector that suits the operands which are large enough to matter.
int64_t vectorAlong(const Stage &stage, const Dimension &dimension, int64_t most) {
  int64_t vector = 1;
  for (const Place *place : stage.placesInMemory()) {
    if ((place->loops & dimension.mask()).none())
      continue;
    vector = std::max(vector, place->widthAlong(dimension, most));
    if (place->loops == stage.loops)
      most = std::min(most, vectorBytes / bytesOf(place->elementType()));
  }
  return std::min(vector, most);
}

/// Takes up to `wanted` from what is `left`, for `dimension`.
void addThreads(Dimension &dimension, int64_t &left, int64_t wanted = INT64_MAX) {
  int64_t taken = std::min({left, wanted, ceilToPowerOfTwo(dimension.vectorsPerThread())});
  dimension.threads *= taken;
  left /= taken;
}

void addUnrolling(Dimension &dimension, int64_t &left) {
  dimension.unroll = std::clamp<int64_t>(left, 1, dimension.vectorsPerThread());
  left /= dimension.unroll;
}

/// The threads for a contiguous run, if each should take about `elements`.
int64_t threadsFor(int64_t length, int64_t vector, int64_t elements) {
  // Fewer would each use only a part of the sectors that they touch.
  int64_t fewest = std::min<int64_t>(4, floorToPowerOfTwo(length / vector));
  return std::max(fewest, ceilToPowerOfTwo(llvm::divideCeilSigned(length, elements)));
}

class Planner {
public:
  Planner(const Kernel &kernel, ArrayRef<const Stage *> stages)
      : kernel(kernel), sharedLoops(kernel.sharedLoops()) {
    for (const Stage *stage : stages)
      addSweeps(*stage, sharedLoops, plan.sweeps);
    for (const Sweep &sweep : plan.sweeps) {
      llvm::copy_if(sweep.outputs, std::back_inserter(plan.reductions),
                    [](const Output *output) { return output->combiner; });
      if (!main || weightOf(sweep) > weightOf(*main))
        main = &sweep;
    }
    const Stage &stage = *main->stage;
    volume = stage.typicalVolume(stage.loops);
    rowLength = static_cast<int64_t>(std::min(stage.typicalVolume(~sharedLoops), 1e9));
    measureStages(stages);
  }

  LoopPlan planFreely() {
    const Stage &stage = *main->stage;
    std::optional<unsigned> fastest = fastestLoop(stage, stage.loops);
    bool runsAlongRows = fastest ? !sharedLoops[*fastest] : (stage.loops & sharedLoops).none();
    findSharedDimensions(runsAlongRows ? std::nullopt : fastest);
    if (runsAlongRows && !main->own.empty())
      planRows();
    else
      planAcross();
    divideAmongBlocks(plan, kernel);
    // Lone blocks of one size can share a launch. The added threads only repeat the others' work.
    if (product(plan.blocks()) == 1)
      plan.threads = std::max(plan.threads, usualThreads);
    return std::move(plan);
  }

  LoopPlan planWithin(ArrayRef<Dimension> tile, int64_t threads) {
    plan.shared.assign(tile.begin(), tile.end());
    plan.threads = threads;
    Dimension &rows = plan.shared[1];
    if (tile.size() == 3) {
      Dimension &columns = plan.shared[2];
      layOutTile(rows, columns, threads, vectorAlong(*main->stage, columns, elements));
      rows.unroll = std::clamp<int64_t>(2 * elements / columns.registers(), 1,
                                        rows.span.valueOr(1) / rows.threads);
      return std::move(plan);
    }
    int64_t vector = rowVector();
    int64_t group = std::max(std::min(threadsFor(rowLength, vector, elements), warpSize),
                             threads / rows.span.valueOr(1));
    rows.threads = threads / group;
    rows.threadStride = group;
    layOutSweeps(group, 1, vector, 1);
    return std::move(plan);
  }

private:
  static std::pair<double, size_t> weightOf(const Sweep &sweep) {
    return {sweep.stage->typicalVolume(sweep.stage->loops), sweep.stage->placesInMemory().size()};
  }

  void measureStages(ArrayRef<const Stage *> stages) {
    DenseMap<Value, int64_t> rowBuffers;
    for (const Stage *stage : stages) {
      int64_t words = 0;
      auto count = [&](const Place &place, int64_t each) {
        words += each;
        if ((place.loops & ~sharedLoops).any())
          rowBuffers[rootBuffer(place.buffer)] = each;
      };
      for (const Place &place : stage->sources.values())
        count(place, place.loops.any() ? wordsOf(place) : 0);
      for (const Output &output : stage->outputs)
        if (output.combiner || kernel.isTemporary(output.place.buffer))
          count(output.place, wordsOf(output.place));
      while (elements > 1 && (elements * stage->cost() > instructionsPerStep ||
                              elements * words > registersPerStep))
        elements /= 2;
      if ((stage->loops & ~sharedLoops).any())
        rowCost += stage->cost();
    }
    for (int64_t words : rowBuffers.values())
      rowWords += words;
  }

  /// Whether the device is busy even if each thread takes `each` elements.
  bool isPlentiful(int64_t each) const {
    return volume >= static_cast<double>(kernel.target.multiprocessors * usualThreads * each);
  }

  bool isReduced(const Dimension &dimension) const { return plan.numReducing(dimension) > 0; }

  /// Loops that every reduction treats alike run as one, and the fastest dimension comes last. In
  /// a transposition two loops are fast, and the second one's dimension is next to last.
  void findSharedDimensions(std::optional<unsigned> fastest) {
    const Stage &stage = *main->stage;
    std::map<std::vector<bool>, LoopMask> classes;
    for (unsigned loop : llvm::seq(kernel.numShared())) {
      std::vector<bool> isKept;
      for (const Output *output : plan.reductions)
        isKept.push_back(output->place.loops[loop]);
      if (stage.loops[loop])
        classes[isKept].set(loop);
    }
    SmallVector<LoopMask> masks(llvm::make_second_range(classes));
    if (fastest && masks.size() == 1 && main->own.empty() && hasSecondFastLoop(*fastest)) {
      isTransposing = true;
      masks.front().reset(*fastest);
      masks.emplace_back().set(*fastest);
    }
    for (LoopMask &mask : masks)
      if (fastest && mask[*fastest])
        std::swap(mask, masks.back());
    for (LoopMask mask : masks)
      plan.shared.push_back(dimensionOf(stage, mask));
    if (masks.empty())
      plan.shared.emplace_back();
  }

  bool hasSecondFastLoop(unsigned fastest) const {
    const Stage &stage = *main->stage;
    return llvm::any_of(stage.placesInMemory(), [&](const Place *place) {
      return place->loops == stage.loops && place->strides[fastest] != 1 &&
             llvm::is_contained(place->strides, Index(1));
    });
  }

  int64_t rowVector() const {
    int64_t vector = 1;
    for (const Dimension &own : main->own)
      vector = std::max(vector, vectorAlong(*main->stage, own, elements));
    return vector;
  }

  /// How many elements of a row a thread can keep from one stage to the next.
  int64_t capacity(int64_t threads) const {
    int64_t registers =
        std::min(mostRegisters, registersPerMultiprocessor / threads) - spareRegisters;
    return std::min({mostElementsInRegisters, registers / std::max<int64_t>(rowWords, 1),
                     instructionsPerRow / std::max<int64_t>(rowCost, 1)});
  }

  int64_t groupForRows(int64_t vector) const {
    if (llvm::any_of(main->own, [](const Dimension &own) { return !own.extent.isStatic(); })) {
      bool hasManyRows = volume >= static_cast<double>(rowLength * kernel.enoughBlocks());
      return hasManyRows ? warpSize : usualThreads / 2;
    }
    int64_t each = isPlentiful(2 * usualElements) ? 2 * usualElements : usualElements / 2;
    each = std::max(vector, std::min(each, floorToPowerOfTwo(capacity(usualThreads))));
    int64_t group = threadsFor(rowLength, vector, each);
    if (group <= usualThreads)
      return group;
    return rowLength <= usualThreads * capacity(usualThreads) ? usualThreads : largestGroup;
  }

  /// Neighbouring threads are neighbours in a row.
  void planRows() {
    int64_t vector = rowVector(), group = groupForRows(vector);
    int64_t left = std::max<int64_t>(1, usualThreads / 2 / group);
    SmallVector<Dimension *> fastestFirst(llvm::make_pointer_range(llvm::reverse(plan.shared)));
    for (Dimension *dimension : fastestFirst)
      addThreads(*dimension, left);
    fillWarp(group);
    plan.threads = assignThreadBits(fastestFirst, group);
    layOutSweeps(group, 1, vector, 1);
  }

  /// Pads the block to a whole warp.
  void fillWarp(int64_t group) {
    int64_t threads = group;
    for (const Dimension &dimension : plan.shared)
      threads *= dimension.threads;
    plan.shared.back().threads *= std::max<int64_t>(1, warpSize / threads);
  }

  /// `terms` elements of other dimensions are combined for each of this one's.
  void planColumns(Dimension &columns, double terms, int64_t &left) const {
    int64_t width = warpSize * columns.vector;
    // Narrower blocks are more, so that each can finish its columns and no second launch is needed.
    if (!main->own.empty() || terms <= static_cast<double>(usualThreads * stepsPerLaunch))
      while (width > sectorElements && terms > usualElements &&
             volume < terms * static_cast<double>(width * kernel.target.multiprocessors))
        width /= 2;
    columns.vector = std::min(columns.vector, width / sectorElements);
    addThreads(columns, left, width / columns.vector);
  }

  /// Neighbouring threads are neighbours in the last shared dimension.
  void planAcross() {
    const Stage &stage = *main->stage;
    if (plan.reductions.empty() && !isPlentiful(4 * usualElements))
      elements = std::min(elements, usualElements / 2);
    SmallVector<Dimension *> fastestFirst(llvm::make_pointer_range(llvm::reverse(plan.shared)));
    Dimension &fastest = plan.shared.back();
    ArrayRef<Dimension *> others = ArrayRef(fastestFirst).drop_front();
    fastest.vector = vectorAlong(stage, fastest, elements);
    auto terms = static_cast<double>(rowLength);
    for (const Dimension *other : others)
      terms *= isReduced(*other) ? static_cast<double>(other->typical()) : 1;
    bool isKept =
        llvm::any_of(plan.reductions, [&](const Output *each) { return keeps(*each, fastest); });

    int64_t left = usualThreads;
    if (isTransposing) {
      // A thread turns a square in its registers, and a warp touches whole sectors both ways.
      others[0]->vector = vectorAlong(stage, *others[0], 4 * elements / fastest.vector);
      addThreads(fastest, left, sectorElements);
    } else if (terms > 1 && (isKept || !main->own.empty())) {
      planColumns(fastest, terms, left);
    } else {
      addThreads(fastest, left, threadsFor(fastest.typical(), fastest.vector, elements));
    }
    int64_t termsEach = isPlentiful(2 * usualElements) ? 2 * usualElements : usualElements / 2;
    int64_t group = std::min(left, floorToPowerOfTwo(rowLength / termsEach));
    left /= group;
    for (Dimension *other : others)
      if (isReduced(*other))
        addThreads(*other, left, floorToPowerOfTwo(other->typical() / termsEach));
    if (!isTransposing && !isReduced(fastest))
      addThreads(fastest, left);
    for (Dimension *other : others)
      addThreads(*other, left);
    addThreads(fastest, left);
    fillWarp(group);

    int64_t groupStride = assignThreadBits(fastestFirst);
    plan.threads = groupStride * group;
    if (main->own.empty())
      unrollShared(fastestFirst);
    layOutSweeps(group, groupStride, 1, fastest.vector);
  }

  /// Terms of one sum come first, since they need no accumulator of their own.
  void unrollShared(SmallVector<Dimension *> order) const {
    int64_t left = elements;
    for (const Dimension *dimension : order)
      left /= dimension->vector;
    std::iter_swap(order.begin(), llvm::max_element(order, [&](Dimension *a, Dimension *b) {
                     return plan.numReducing(*a) < plan.numReducing(*b);
                   }));
    for (Dimension *dimension : order)
      addUnrolling(*dimension, left);
  }

  /// Sweeps with equal loops get equal layouts, so that values can pass between them in registers.
  void layOutSweeps(int64_t group, int64_t groupStride, int64_t vector, int64_t sharedRegisters) {
    for (Sweep &sweep : plan.sweeps) {
      SmallVector<Dimension *> order(llvm::make_pointer_range(llvm::reverse(sweep.own)));
      std::optional<unsigned> fastest = fastestLoop(*sweep.stage, ~sharedLoops);
      if (order.size() == 2 && fastest && order[1]->mask()[*fastest])
        std::swap(order[0], order[1]);
      int64_t threads = group, resident = capacity(plan.threads) / sharedRegisters;
      int64_t perStep = elements / sharedRegisters;
      for (Dimension *own : order) {
        own->vector = own == order.front() ? std::min(vector, alignmentOf(own->extent)) : 1;
        addThreads(*own, threads);
        int64_t left = resident / own->vector;
        if (!own->extent.isStatic() || own->vectorsPerThread() > left)
          left = perStep / own->vector;
        addUnrolling(*own, left);
        own->giveOneBlockAll();
        resident /= own->registers();
        perStep /= own->registers();
      }
      assignThreadBits(order, groupStride);
    }
  }

  const Kernel &kernel;
  LoopMask sharedLoops;
  LoopPlan plan;
  /// The sweep that does the most.
  const Sweep *main = nullptr;
  /// Typical values, of the main sweep.
  double volume;
  int64_t rowLength;
  /// What a thread takes in a step.
  int64_t elements = usualElements;
  /// For each element of a row, over all stages.
  int64_t rowWords = 0, rowCost = 0;
  bool isTransposing = false;
};

} // namespace

int64_t LoopPlan::numReducing(const Dimension &dimension) const {
  return llvm::count_if(reductions, [&](const Output *each) { return reduces(*each, dimension); });
}

SmallVector<Index> LoopPlan::blocks() const {
  return llvm::map_to_vector(shared, [](const Dimension &dimension) { return dimension.blocks; });
}

LoopPlan planLoops(const Kernel &kernel) {
  auto stages = llvm::map_to_vector(
      kernel.stages(), [&](linalg::LinalgOp stage) { return &kernel.analysisOf(stage); });
  return Planner(kernel, stages).planFreely();
}

void layOutTile(Dimension &rows, Dimension &columns, int64_t threads, int64_t widestVector) {
  int64_t height = rows.span.valueOr(1), width = columns.span.valueOr(1);
  columns.vector =
      std::min({widestVector, alignmentOf(columns.extent), width, height * width / threads});
  columns.threads = std::min(threads, width / columns.vector);
  columns.unroll = width / columns.vector / columns.threads;
  rows.threads = threads / columns.threads;
  assignThreadBits({&columns, &rows});
}

LoopPlan planEpilogue(const Kernel &kernel, ArrayRef<const Stage *> stages,
                      ArrayRef<Dimension> tile, int64_t threads) {
  return Planner(kernel, stages).planWithin(tile, threads);
}

} // namespace sdfuse::sd::gpu

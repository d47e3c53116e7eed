#include "lowering/gpu/schedule/LoopEmitter.h"

#include "lowering/backend/Arithmetic.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

/// docs/numerics.md promises this of a float32 sum.
static constexpr int64_t longestNarrowRun = 64;
/// Two such blocks share a multiprocessor of an H100, so one can load while the other computes.
static constexpr int64_t sharedBytesForRows = int64_t{112} << 10;

static auto dimensionsOf(const LoopPlan &plan, const Sweep &sweep) {
  return llvm::concat<const Dimension>(plan.shared, sweep.own);
}

/// How many of a sweep's own loops are around the place where `output` is complete.
static size_t depthOf(const Sweep &sweep, const Output &output) {
  return llvm::count_if(sweep.own, [&](const Dimension &own) { return keeps(output, own); });
}

LoopEmitter::LoopEmitter(Kernel &kernel, LoopPlan given, int64_t spareSharedBytes)
    : kernel(kernel), b(kernel.builder), plan(std::move(given)),
      handovers(plan, kernel.numShared()) {
  for (const Dimension &dimension : plan.shared)
    if (dimension.isSerial())
      serial = &dimension;
  spareSharedBytes -= ThreadBlock::scratchBytes(plan.threads);
  for (const Sweep &sweep : plan.sweeps) {
    for (const Output *output : sweep.outputs) {
      if (!kernel.isTemporary(output->place.buffer))
        allocatePartials(*output);
      else if (handovers.goesThroughMemory(output->place.buffer))
        allocateTemporary(output->place, spareSharedBytes);
    }
  }
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

void LoopEmitter::allocatePartials(const Output &output) {
  SmallVector<Index> sizes;
  for (const Dimension &dimension : plan.shared)
    if (reduces(output, dimension))
      sizes.push_back(dimension.blocks);
  sizes = {product(sizes)};
  if (sizes.front() == 1)
    return;
  llvm::append_range(sizes, kernel.whole(output.place.buffer).sizes);
  partials[&output] = Strided::allocate(b, sizes, output.place.elementType());
}

void LoopEmitter::allocateTemporary(const Place &place, int64_t &spareSharedBytes) {
  ArrayRef<Index> sizes = kernel.whole(place.buffer).sizes;
  Index bytes = bytesOf(place.elementType());
  for (auto [loop, size] : llvm::zip_equal(place.axisLoops, sizes))
    bytes = bytes * (loop < kernel.numShared() ? 1 : size);
  for (const Dimension &dimension : plan.shared)
    bytes = bytes * dimension.step();
  bytes = roundUp(bytes, vectorBytes);
  if (bytes.valueOr(INT64_MAX) > spareSharedBytes) {
    placed[place.buffer] = Strided::allocate(b, sizes, place.elementType());
    return;
  }
  spareSharedBytes -= bytes.valueOr(0);
  sharedTemporaries.emplace_back(&place, bytes.valueOr(0) / bytesOf(place.elementType()));
}

void LoopEmitter::placePartials(ArrayRef<Index> ordinals) {
  for (auto [output, view] : partials) {
    Index part = 0;
    for (auto [dimension, ordinal] : llvm::zip_equal(plan.shared, ordinals))
      if (reduces(*output, dimension))
        part = part * dimension.blocks + ordinal;
    view.offset = part * view.strides.front();
    view.sizes.erase(view.sizes.begin());
    view.strides.erase(view.strides.begin());
    placed[output->place.buffer] = view;
  }
}

/// Each holds the rows of one step. What neighbouring threads divide is innermost.
void LoopEmitter::placeSharedTemporaries(ArrayRef<Index> starts) {
  const Dimension &last = plan.shared.back();
  bool areRowsInnermost = last.threads > 1 && last.threadStride == 1;
  for (auto [place, count] : sharedTemporaries) {
    Strided view = kernel.whole(place->buffer);
    view.flat = block->allocateShared(place->elementType(), count);
    view.strides.resize(view.sizes.size());
    Index stride = 1;
    auto layOutOwnLoops = [&] {
      for (size_t axis : llvm::reverse(llvm::seq(view.sizes.size())))
        if (place->axisLoops[axis] >= kernel.numShared())
          view.strides[axis] = std::exchange(stride, stride * view.sizes[axis]);
    };
    if (!areRowsInnermost)
      layOutOwnLoops();
    for (auto [dimension, start] : llvm::reverse(llvm::zip_equal(plan.shared, starts))) {
      layOutAlong(view, place->axisLoops, dimension, start, stride);
      stride = stride * dimension.step();
    }
    if (areRowsInnermost)
      layOutOwnLoops();
    placed[place->buffer] = view;
  }
}

Place LoopEmitter::current(const Place &place) const {
  auto found = placed.find(place.buffer);
  return found == placed.end() ? place : place.movedTo(found->second);
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

bool LoopEmitter::isCarried(const Sweep &sweep, const Output &output) const {
  return serial && reduces(output, *serial) && llvm::none_of(sweep.own, [&](const Dimension &own) {
           return keeps(output, own) && own.isSerial();
         });
}

Type LoopEmitter::accumulatorType(const Sweep &sweep, const Output &output) const {
  double terms = 1;
  for (const Dimension &dimension : dimensionsOf(plan, sweep))
    if (reduces(output, dimension))
      terms *= static_cast<double>(dimension.span.valueOr(INT64_MAX)) /
               static_cast<double>(dimension.threads);
  return terms <= longestNarrowRun ? output.value.getType() : output.place.elementType();
}

static Value identityOf(Emitter &b, const Output &output, Type type) {
  return type == output.identity.getType() ? output.identity : emitZero(b, type);
}

static Value widen(Emitter &b, Value value, Type type) {
  return value.getType() == type ? value : arith::ExtFOp::create(b, type, value);
}

void LoopEmitter::open(const Sweep &sweep, const Output &output) {
  size_t count = 1;
  for (const Dimension &dimension : dimensionsOf(plan, sweep))
    count *= keeps(output, dimension) ? dimension.registers() : 1;
  accumulators.push_back({&sweep, &output, totals.size(), count});
  totals.append(count, identityOf(b, output, accumulatorType(sweep, output)));
}

void LoopEmitter::accumulate(const Accumulator &accumulator, Batch &batch) {
  const Output &output = *accumulator.output;
  LoopMask reduced = accumulator.sweep->stage->loops & ~output.place.loops;
  Value identity = identityOf(b, output, output.value.getType());
  for (auto [position, kept] : llvm::enumerate(batch.pointsOf(output.place.loops))) {
    Value run;
    for (Batch::Point point : batch.pointsOf(reduced)) {
      Value term = batch.at(output.value, kept + point);
      term = emitSelect(b, batch.isInside(point, reduced), term, identity);
      run = run ? emitCombination(b, output.combiner, run, term) : term;
    }
    Value &total = totals[accumulator.begin + position];
    total = emitCombination(b, output.combiner, total, widen(b, run, total.getType()));
  }
}

void LoopEmitter::closeFrom(size_t first, const Nest &nest) {
  if (first == accumulators.size())
    return;
  // Reductions among the same threads share their barriers.
  std::map<int64_t, SmallVector<const Accumulator *>> byThreads;
  for (const Accumulator &each : llvm::drop_begin(accumulators, first)) {
    int64_t bits = 0;
    for (const Dimension &dimension : dimensionsOf(plan, *each.sweep))
      bits |= reduces(*each.output, dimension) ? dimension.threadBits() : 0;
    byThreads[bits].push_back(&each);
  }
  for (auto &[bits, group] : byThreads) {
    SmallVector<Value> values;
    SmallVector<Operation *> combiners;
    for (const Accumulator *each : group) {
      for (Value total : ArrayRef(totals).slice(each->begin, each->count))
        values.push_back(widen(b, total, each->output->place.elementType()));
      combiners.append(each->count, each->output->combiner);
    }
    block->allReduce(values, combiners, bits);
    ArrayRef<Value> rest = values;
    for (const Accumulator *each : group) {
      // A carried accumulator has outlived its sweep's coordinates.
      Nest whole = nest;
      for (const Dimension &own :
           llvm::drop_begin(each->sweep->own, nest.size() - plan.shared.size()))
        if (keeps(*each->output, own))
          whole.push_back(block->locate(own, 0));
      Batch batch(b, *each->sweep->stage, whole);
      deliver(*each->sweep, *each->output, batch, rest.take_front(each->count));
      rest = rest.drop_front(each->count);
    }
  }
  totals.truncate(accumulators[first].begin);
  accumulators.truncate(first);
}

//===----------------------------------------------------------------------===//
// Sweeps
//===----------------------------------------------------------------------===//

int64_t LoopEmitter::keptBits(const Sweep &sweep, const Output &output) const {
  int64_t bits = 0;
  for (const Dimension &dimension : dimensionsOf(plan, sweep))
    bits |= keeps(output, dimension) ? dimension.threadBits() : 0;
  return bits;
}

void LoopEmitter::deliver(const Sweep &sweep, const Output &output, Batch &batch,
                          ArrayRef<Value> values) {
  handovers.keepResult(sweep, output.place, values);
  Place place = current(output.place);
  if (!place.flat)
    return;
  Value isOwner = block->isFirstIn(~keptBits(sweep, output));
  if (!serial || !reduces(output, *serial) || isCarried(sweep, output))
    return batch.store(place, values, isOwner);
  // A row of sums that is too long for registers grows in memory.
  batch.store(place, values, emitAnd(b, isOwner, isFirstStep));
  batch.store(
      place, values, emitAnd(b, isOwner, emitNot(b, isFirstStep)),
      [&](Value old, Value part) { return emitCombination(b, output.combiner, old, part); });
}

/// Where a result replaces an input, no other thread may still have to read that element.
bool LoopEmitter::needsBarrierBeforeStores(const Sweep &sweep) const {
  bool readsElsewhere = &sweep != &plan.sweeps.front() ||
                        llvm::any_of(dimensionsOf(plan, sweep), std::mem_fn(&Dimension::isRagged));
  return llvm::any_of(sweep.outputs, [&](const Output *output) {
    return !output->combiner && kernel.overwritesAnInput(output->place.buffer) &&
           (readsElsewhere || keptBits(sweep, *output) != plan.threads - 1);
  });
}

void LoopEmitter::emitBatch(const Sweep &sweep, const Nest &nest) {
  const Stage &stage = *sweep.stage;
  Batch batch(b, stage, nest);
  auto wanted = llvm::map_to_vector(sweep.outputs, [](const Output *each) { return each->value; });
  for (Value source : stage.sourcesOf(wanted)) {
    const Place &place = stage.sources.find(source)->second;
    if (ArrayRef<Value> kept = handovers.find(sweep, place); !kept.empty()) {
      batch.provide(source, kept);
      continue;
    }
    batch.redirect(source, current(place));
    handovers.keepInput(sweep, place, batch.valuesOf(source, stage.dependenceOf(source)));
  }
  if (needsBarrierBeforeStores(sweep))
    block->barrier();
  for (const Accumulator &accumulator : accumulators)
    if (accumulator.sweep == &sweep)
      accumulate(accumulator, batch);
  for (const Output *output : sweep.outputs)
    if (!output->combiner)
      deliver(sweep, *output, batch, batch.valuesOf(output->value, output->place.loops));
}

void LoopEmitter::emitSweep(const Sweep &sweep, Nest nest) {
  size_t depth = nest.size() - plan.shared.size(), first = accumulators.size();
  for (const Output *output : sweep.outputs)
    if (output->combiner && !isCarried(sweep, *output) && depthOf(sweep, *output) == depth)
      open(sweep, *output);
  if (depth == sweep.own.size()) {
    emitBatch(sweep, nest);
  } else {
    block->forEachStep(sweep.own[depth], 0, totals, [&](Index start) {
      Nest deeper = nest;
      deeper.push_back(block->locate(sweep.own[depth], start));
      emitSweep(sweep, deeper);
    });
  }
  closeFrom(first, nest);
}

void LoopEmitter::emitStep(const Nest &shared) {
  for (const Sweep &sweep : plan.sweeps) {
    emitSweep(sweep, shared);
    if (llvm::any_of(sweep.outputs, [&](const Output *output) {
          return handovers.goesThroughMemory(output->place.buffer);
        }))
      block->barrier();
  }
  // The next step reuses the shared memory.
  if (serial && !sharedTemporaries.empty())
    block->barrier();
}

void LoopEmitter::emit(ThreadBlock &threads, ArrayRef<Index> ordinals) {
  block = &threads;
  placePartials(ordinals);
  for (const Sweep &sweep : plan.sweeps)
    for (const Output *output : sweep.outputs)
      if (isCarried(sweep, *output))
        open(sweep, *output);

  SmallVector<Index> starts;
  Nest nest;
  for (auto [dimension, ordinal] : llvm::zip_equal(plan.shared, ordinals)) {
    starts.push_back(ordinal * dimension.span);
    nest.push_back(block->locate(dimension, starts.back()));
  }
  size_t which = serial ? serial - plan.shared.data() : 0;
  block->forEachStep(plan.shared[which], ordinals[which], totals, [&](Index start) {
    Nest step = nest;
    if (serial) {
      isFirstStep = isEqual(b, start, std::exchange(starts[which], start));
      step[which] = block->locate(*serial, start);
    }
    placeSharedTemporaries(starts);
    emitStep(step);
  });
  closeFrom(0, nest);
}

Sequels LoopEmitter::finish() {
  // Results that keep the same shared loops, and have one shape, can share a launch.
  auto areAlike = [&](const Output &first, const Output &second) {
    return kernel.whole(first.place.buffer).sizes == kernel.whole(second.place.buffer).sizes &&
           llvm::all_of(plan.shared, [&](const Dimension &dimension) {
             return keeps(first, dimension) == keeps(second, dimension);
           });
  };
  llvm::MapVector<const Output *, std::vector<Partials>> groups;
  for (auto &[output, values] : partials) {
    const Output *leader = *llvm::find_if(
        partials.keys(), [&](const Output *each) { return areAlike(*each, *output); });
    groups[leader].push_back({output->place.buffer, values});
  }
  return llvm::map_to_vector(
      groups.values(), [&](ArrayRef<Partials> group) { return kernel.combinePartials(group); });
}

Sequels scheduleLoops(Kernel &kernel) {
  LoopEmitter loops(kernel, planLoops(kernel),
                    std::min(kernel.target.sharedBytes(), sharedBytesForRows));
  SmallVector<Index> blocks = loops.getPlan().blocks();
  {
    ThreadBlock block(kernel.builder, product(blocks), loops.getPlan().threads,
                      kernel.launchOptions);
    loops.emit(block, digitsOf(block.block(), blocks));
  }
  return loops.finish();
}

} // namespace sdfuse::sd::gpu

#include "sdfuse/Training.h"

#include "jit/call/Layout.h"
#include "jit/support/Fail.h"
#include "jit/training/ProgressBar.h"
#include "jit/training/TrainingStep.h"

#include "llvm/Support/MathExtras.h"

#include <cstring>
#include <numeric>
#include <random>

namespace sdfuse {
namespace {

double mean(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

/// Cuts arrays into batches of rows.
class RowBatches {
public:
  RowBatches(std::span<const ArrayView> data, const FitOptions &options, int64_t firstEpoch)
      : options(options), epoch(firstEpoch) {
    if (options.batchSize < 1)
      fail("fit: the batch size must be positive, but is {0}", options.batchSize);
    if (data.empty())
      fail("fit: got no arrays");
    for (const ArrayView &array : data) {
      checkedBytes(array);
      if (array.shape.empty() || array.shape[0] != data[0].shape[0])
        fail("fit: the arrays must have the same number of rows, but have shapes {0} and {1}",
             toString(data[0].shape), toString(array.shape));
      arrays.push_back(isDense(array) ? array : denseCopies.emplace_back(array).view());
      arrays.back().shape = array.shape;
    }
    order.resize(data[0].shape[0]);
  }

  int64_t stepsPerEpoch() const { return llvm::divideCeil(order.size(), options.batchSize); }

  std::optional<std::vector<Array>> operator()() {
    if (position == order.size()) {
      position = 0;
      ++epoch;
      return std::nullopt;
    }
    if (position == 0)
      chooseOrder();
    auto rows = llvm::ArrayRef(order).drop_front(position).take_front(options.batchSize);
    position += rows.size();
    std::vector<Array> batch;
    batch.reserve(arrays.size());
    for (const ArrayView &array : arrays)
      batch.push_back(gather(array, rows));
    return batch;
  }

private:
  void chooseOrder() {
    std::iota(order.begin(), order.end(), 0);
    std::seed_seq seeds{options.seed, options.seed >> 32, epoch};
    if (options.shuffle)
      std::ranges::shuffle(order, std::mt19937_64(seeds));
  }

  static Array gather(const ArrayView &array, llvm::ArrayRef<size_t> rows) {
    Shape shape(array.shape.begin(), array.shape.end());
    shape[0] = std::ssize(rows);
    Array batch = Array::uninitialized(array.dtype, shape);
    size_t rowBytes = batch.bytes() / rows.size();
    for (size_t index = 0; rowBytes > 0 && index < rows.size(); ++index)
      std::memcpy(static_cast<char *>(batch.data()) + index * rowBytes,
                  static_cast<const char *>(array.data) + rows[index] * rowBytes, rowBytes);
    return batch;
  }

  const FitOptions &options;
  uint64_t epoch;
  std::vector<Array> denseCopies;
  std::vector<ArrayView> arrays;
  std::vector<size_t> order;
  size_t position = 0;
};

/// `stepsPerEpoch` is 0 if it is not known yet.
History runEpochs(const Trainer &trainer, const BatchSource &batches, const FitOptions &options,
                  int64_t stepsPerEpoch) {
  if (options.epochs < 0)
    fail("fit: the number of epochs is {0}", options.epochs);
  History history;
  bool goesOn = true;
  for (int64_t epoch = 0; goesOn && epoch < options.epochs; ++epoch) {
    std::optional<ProgressBar> bar;
    if (options.showProgress)
      bar.emplace(llvm::formatv("epoch {0}/{1}", epoch + 1, options.epochs), stepsPerEpoch);
    int64_t steps = 0;
    double total = 0;
    for (std::optional<std::vector<Array>> batch; goesOn && (batch = batches());) {
      double loss = mean(trainer.step(*batch).toDoubles());
      history.stepLosses.push_back(loss);
      total += loss;
      ++steps;
      if (bar)
        bar->update(steps, total / static_cast<double>(steps));
      goesOn = !options.afterStep || options.afterStep({epoch, steps, loss});
    }
    if (steps == 0)
      fail("fit: epoch {0} has no batches", epoch + 1);
    history.epochLosses.push_back(total / static_cast<double>(steps));
    if (goesOn || steps == stepsPerEpoch)
      trainer.finishEpoch();
    stepsPerEpoch = steps;
  }
  return history;
}

} // namespace

const std::vector<TensorInfo> &Trainer::inputs() const { return compiled->callable.about().inputs; }

int64_t Trainer::iteration() const { return compiled->state->iteration; }

int64_t Trainer::epoch() const { return compiled->state->epoch; }

void Trainer::finishEpoch() const { ++compiled->state->epoch; }

Array Trainer::step(const ArrayViews &inputs) const {
  ArrayCollector collector;
  step(inputs, collector);
  return std::move(collector.arrays.front());
}

void Trainer::step(std::span<const ArrayView> inputs, Caller &caller) const {
  compiled->run(inputs, caller);
}

History Trainer::fit(const ArrayViews &data, const FitOptions &options) const {
  RowBatches batches(data, options, compiled->firstEpoch);
  return runEpochs(*this, std::ref(batches), options, batches.stepsPerEpoch());
}

History Trainer::fit(const BatchSource &batches, const FitOptions &options) const {
  return runEpochs(*this, batches, options, 0);
}

Explanation Trainer::explain() const { return compiled->callable.explain(std::nullopt); }

Explanation Trainer::explain(const ArrayViews &inputs) const {
  return compiled->callable.explain(inputs);
}

} // namespace sdfuse

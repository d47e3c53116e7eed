#pragma once

#include "sdfuse/Function.h"
#include "sdfuse/Ops.h"
#include "sdfuse/Training.h"

#include <filesystem>
#include <map>

namespace sdfuse {

/// One op of a graph. Values are given by name.
struct OpSummary {
  /// The catalogue's name, or the file's own if the op waits for a call or cannot run.
  std::string op;
  std::vector<std::string> inputs;
  std::vector<std::string> results;
  /// It needs a rank or elements that only a call brings.
  bool isDeferred = false;
  /// What sdfuse lacks to run it, such as "the op 'lstmLayer'". Empty if nothing.
  std::string missing;
};

/// Arrays by the name of their placeholder, which stand in for a call's where a graph needs their
/// rank or their elements.
using Examples = std::map<std::string, ArrayView, std::less<>>;

/// A graph of ops on named values, as SameDiff's. Copies refer to the same graph, and any thread
/// may use it. Where a method takes an `Operand` to mean a value, it is a `Value` or a name.
class SDFUSE_API Graph : public GraphOps {
public:
  Graph();
  explicit Graph(std::shared_ptr<GraphState> state) : GraphOps(std::move(state)) {}

  /// An input of each call. Any extent may be -1.
  Value placeholder(std::string_view name, DType dtype, const Shape &shape) const;
  /// An input of any rank. A function is compiled for each rank that its calls bring.
  Value placeholder(std::string_view name, DType dtype) const;
  /// A trainable array, which starts as a copy of `initial`.
  Value var(std::string_view name, ArrayView initial) const;
  /// A copy of `contents` that never changes.
  Value constant(std::string_view name, ArrayView contents) const;

  /// Functions compiled from now on take a copy of `contents` if a call leaves the input out.
  void setDefault(const Operand &placeholder, ArrayView contents) const;
  /// Turns float constants into variables. Functions compiled before keep the constants.
  void makeTrainable(const Operands &constants) const;

  Value operator[](std::string_view name) const;
  /// These three are in order of creation.
  std::vector<Value> placeholders() const;
  std::vector<Value> variables() const;
  std::vector<Value> constants() const;
  /// In an order in which they can run.
  std::vector<OpSummary> ops() const;

  /// What `compile` returns by default.
  std::vector<Value> outputs() const;
  void setOutputs(const Operands &outputs) const;
  /// The values whose sum `trainer` minimizes by default.
  std::vector<Value> losses() const;
  void setLosses(const Operands &losses) const;
  /// The placeholders that a trainer takes first: the features, and then the labels.
  std::vector<Value> features() const;
  std::vector<Value> labels() const;
  void setDataMapping(const Operands &features, const Operands &labels) const;

  /// A copy of a variable, a constant or a placeholder's default as it is now.
  Array value(const Operand &variable) const;
  /// Replaces a variable's elements. Its dtype and shape stay.
  void assign(const Operand &variable, ArrayView contents) const;

  /// Has a variable live in the caller's dense memory, with the elements that are there. The CPU's
  /// functions see what the caller writes between calls, and its trainers update it in place. The
  /// memory must last until the variable is last used, or is given other memory.
  void share(const Operand &variable, MutableView memory) const;
  /// The same for an array of `training()`'s state, by ND4J's key for it, such as "M". It is
  /// float32 unless the variable is float64, and has as many elements.
  void shareUpdaterState(const Operand &variable, std::string_view key, MutableView memory) const;
  /// Sets the counts that schedules, updaters and dropout read.
  void setProgress(int64_t iteration, int64_t epoch) const;

  /// The gradients of the sum of `of`'s elements, as values that can be differentiated again.
  std::vector<Value> grad(const Operand &of, const Operands &wrt) const;

  /// A function that returns `outputs`, or else the graph's own, and then the gradient of the sum
  /// of the first output's elements with respect to each of `gradients`.
  Function compile(const Operands &outputs = {}, const Operands &gradients = {},
                   const CompileOptions &options = {}) const;

  /// The text of what `compile` holds after `stage`, one of `stageNames()`.
  std::string lower(const Operands &outputs, const Operands &gradients, std::string_view stage,
                    const CompileOptions &options = {}, const Examples &examples = {}) const;

  /// Compiles one training step for the sum of `loss`'s elements, or else of `losses()`.
  ///
  /// With no updater it continues `training()`, and `options` override what they turn on. With one
  /// it starts a new run, except that the first trainer of a loaded graph takes over the file's
  /// state if the updater is of the same kind.
  Trainer trainer(const Operand &loss = {}, const std::optional<Updater> &updater = {},
                  const TrainingOptions &options = {}) const;
  Trainer trainer(const Operand &loss, const Updater &updater,
                  const TrainingOptions &options = {}) const {
    return trainer(loss, std::optional(updater), options);
  }
  /// That of the newest trainer, or else of the file that the graph came from.
  std::optional<TrainingSetup> training() const;

  /// Writes the format that the extension names. The old file stays whole until the new one is.
  void save(const std::filesystem::path &path) const;
};

/// Reads a SameDiff, ONNX or MLIR file, whatever its extension.
SDFUSE_API Graph load(const std::filesystem::path &path);
/// Reads a file's bytes, and keeps no reference to them.
SDFUSE_API Graph loadBytes(std::span<const std::byte> bytes);

/// From "graph" to "asm", or to "ptx", in order.
SDFUSE_API std::vector<std::string> stageNames(std::string_view target = "cpu");

} // namespace sdfuse

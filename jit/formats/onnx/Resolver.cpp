#include "jit/formats/onnx/Onnx.h"

#include "jit/support/Fail.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace sdfuse {
namespace {

/// The attributes may have come from a file that someone edited.
template <typename Attr>
Attr entry(mlir::Attribute dictionary, llvm::StringRef name) {
  auto entries = dyn_cast_if_present<mlir::DictionaryAttr>(dictionary);
  Attr found = entries ? entries.getAs<Attr>(name) : Attr();
  if (!found)
    fail("an ONNX step has no valid '{0}'", name);
  return found;
}

std::vector<Value> resolveBranch(const Graph &graph, const Step &step, mlir::Attribute branch) {
  std::vector<Value> results;
  auto valuesNamed = [&](mlir::Attribute dictionary, llvm::StringRef list) {
    std::vector<Value> values;
    for (int64_t number : entry<mlir::DenseI64ArrayAttr>(dictionary, list).asArrayRef()) {
      if (number >= std::ssize(results) || number < -std::ssize(step.inputs))
        fail("a branch of an If has no value {0}", number);
      values.push_back(number >= 0    ? results[number]
                       : number == -1 ? Value()
                                      : step.inputs[-number - 1]);
    }
    return values;
  };
  for (mlir::Attribute inner : entry<mlir::ArrayAttr>(branch, "steps")) {
    uint64_t count = entry<mlir::IntegerAttr>(inner, "count").getValue().getLimitedValue(maxNodes);
    llvm::append_range(results,
                       addStep(graph, {step.kind, entry<mlir::StringAttr>(inner, "op").str(),
                                       valuesNamed(inner, "inputs"),
                                       entry<mlir::DictionaryAttr>(inner, "attributes"),
                                       std::vector<Step::Result>(count)}));
  }
  return valuesNamed(branch, "outputs");
}

/// Refuses `first` together with all that the steps in `branches` lack, if there is anything.
void refuseWhatIsMissing(mlir::Attribute branches, llvm::StringRef first = "") {
  llvm::SetVector<llvm::StringRef> phrases;
  auto add = [&](llvm::StringRef list) {
    if (!list.empty())
      phrases.insert_range(llvm::split(list, ", "));
  };
  add(first);
  branches.walk([&](mlir::DictionaryAttr attributes) {
    if (auto missing = attributes.getAs<mlir::StringAttr>("missing"))
      add(missing);
  });
  if (!phrases.empty())
    throw Unsupported(llvm::join(phrases, ", "));
}

std::vector<Value> resolveIf(const Graph &graph, const Step &step) {
  if (step.inputs.empty())
    fail("If needs a condition");
  // Until the condition is known, a call may take either branch.
  mlir::Attribute reachable = step.attributes;
  try {
    bool holds = elementsOf(step.inputs.front()).item() != 0;
    reachable = entry<mlir::DictionaryAttr>(step.attributes, holds ? "then_branch" : "else_branch");
    return resolveBranch(graph, step, reachable);
  } catch (const NotKnownYet &) {
    refuseWhatIsMissing(reachable);
    throw;
  } catch (const Unsupported &first) {
    refuseWhatIsMissing(reachable, first.what());
    throw;
  }
}

/// A mapping's refusal that starts with "sdfuse lacks" is our limit, and no fault of the model.
std::vector<Value> addMapped(const Graph &graph, const std::string &op,
                             llvm::ArrayRef<Value> inputs, mlir::DictionaryAttr attributes) {
  try {
    return addNamedOp(graph, "onnx", inputs, attributes);
  } catch (const NotKnownYet &) {
    throw;
  } catch (const Error &error) {
    if (llvm::StringRef lack = error.what(); lack.consume_front("onnx: " + op + ": sdfuse lacks "))
      throw Unsupported(op + " with " + lack.str());
    throw;
  }
}

} // namespace

std::vector<Value> resolveOnnx(const Graph &graph, const Step &step) {
  if (step.attributes.contains("missing"))
    throw Unsupported(entry<mlir::StringAttr>(step.attributes, "missing").str());
  if (step.op == "If")
    return resolveIf(graph, step);

  std::vector<Value> present;
  llvm::SmallVector<int64_t> absent;
  for (auto [position, input] : llvm::enumerate(step.inputs)) {
    if (input)
      present.push_back(input);
    else
      absent.push_back(static_cast<int64_t>(position));
  }
  mlir::Builder b(step.attributes.getContext());
  mlir::NamedAttrList attributes;
  attributes.set("op_type", b.getStringAttr(step.op));
  attributes.set("opset", b.getI64IntegerAttr(static_cast<int64_t>(
                              entry<mlir::IntegerAttr>(step.attributes, "opset")
                                  .getValue()
                                  .getLimitedValue(INT64_MAX))));
  attributes.set("options", entry<mlir::DictionaryAttr>(step.attributes, "options"));
  attributes.set("absent", b.getDenseI64ArrayAttr(absent));
  attributes.set("count", b.getI64IntegerAttr(std::ssize(step.results)));
  return addMapped(graph, step.op, present, attributes.getDictionary(b.getContext()));
}

} // namespace sdfuse

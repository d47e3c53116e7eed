#include "jit/graph/Replay.h"

#include "dialect/Deferred.h"
#include "dialect/Primitives.h"
#include "dialect/Structure.h"
#include "jit/compile/Types.h"
#include "jit/graph/AddOp.h"
#include "jit/graph/Step.h"
#include "jit/support/Fail.h"

#include "mlir/AsmParser/AsmParser.h"
#include "llvm/Support/SaveAndRestore.h"

namespace sdfuse {

NodeId Replay::copyOf(mlir::Value original) const {
  auto found = copies.find(original);
  if (found == copies.end())
    fail("a value is used before the op that computes it");
  return found->second;
}

mlir::DictionaryAttr Replay::inOurContext(mlir::DictionaryAttr attributes) {
  if (attributes.getContext() == graph.context())
    return attributes;
  mlir::Attribute &copy = transferred[attributes];
  if (!copy) {
    std::string text;
    llvm::raw_string_ostream(text) << attributes;
    copy = mlir::parseAttribute(text, graph.context());
  }
  return cast<mlir::DictionaryAttr>(copy);
}

std::vector<NodeId> Replay::add(mlir::Operation *op, llvm::ArrayRef<std::string> names) {
  if (auto constant = dyn_cast<sd::ConstantOp>(op)) {
    Array contents = toArray(cast<mlir::DenseElementsAttr>(constant.getValue()));
    return {contents.size() <= maxStaticElements
                ? graph.addInlineConstant("", std::move(contents))
                : graph.addStored(NodeKind::Constant, "", std::move(contents))};
  }
  std::vector<NodeId> inputs;
  for (mlir::Value operand : op->getOperands())
    inputs.push_back(copyOf(operand));

  Graph target(graph.shared_from_this());
  auto deferred = dyn_cast<sd::DeferredOp>(op);
  if (deferred && deferred.getKind().str() != gradKind) {
    Step step = stepOn(op, graph.handles(inputs));
    step.attributes = inOurContext(step.attributes);
    for (auto [result, name] : llvm::zip(step.results, names))
      result.name = name;
    llvm::SaveAndRestore seed(graph.seedsGiven, static_cast<int64_t>(deferred.getSeed()));
    return graph.find(addStep(target, step));
  }
  llvm::SaveAndRestore anonymous(graph.isResolving, true);
  if (!deferred && !isa<sd::GradOp>(op))
    return graph.find(addNamedOp(target, op->getName().stripDialect(), graph.handles(inputs),
                                 inOurContext(op->getAttrDictionary())));
  if (inputs.empty())
    fail("grad: it has no inputs");
  return addGradients(graph, inputs.front(), llvm::ArrayRef(inputs).drop_front());
}

void Replay::copy(mlir::Operation *op, llvm::ArrayRef<std::string> names) {
  std::vector<NodeId> ids = add(op, names);
  if (ids.size() != op->getNumResults())
    fail("{0}: it has {1} results, not {2}", op->getName().stripDialect(), ids.size(),
         op->getNumResults());
  for (auto [result, id] : llvm::zip(op->getResults(), ids))
    map(result, id);
  for (auto [id, name] : llvm::zip(ids, names))
    if (!name.empty())
      graph.rename(id, name);
}

} // namespace sdfuse

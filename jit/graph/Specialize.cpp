#include "jit/graph/Specialize.h"

#include "jit/graph/Replay.h"
#include "jit/graph/Step.h"
#include "jit/support/Fail.h"

namespace sdfuse {
namespace {

ArrayView contentsOf(const Slice &slice, std::span<const ArrayView> inputs, size_t position) {
  const Node &node = slice.arguments()[position];
  if (position >= inputs.size())
    return node.contents->read();
  if (inputs[position].isAbsent())
    fail("the input '{0}' decides a shape, so an example of it is needed", node.name);
  return inputs[position];
}

Array decidingElements(const Slice &slice, std::span<const ArrayView> inputs, size_t position) {
  ArrayView contents = contentsOf(slice, inputs, position);
  if (int64_t count = elementCount(contents.shape); count > maxStaticElements)
    fail("the elements of '{0}' decide a shape, so it may have {1} of them but has {2}",
         slice.arguments()[position].name, maxStaticElements, count);
  return Array(contents);
}

/// The shape that a specialization gives an input whose elements decide nothing.
Shape shapeFor(const Slice &slice, std::span<const ArrayView> inputs, size_t position,
               const Deciders &deciders) {
  const TensorInfo &declared = slice.parts().inputs[position];
  if (declared.hasRank && (!deciders.extents || !llvm::is_contained(declared.shape, dynamic)))
    return declared.shape;
  ShapeRef given = contentsOf(slice, inputs, position).shape;
  return deciders.extents ? Shape(given.begin(), given.end()) : Shape(given.size(), dynamic);
}

NodeId addArgument(GraphState &scratch, const Slice &slice, std::span<const ArrayView> inputs,
                   size_t position, const Deciders &deciders) {
  const Node &node = slice.arguments()[position];
  if (deciders.elements.contains(position)) {
    if (std::ranges::count(slice.parts().updates, position, &Program::Update::argument) > 0)
      fail("the variable '{0}' decides a shape, so it cannot be trained", node.name);
    return scratch.addInlineConstant(node.name, decidingElements(slice, inputs, position));
  }
  if (node.kind == NodeKind::Placeholder)
    return scratch.addPlaceholder(node.name, slice.parts().inputs[position].dtype,
                                  shapeFor(slice, inputs, position, deciders));
  if (node.contents == scratch.stepCount)
    return scratch.stepCounter();
  return scratch.addStored(node.kind, node.name, node.contents);
}

Specialization replay(const Slice &slice, std::span<const ArrayView> inputs,
                      const Deciders &deciders) {
  auto lock = slice.graph().open();
  std::shared_ptr<GraphState> scratch = slice.graph().createSibling();
  scratch->isResolving = true;
  Replay replay(*scratch);
  mlir::Block &body = slice.body();
  for (mlir::BlockArgument argument : body.getArguments())
    replay.map(argument, addArgument(*scratch, slice, inputs, argument.getArgNumber(), deciders));
  for (mlir::Operation &op : body.without_terminator()) {
    auto name = dyn_cast<mlir::NameLoc>(op.getLoc());
    replay.copy(&op, name ? name.getName().str() : std::string());
  }

  std::vector<NodeId> results, updated;
  for (mlir::Value result : body.back().getOperands())
    results.push_back(replay.copyOf(result));
  for (const Program::Update &update : slice.parts().updates)
    updated.push_back(replay.copyOf(body.getArgument(update.argument)));
  Specialization special{Slice(*scratch, results, updated)};
  // Both have their inputs in one order.
  size_t position = 0;
  for (const TensorInfo &input : special.slice.parts().inputs) {
    while (slice.arguments()[position].name != input.name)
      ++position;
    special.inputs.push_back(position);
  }
  return special;
}

/// Returns whether `deciders` grew.
bool extend(Deciders &deciders, const Slice &slice, const NotKnownYet &waiting) {
  bool grew = false;
  for (auto [position, node] : llvm::enumerate(slice.arguments()))
    if (llvm::is_contained(waiting.elements, node.name))
      grew |= deciders.elements.insert(position).second;
  // Known elements often make the extents known too, and those should stay dynamic if they can.
  return grew || (waiting.extents && !std::exchange(deciders.extents, true));
}

} // namespace

CacheKey keyOf(const Slice &slice, std::span<const ArrayView> inputs, const Deciders &deciders) {
  CacheKey key;
  key.add(deciders.extents);
  for (const ArrayView &input : inputs) {
    if (deciders.extents)
      key.addList(input.shape);
    else
      key.add(input.shape.size());
  }
  for (size_t position : deciders.elements) {
    key.add(position);
    if (slice.arguments()[position].kind == NodeKind::Constant)
      continue;
    Array elements = decidingElements(slice, inputs, position);
    key.addList(ShapeRef(elements.shape()));
    key.addList(std::span(static_cast<const char *>(elements.data()), elements.bytes()));
  }
  return key;
}

Specialization specialize(const Slice &slice, std::span<const ArrayView> inputs,
                          Deciders &deciders) {
  while (true) {
    try {
      return replay(slice, inputs, deciders);
    } catch (const NotKnownYet &waiting) {
      if (!extend(deciders, slice, waiting))
        fail("{0}", waiting.what());
    } catch (const Unsupported &missing) {
      fail("the results need what sdfuse does not support: {0}", missing.what());
    }
  }
}

Slice specialize(const Slice &slice, const Examples &examples) {
  if (!slice.isDeferred())
    return slice;
  slice.refuseWhatIsMissing();
  std::vector<ArrayView> inputs;
  for (auto [info, node] : llvm::zip(slice.parts().inputs, slice.arguments())) {
    auto example = examples.find(info.name);
    if (example != examples.end())
      checkInput(info, example->second);
    inputs.push_back(example != examples.end() ? example->second
                     : node.contents           ? node.contents->read().view()
                                               : ArrayView());
  }
  Deciders deciders;
  std::shared_lock lock(*slice.graph().contentsMutex);
  return specialize(slice, inputs, deciders).slice;
}

} // namespace sdfuse

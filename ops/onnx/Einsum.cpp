// Einstein summation, as contractions from left to right.

#include "ops/onnx/Node.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace mlir;

namespace sdfuse::sd::onnx {
namespace {

/// A letter is its own label. The axes of an ellipsis have -1, -2 and so on, from the right.
using Labels = Axes;

struct Term {
  Tensor tensor;
  Labels labels;
};

Labels distinct(ArrayRef<int64_t> labels) {
  llvm::SmallSetVector<int64_t, 8> set(labels.begin(), labels.end());
  return Labels(set.getArrayRef());
}

Labels parseLabels(Node &n, StringRef text, int64_t ellipsisRank) {
  auto [before, after] = text.split("...");
  n.need(llvm::all_of(before, llvm::isAlpha) && llvm::all_of(after, llvm::isAlpha),
         "the equation has a term that is not letters around at most one ellipsis");
  Labels labels(before.begin(), before.end());
  if (text.contains("..."))
    llvm::append_range(labels, axisRange(-std::max<int64_t>(ellipsisRank, 0), 0));
  llvm::append_range(labels, after);
  return labels;
}

/// Takes the diagonal along repeated labels, and drops the axes that broadcast.
Term withDistinctLabels(const Term &term, const std::map<int64_t, Extent> &extents) {
  Shape whole = term.tensor.shape();
  Labels varying;
  for (auto [label, extent] : llvm::zip_equal(term.labels, whole)) {
    if (extent == 1 && extents.at(label) != 1)
      continue;
    extent = extents.at(label);
    varying.push_back(label);
  }
  varying = distinct(varying);
  Tensor x = assumeShape(term.tensor, whole);
  SmallVector<AffineExpr> position;
  for (auto [label, extent] : llvm::zip_equal(term.labels, whole))
    position.push_back(extent == extents.at(label)
                           ? x.builder().getAffineDimExpr(positionIn(varying, label))
                           : x.builder().getAffineConstantExpr(0));
  Shape shape(llvm::map_range(varying, [&](int64_t label) { return extents.at(label); }));
  return {varying == term.labels ? x : load(x, position, shape), varying};
}

Term sumUnless(const Term &term, function_ref<bool(int64_t)> isKept) {
  Axes summed = llvm::filter_to_vector<4>(term.tensor.axes(),
                                          [&](int64_t axis) { return !isKept(term.labels[axis]); });
  return {sum(term.tensor, summed), llvm::filter_to_vector<4>(term.labels, isKept)};
}

Term multiply(Term lhs, Term rhs, function_ref<bool(int64_t)> isNeeded) {
  auto neededBeside = [&](const Term &other) {
    return
        [&](int64_t label) { return isNeeded(label) || llvm::is_contained(other.labels, label); };
  };
  lhs = sumUnless(lhs, neededBeside(rhs));
  rhs = sumUnless(rhs, neededBeside(lhs));
  Labels loops = lhs.labels;
  llvm::append_range(loops, rhs.labels);
  Labels kept = distinct(llvm::filter_to_vector(loops, isNeeded));
  loops.insert(loops.begin(), kept.begin(), kept.end());
  return {contractInOrder(lhs.tensor, lhs.labels, rhs.tensor, rhs.labels, distinct(loops),
                          std::ssize(kept)),
          kept};
}

Results einsum(Node &n) {
  SmallVector<Input> inputs = n.allInputs();
  auto attribute = n.attribute<StringAttr>("equation");
  n.need(attribute != nullptr, "needs the attribute equation");
  std::string equation = attribute.str();
  llvm::erase(equation, ' ');
  auto [left, right] = StringRef(equation).split("->");
  SmallVector<StringRef> texts(llvm::split(left, ','));
  n.need(texts.size() == inputs.size(), "the equation has " + Twine(texts.size()) + " terms for " +
                                            Twine(inputs.size()) + " inputs");

  SmallVector<Term> terms;
  std::map<int64_t, Extent> extents;
  std::map<int64_t, int64_t> uses;
  for (auto [text, input] : llvm::zip_equal(texts, inputs)) {
    Labels labels = parseLabels(n, text, input.rank() - std::ssize(text) + 3);
    n.need(n.expect().isNumeric(input).sameDType(input, inputs[0]).rank(input, std::ssize(labels)));
    for (auto [label, extent] : llvm::zip_equal(labels, input.shape())) {
      Extent &shared = extents.try_emplace(label, extent).first->second;
      std::optional<Shape> both = broadcastShapes(shared, extent);
      n.need(both.has_value(),
             "one label has the extents " + shared.str() + " and " + extent.str());
      shared = both->front();
      ++uses[label];
    }
    terms.push_back({input, labels});
  }

  Labels wanted;
  if (StringRef(equation).contains("->"))
    wanted = parseLabels(n, right, extents.empty() ? 0 : -extents.begin()->first);
  else
    for (auto [label, count] : uses)
      if (label < 0 || count == 1)
        wanted.push_back(label);
  n.need(distinct(wanted) == wanted &&
             llvm::all_of(wanted, [&](int64_t label) { return extents.contains(label); }),
         "the result repeats a label, or has one that no input has");

  // From here on, `uses` counts those in the terms that are still to come.
  auto isNeeded = [&](int64_t label) {
    return uses[label] > 0 || llvm::is_contained(wanted, label);
  };
  Term product;
  for (const Term &term : terms) {
    for (int64_t label : term.labels)
      --uses[label];
    Term factor = withDistinctLabels(term, extents);
    product = product.tensor ? multiply(product, factor, isNeeded) : factor;
  }
  product = sumUnless(product, isNeeded);
  return {permute(product.tensor, positionsIn(product.labels, wanted))};
}

} // namespace

Mappings einsumMappings() { return {{"Einsum", 12, "Inputs...", "equation", einsum}}; }

} // namespace sdfuse::sd::onnx

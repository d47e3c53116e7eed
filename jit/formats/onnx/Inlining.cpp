#include "jit/formats/onnx/Inlining.h"

#include "jit/formats/Expansion.h"

namespace sdfuse::onnx {
namespace {

/// The limit on functions and branches within each other. It also ends a function that calls
/// itself.
constexpr int mostNesting = 100;

/// Of some nodes, with all that they call. Doubles do not wrap, and are exact within the limits.
struct Size {
  void include(const Size &part) {
    nodes += part.nodes;
    references += part.references;
    bytes += part.bytes;
    nesting = std::max(nesting, part.nesting);
  }

  double nodes = 0;
  /// To the attributes of a call.
  double references = 0;
  double bytes = 0;
  int nesting = 0;
};

/// A large tensor is read once, however many calls use it, and a graph is measured by itself.
double bytesCopiedOf(const proto::AttributeProto &attribute) {
  return attribute.has_t() || attribute.has_g() ? 0 : static_cast<double>(attribute.ByteSizeLong());
}

double largestOf(const auto &attributes) {
  double largest = 0;
  for (const proto::AttributeProto &attribute : attributes)
    largest = std::max(largest, bytesCopiedOf(attribute));
  return largest;
}

class Measure {
public:
  explicit Measure(const Model &model) : model(model) {}

  /// `body` is a graph or a function, within `nesting` others.
  Size ofBody(const auto &body, int nesting) {
    checkNesting(nesting);
    Size size{.bytes = static_cast<double>(body.ByteSizeLong())};
    for (const proto::NodeProto &node : body.node())
      size.include(ofNode(node, nesting));
    checkNesting(nesting + size.nesting);
    ++size.nesting;
    return size;
  }

private:
  static void checkNesting(int nesting) {
    if (nesting > mostNesting)
      fail("its functions and branches nest more than {0} deep", mostNesting);
  }

  /// What a node adds to the bytes of its body, which have all of it once.
  Size ofNode(const proto::NodeProto &node, int nesting) {
    Size size{.nodes = 1};
    for (const proto::AttributeProto &attribute : node.attribute()) {
      size.references += attribute.has_ref_attr_name() ? 1 : 0;
      size.bytes += bytesCopiedOf(attribute) - static_cast<double>(attribute.ByteSizeLong());
      if (attribute.has_g())
        size.include(ofBody(attribute.g(), nesting + 1));
    }
    if (const Function *function = model.functionFor(node)) {
      Size called = ofFunction(*function, nesting + 1);
      called.bytes += called.references * largestOf(node.attribute());
      size.include(called);
    }
    return size;
  }

  Size ofFunction(const Function &function, int nesting) {
    if (auto found = known.find(&function); found != known.end())
      return found->second;
    Size size = ofBody(*function.body, nesting);
    size.bytes += size.references * largestOf(function.defaults);
    return known[&function] = size;
  }

  const Model &model;
  std::map<const Function *, Size> known;
};

} // namespace

void checkInlinedSize(const Model &model, uint64_t fileBytes) {
  const proto::GraphProto &main = model.message().graph();
  Size size = Measure(model).ofBody(main, 0);
  if (size.nodes > maxNodes)
    fail("with its functions inlined, it has more than {0} nodes", maxNodes);
  if (std::cmp_greater(main.initializer_size(), maxNodes))
    fail("it has more than {0} initializers", maxNodes);
  Expansion("its functions", fileBytes, Expansion::largeAllowance)
      .add(static_cast<uint64_t>(std::min(size.bytes, 0x1p63)));
}

} // namespace sdfuse::onnx

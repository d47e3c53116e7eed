// Resolves a slice's deferred steps for the ranks, extents and elements that a call brings.

#pragma once

#include "jit/graph/Slice.h"

#include "sdfuse/Graph.h"

#include <set>

namespace sdfuse {

/// What has turned out to decide a slice's ops, beside the ranks of its inputs.
struct Deciders {
  /// The positions of the arguments whose elements do.
  std::set<size_t> elements;
  /// Every extent of every input does.
  bool extents = false;
};

/// A slice of a graph of its own, which shares the stored arrays.
struct Specialization {
  Slice slice;
  /// The position of each of its inputs among the original's.
  std::vector<size_t> inputs;
};

/// The same for all `inputs` that one specialization serves. The caller holds `contentsMutex`, here
/// and below.
CacheKey keyOf(const Slice &slice, std::span<const ArrayView> inputs, const Deciders &deciders);

/// Adds to `deciders` what they lack. An input that decides nothing may be absent.
Specialization specialize(const Slice &slice, std::span<const ArrayView> inputs,
                          Deciders &deciders);

/// `slice` itself unless it is deferred. A placeholder's default serves where there is no example.
Slice specialize(const Slice &slice, const Examples &examples);

} // namespace sdfuse

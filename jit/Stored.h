#pragma once

#include "sdfuse/Array.h"

namespace sdfuse {

/// The elements of a variable, a state or a constant, wherever they were last written. Readers
/// share the graph's `contentsMutex`, and a writer holds it alone.
class Stored {
public:
  explicit Stored(Array contents) : host(std::move(contents)) {}

  DType dtype() const { return host.dtype(); }
  const Shape &shape() const { return host.shape(); }

  /// The current elements in the host's memory, where they never move.
  const Array &read() const { return host; }
  /// As `read`, for one change to them.
  Array &write() { return host; }

private:
  Array host;
};

} // namespace sdfuse

#pragma once

#include <stdexcept>

#define SDFUSE_API __attribute__((visibility("default")))

namespace sdfuse {

/// Anything wrong with a graph or an input. The graph stays as it was before the failed call.
class SDFUSE_API Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace sdfuse

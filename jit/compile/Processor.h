#pragma once

#include <string>
#include <vector>

namespace sdfuse {

/// What machine code is made for, in LLVM's terms. Each is made once, so its address identifies it.
struct Processor {
  /// The one that this process runs on.
  static const Processor &host();
  /// One that has an instruction set such as "x86-64-v3" and no more. Refuses any other name.
  static const Processor &withOnly(std::string_view instructionSet);

  std::string_view architecture() const;
  bool has(const std::string &feature) const;
  /// Those that generated code may use. The rest concern the operating system.
  std::vector<std::string> usedFeatures() const;

  std::string triple;
  std::string model;
  /// Each name follows a plus or a minus.
  std::vector<std::string> features;
};

} // namespace sdfuse

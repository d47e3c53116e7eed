// PTX after decoding: each instruction is a function on a warp.

#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sdfuse::emulator {

class Warp;

/// A bit for each lane.
using Mask = uint32_t;
/// A position in the register file, which holds the immediates and the special registers too. Each
/// lane of it has 64 bits, of which a reader ignores those above its own type.
using Register = uint32_t;
using Action = std::function<void(Warp &, Mask)>;

/// The first registers of every kernel.
inline constexpr std::array specialRegisters = {
    "%tid.x",   "%tid.y",   "%tid.z",    "%ntid.x",   "%ntid.y",   "%ntid.z", "%ctaid.x",
    "%ctaid.y", "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid"};

enum class Flow : uint8_t {
  Next,
  Branch,
  Exit,
  /// Waits for the lanes of `members`.
  Collective,
  /// Waits for the block.
  Barrier,
};

struct Instruction {
  Action action;
  Flow flow = Flow::Next;
  std::optional<Register> guard;
  bool isGuardNegated = false;
  /// Absent for the whole warp.
  std::optional<Register> members;
  size_t target = 0;
  /// For messages.
  int line = 0;
  std::string opcode;
};

/// Where the shared memory of a block starts. No valid address is near zero.
inline constexpr uint64_t staticSharedBase = 1 << 20, dynamicSharedBase = 2 << 20;

struct KernelCode {
  struct Parameter {
    size_t offset, bytes;
  };

  std::string name;
  std::vector<Instruction> instructions;
  Register registers = specialRegisters.size();
  std::map<uint64_t, Register> immediates;
  std::vector<Parameter> parameters;
  size_t parameterBytes = 0, staticSharedBytes = 0, localBytes = 0;
  /// From `.maxntid` and `.reqntid`.
  uint64_t maxThreads = 1024;
  std::optional<uint64_t> requiredThreads;
};

struct ModuleCode {
  /// Ten times the PTX version, and the architecture's number.
  int version = 0, sm = 0;
  std::vector<KernelCode> kernels;
};

/// Puts an initialized variable in global memory, and returns its address.
using PlaceVariable = std::function<uint64_t(const std::vector<std::byte> &)>;

/// Faults on anything that it does not know.
ModuleCode parsePtx(std::string_view text, const PlaceVariable &place);

} // namespace sdfuse::emulator

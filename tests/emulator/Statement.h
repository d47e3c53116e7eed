// One parsed instruction, and the decoders that turn it into an action.

#pragma once

#include "Block.h"
#include "Formats.h"

namespace sdfuse::emulator {

struct Type {
  int bits;
  bool isSigned = false;
  /// Null for an integer or a predicate.
  const Format *format = nullptr;
  /// Two 16-bit floats in one register.
  bool isPair = false;

  /// The type's part of a register, extended to 64 bits.
  uint64_t operator()(uint64_t contents) const {
    int unused = 64 - bits;
    contents <<= unused;
    return isSigned ? static_cast<int64_t>(contents) >> unused : contents >> unused;
  }
  bool isLess(uint64_t lhs, uint64_t rhs) const {
    uint64_t flip = isSigned ? uint64_t{1} << 63 : 0;
    return ((*this)(lhs) ^ flip) < ((*this)(rhs) ^ flip);
  }
};

struct Operand {
  /// Several for `{a, b}` and for `a|b`.
  std::vector<Register> registers;
  /// Of `[a + offset]`.
  int64_t offset = 0;
  bool isNegated = false;
};

class Statement {
public:
  /// `sm` is the module's target.
  Statement(std::string_view text, int sm);

  // Each of these removes the suffix that it finds. One that is left over is an error.
  bool take(std::string_view suffix);
  /// Empty if there is none.
  std::string_view takeAny(std::initializer_list<std::string_view> choices);
  /// The first one that is left.
  Type takeType();
  bool hasSuffixes() const { return !suffixes.empty(); }
  /// Whether its last suffix is a float type.
  bool isOnFloats() const;

  const Operand &operand(size_t index, size_t registers) const;
  Register operator[](size_t index) const { return operand(index, 1).registers[0]; }

  void require(bool condition, const std::string &otherwise) const;
  void requireSm(int oldest) const;

  std::string_view text, opcode;
  std::vector<Operand> operands;

private:
  std::vector<std::string_view> suffixes;
  int sm;
};

/// Sets the first operand to `function` of the `Arity` that follow it.
template <size_t Arity>
Action lanewise(const Statement &statement, auto function) {
  statement.require(statement.operands.size() == Arity + 1, "the wrong number of operands");
  return [&]<size_t... Index>(std::index_sequence<Index...>) -> Action {
    return [function, result = statement[0],
            sources = std::array{statement[Index + 1]...}](Warp &warp, Mask lanes) {
      uint64_t *output = warp[result].data();
      std::array inputs{warp[sources[Index]].data()...};
      forEachLane(lanes, [&](int lane) { output[lane] = function(inputs[Index][lane]...); });
    };
  }(std::make_index_sequence<Arity>());
}

// Each returns nothing for an opcode that is not one of its own.
Action decodeMove(Statement &statement);
Action decodeInteger(Statement &statement);
Action decodeConversion(Statement &statement);
Action decodeFloat(Statement &statement);
Action decodeAccess(Statement &statement);
/// `ldmatrix`, for `decodeCollective`.
Action decodeMatrixLoad(Statement &statement);

/// `wgmma`, for `decodeCollective`.
Action decodeWarpgroup(Statement &statement);
/// With every check that a load makes.
const std::byte *readShared(Warp &warp, int lane, uint64_t address, size_t bytes);

/// Barriers, shuffles, votes and matrix instructions. Returns whether it is one of them.
bool decodeCollective(Statement &statement, Instruction &instruction);

/// Fills in all of `instruction` but its guard and its target.
void decode(Statement &statement, Instruction &instruction);

} // namespace sdfuse::emulator

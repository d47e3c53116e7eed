// Moves, and instructions on integers, bits and predicates.

#include "Statement.h"

#include <algorithm>

namespace sdfuse::emulator {
namespace {

using Bits = uint64_t;

constexpr Type u32{32};

Bits lowBits(Bits count) { return count >= 64 ? ~Bits{0} : (Bits{1} << count) - 1; }

/// `mov` to or from `{a, b}`, whose first part is the lowest.
Action decodePacking(const Statement &statement, Type type) {
  bool packs = statement.operands[0].registers.size() == 1;
  const std::vector<Register> &parts = statement.operands[packs ? 1 : 0].registers;
  Type part{type.bits / static_cast<int>(parts.size())};
  return [parts, part, packs, whole = statement[packs ? 0 : 1]](Warp &warp, Mask lanes) {
    forEachLane(lanes, [&](int lane) {
      Bits value = packs ? 0 : warp[whole][lane];
      for (size_t index = 0; index < parts.size(); ++index) {
        if (packs)
          value |= part(warp[parts[index]][lane]) << index * part.bits;
        else
          warp[parts[index]][lane] = value >> index * part.bits;
      }
      warp[whole][lane] = value;
    });
  };
}

Action decodeProduct(Statement &statement, Type type) {
  std::string_view part = statement.takeAny({"lo", "hi", "wide"});
  statement.require(!part.empty(), "it names no part of the product");
  auto multiply = [type, isHigh = part == "hi"](Bits a, Bits b) -> Bits {
    if (!isHigh)
      return type(a) * type(b);
    auto widen = [&](Bits value) -> unsigned __int128 {
      return type.isSigned ? __int128{static_cast<int64_t>(type(value))} : type(value);
    };
    return widen(a) * widen(b) >> type.bits;
  };
  if (statement.opcode == "mul")
    return lanewise<2>(statement, multiply);
  return lanewise<3>(statement, [multiply](Bits a, Bits b, Bits c) { return multiply(a, b) + c; });
}

Action decodeQuotient(const Statement &statement, Type type) {
  return lanewise<2>(statement, [type, isRemainder = statement.opcode == "rem"](Bits a, Bits b) {
    a = type(a);
    b = type(b);
    // The ISA leaves a division by zero unspecified.
    if (b == 0)
      return Bits{0xbadbadbadbadbad};
    Bits quotient = !type.isSigned ? a / b
                    : b == ~Bits{0}
                        ? -a
                        : static_cast<Bits>(static_cast<int64_t>(a) / static_cast<int64_t>(b));
    return isRemainder ? a - quotient * b : quotient;
  });
}

Action decodeComparison(Statement &statement, Type type) {
  std::string_view test = statement.takeAny({"eq", "ne", "lt", "le", "gt", "ge"});
  statement.require(!test.empty(), "an unknown comparison");
  bool ifLess = test[0] == 'l' || test == "ne", ifGreater = test[0] == 'g' || test == "ne";
  bool ifEqual = test == "eq" || test == "le" || test == "ge";
  return lanewise<2>(statement, [=](Bits a, Bits b) {
    return type(a) == type(b) ? ifEqual : type.isLess(a, b) ? ifLess : ifGreater;
  });
}

Action decodeArithmetic(Statement &statement, Type type) {
  std::string_view opcode = statement.opcode;
  if (opcode == "add")
    return lanewise<2>(statement, std::plus<Bits>());
  if (opcode == "sub")
    return lanewise<2>(statement, std::minus<Bits>());
  if (opcode == "neg")
    return lanewise<1>(statement, std::negate<Bits>());
  if (opcode == "abs")
    return lanewise<1>(statement, [type](Bits a) { return type.isLess(a, 0) ? -a : a; });
  if (opcode == "min" || opcode == "max") {
    bool isMin = opcode == "min", isClamped = statement.take("relu");
    return lanewise<2>(statement, [=](Bits a, Bits b) {
      Bits chosen = type.isLess(a, b) == isMin ? a : b;
      return isClamped && type.isLess(chosen, 0) ? 0 : chosen;
    });
  }
  if (opcode == "mul" || opcode == "mad")
    return decodeProduct(statement, type);
  if (opcode == "div" || opcode == "rem")
    return decodeQuotient(statement, type);
  return opcode == "setp" ? decodeComparison(statement, type) : nullptr;
}

Action decodeShift(Statement &statement, Type type) {
  std::string_view opcode = statement.opcode;
  if (opcode == "shl")
    return lanewise<2>(statement, [](Bits a, Bits by) { return u32(by) < 64 ? a << u32(by) : 0; });
  if (opcode == "shr")
    return lanewise<2>(statement, [type](Bits a, Bits by) {
      Bits fill = type.isLess(a, 0) ? ~Bits{0} : 0;
      return u32(by) < 64 ? ((type(a) ^ fill) >> u32(by)) ^ fill : fill;
    });
  if (opcode != "shf")
    return nullptr;
  bool isLeft = statement.takeAny({"l", "r"}) == "l";
  bool wraps = statement.takeAny({"wrap", "clamp"}) == "wrap";
  return lanewise<3>(statement, [=](Bits low, Bits high, Bits by) {
    by = wraps ? by % 32 : std::min<Bits>(u32(by), 32);
    return (high << 32 | u32(low)) >> (isLeft ? 32 - by : by);
  });
}

Bits permuteBytes(Bits low, Bits high, Bits selectors) {
  Bits bytes = high << 32 | u32(low), result = 0;
  for (int index = 0; index < 4; ++index, selectors >>= 4) {
    Bits byte = bytes >> (selectors & 7) * 8 & 0xff;
    result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << index * 8;
  }
  return result;
}

Action decodeField(Statement &statement, Type type) {
  std::string_view opcode = statement.opcode;
  if (opcode == "bfe")
    return lanewise<3>(statement, [type](Bits a, Bits start, Bits length) -> Bits {
      length &= 0xff;
      if (length == 0)
        return 0;
      Bits fill = type.isLess(a, 0) ? ~Bits{0} : 0;
      Bits shifted = (start & 0xff) < 64 ? ((type(a) ^ fill) >> (start & 0xff)) ^ fill : fill;
      return Type{std::min<int>(length, 64), type.isSigned}(shifted);
    });
  if (opcode == "bfi")
    return lanewise<4>(statement, [](Bits field, Bits base, Bits start, Bits length) {
      start &= 0xff;
      Bits mask = start < 64 ? lowBits(length & 0xff) << start : 0;
      return (base & ~mask) | (field << start % 64 & mask);
    });
  return opcode == "prmt" ? lanewise<3>(statement, permuteBytes) : nullptr;
}

Action decodeBitwise(Statement &statement, Type type) {
  std::string_view opcode = statement.opcode;
  if (opcode == "and")
    return lanewise<2>(statement, std::bit_and<Bits>());
  if (opcode == "or")
    return lanewise<2>(statement, std::bit_or<Bits>());
  if (opcode == "xor")
    return lanewise<2>(statement, std::bit_xor<Bits>());
  if (opcode == "not")
    return lanewise<1>(statement, std::bit_not<Bits>());
  if (opcode == "popc")
    return lanewise<1>(statement, [type](Bits a) { return std::popcount(type(a)); });
  if (opcode == "clz")
    return lanewise<1>(statement, [type](Bits a) { return type.bits - std::bit_width(type(a)); });
  if (opcode != "brev")
    return nullptr;
  return lanewise<1>(statement, [type](Bits a) {
    Bits reversed = 0;
    for (int bit = 0; bit < type.bits; ++bit)
      reversed = reversed << 1 | (a >> bit & 1);
    return reversed;
  });
}

} // namespace

Action decodeMove(Statement &statement) {
  if (statement.opcode == "selp") {
    statement.takeType();
    return lanewise<3>(statement, [](Bits a, Bits b, Bits test) { return test & 1 ? a : b; });
  }
  if (statement.opcode != "mov" || statement.operands.size() != 2)
    return nullptr;
  Type type = statement.takeType();
  if (statement.operands[0].registers.size() != statement.operands[1].registers.size())
    return decodePacking(statement, type);
  return lanewise<1>(statement, std::identity());
}

Action decodeInteger(Statement &statement) {
  Type type = statement.takeType();
  for (auto decoder : {decodeArithmetic, decodeShift, decodeField, decodeBitwise})
    if (Action action = decoder(statement, type))
      return action;
  return nullptr;
}

} // namespace sdfuse::emulator

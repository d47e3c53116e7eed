// Instructions that several threads execute together.

#include "Statement.h"

namespace sdfuse::emulator {
namespace {

Action decodeShuffle(Statement &statement) {
  std::string_view mode = statement.takeAny({"up", "down", "bfly", "idx"});
  statement.require(!mode.empty() && statement.take("b32"), "an unknown mode");
  return [mode = mode[0], results = statement.operands[0].registers, a = statement[1],
          b = statement[2], c = statement[3]](Warp &warp, Mask lanes) {
    Warp::Lanes values = warp[a];
    forEachLane(lanes, [&](int lane) {
      int distance = warp[b][lane] & 31, segment = warp[c][lane] >> 8 & 31;
      int first = lane & segment, limit = first | (warp[c][lane] & 31 & ~segment);
      int source = mode == 'u'   ? lane - distance
                   : mode == 'd' ? lane + distance
                   : mode == 'b' ? lane ^ distance
                                 : first | (distance & ~segment);
      bool isInRange = mode == 'u' ? source >= limit : source <= limit;
      source = isInRange ? source : lane;
      // What an inactive lane gives is undefined, so it is a NaN.
      warp[results[0]][lane] = lanes >> source & 1 ? values[source] : ~uint64_t{0};
      if (results.size() > 1)
        warp[results[1]][lane] = isInRange;
    });
  };
}

Action decodeVote(Statement &statement) {
  std::string_view mode = statement.takeAny({"all", "any", "uni", "ballot"});
  statement.require(!mode.empty(), "an unknown mode");
  statement.takeType();
  return [mode, result = statement[0], test = statement[1], members = statement[2],
          isNegated = statement.operands[1].isNegated](Warp &warp, Mask lanes) {
    Mask set = 0;
    forEachLane(lanes, [&](int lane) {
      set |= static_cast<Mask>((warp[test][lane] & 1) != isNegated) << lane;
    });
    forEachLane(lanes, [&](int lane) {
      Mask voters = warp[members][lane] & lanes, votes = set & voters;
      warp[result][lane] = mode == "ballot" ? votes
                           : mode == "any"  ? votes != 0
                                            : votes == voters || (mode == "uni" && votes == 0);
    });
  };
}

/// The ISA's figures for the shapes m16n8k4, m16n8k8 and m16n8k16 all follow one rule: a register
/// of the four lanes of a group holds part of one row of A, or of one column of B.
Action decodeMatrixProduct(Statement &statement) {
  int depth = statement.take("m16n8k16")  ? 16
              : statement.take("m16n8k8") ? 8
              : statement.take("m16n8k4") ? 4
                                          : 0;
  Type typeD = statement.takeType(), type = statement.takeType();
  Type typeB = statement.takeType(), typeC = statement.takeType();
  statement.require(depth > 0 && statement.take("row") && statement.take("col") &&
                        typeD.format == &f32 && typeC.format == &f32 && type.format &&
                        type.format->fractionBits <= 10 && typeB.format == type.format,
                    "an unknown shape or type");
  statement.requireSm(depth == 8 ? 75 : 80);
  int perRegister = 32 / type.bits, slices = depth / (4 * perRegister);
  return [=, d = statement.operand(0, 4).registers,
          a = statement.operand(1, size_t{2} * slices).registers,
          b = statement.operand(2, slices).registers,
          c = statement.operand(3, 4).registers](Warp &warp, Mask) {
    double rows[16][16], columns[8][16];
    for (int lane = 0; lane < warpSize; ++lane) {
      for (int slice = 0; slice < slices; ++slice) {
        for (int part = 0; part < perRegister; ++part) {
          auto element = [&](Register from) {
            return type.format->decode(warp[from][lane] >>
                                       (type.format == &tf32 ? tf32Shift : 16 * part));
          };
          int k = (4 * slice + lane % 4) * perRegister + part;
          rows[lane / 4][k] = element(a[size_t{2} * slice]);
          rows[lane / 4 + 8][k] = element(a[size_t{2} * slice + 1]);
          columns[lane / 4][k] = element(b[slice]);
        }
      }
    }
    for (int lane = 0; lane < warpSize; ++lane) {
      std::array<double, 4> sums;
      for (int index = 0; index < 4; ++index) {
        sums[index] = f32.decode(warp[c[index]][lane]);
        for (int k = 0; k < depth; ++k)
          sums[index] += rows[lane / 4 + index / 2 * 8][k] * columns[lane % 4 * 2 + index % 2][k];
      }
      for (int index = 0; index < 4; ++index)
        warp[d[index]][lane] = std::bit_cast<uint32_t>(static_cast<float>(sums[index]));
    }
  };
}

} // namespace

bool decodeCollective(Statement &statement, Instruction &instruction) {
  std::string_view opcode = statement.opcode;
  bool isBarrier = opcode == "bar" || opcode == "barrier";
  bool isMatrix = opcode == "mma" || opcode == "wgmma" || opcode == "ldmatrix";
  if (!isBarrier && !isMatrix && opcode != "shfl" && opcode != "vote")
    return false;
  statement.require(statement.take("sync"), "only the .sync form is known");
  statement.require(opcode == "wgmma" || !statement.operands.empty(), "it has no operands");
  instruction.flow = Flow::Collective;
  if (isMatrix) {
    statement.require(statement.take("aligned"), "it must be .aligned");
    instruction.action = opcode == "mma"     ? decodeMatrixProduct(statement)
                         : opcode == "wgmma" ? decodeWarpgroup(statement)
                                             : decodeMatrixLoad(statement);
  } else if (isBarrier && !statement.take("warp")) {
    statement.take("cta");
    statement.take("aligned");
    statement.require(statement.operands.size() == 1, "a barrier for part of a block");
    instruction.flow = Flow::Barrier;
  } else {
    instruction.members = statement[statement.operands.size() - 1];
    // Only the barrier orders memory accesses.
    instruction.action = isBarrier          ? [](Warp &warp, Mask) { warp.orderMemory(); }
                         : opcode == "shfl" ? decodeShuffle(statement)
                                            : decodeVote(statement);
  }
  return true;
}

} // namespace sdfuse::emulator

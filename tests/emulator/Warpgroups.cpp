// The asynchronous matrix products of an sm_90, for 16-bit operands in shared memory. A warp's
// part of one needs nothing from the other three, so each warp runs on its own.

#include "Statement.h"

#include <cstring>

namespace sdfuse::emulator {
namespace {

constexpr int depth = 16, rowsPerWarp = 16, vector = 8;

using Line = std::array<double, depth>;

/// Reads `count` rows of A, or columns of B, by the ISA's "Matrix Descriptor Format" and
/// "Canonical Layouts".
std::vector<Line> readLines(Warp &warp, uint64_t descriptor, const Format &format,
                            bool isTransposed, int first, int count) {
  auto field = [&](int shift) { return (descriptor >> shift & 0x3fff) * 16; };
  uint64_t start = field(0), leadingOffset = field(16), strideOffset = field(32);
  if (descriptor >> 46 != 1 << 16)
    fault(Result::LaunchFailed, "the emulator knows only 128-byte swizzling, with no base offset");

  std::vector<Line> lines(count);
  for (int line = 0; line < count; line += isTransposed ? vector : 1) {
    for (int k = 0; k < depth; k += isTransposed ? 1 : vector) {
      uint64_t outer = first + line, inner = k;
      uint64_t offset = isTransposed ? outer / 64 * leadingOffset + outer % 64 * 2 +
                                           inner / 8 * strideOffset + inner % 8 * 128
                                     : outer / 8 * strideOffset + outer % 8 * 128 + inner * 2;
      uint64_t address = start + offset;
      address ^= (address >> 7 & 7) << 4;
      Warp::TileRead read{dynamicSharedBase + address, {}, warp.productGroups};
      std::memcpy(read.data.data(), readShared(warp, 0, read.address, 16), 16);
      warp.tileReads.push_back(read);
      for (int element = 0; element < vector; ++element)
        (isTransposed ? lines[line + element][k] : lines[line][k + element]) =
            format.decode(read.data[element]);
    }
  }
  return lines;
}

/// The sums change at once, since ptxas holds up any use of them that comes too soon.
Action decodeProduct(Statement &statement) {
  statement.require(statement.operands.size() == 8, "an unknown form");
  std::vector<Register> sums = statement.operands[0].registers;
  int columns = 2 * static_cast<int>(sums.size());
  Type typeD = statement.takeType(), type = statement.takeType(), typeB = statement.takeType();
  statement.require(statement.take("m64n" + std::to_string(columns) + "k16") &&
                        typeD.format == &f32 && type.bits == 16 && type.format &&
                        typeB.format == type.format,
                    "an unknown shape or type");
  return [=, a = statement[1], b = statement[2], keeps = statement[3], scaleA = statement[4],
          scaleB = statement[5], turnsA = statement[6], turnsB = statement[7]](Warp &warp, Mask) {
    int place = warp.accessor(0, /*isShared=*/true).thread / warpSize % 4;
    std::vector<Line> left = readLines(warp, warp[a][0], *type.format, warp[turnsA][0],
                                       place * rowsPerWarp, rowsPerWarp);
    std::vector<Line> right =
        readLines(warp, warp[b][0], *type.format, warp[turnsB][0], 0, columns);
    double sign = static_cast<int32_t>(warp[scaleA][0] * warp[scaleB][0]);
    for (int lane = 0; lane < warpSize; ++lane) {
      for (size_t index = 0; index < sums.size(); ++index) {
        const Line &row = left[lane / 4 + index / 2 % 2 * 8];
        const Line &column = right[index / 4 * 8 + static_cast<size_t>(lane % 4 * 2) + index % 2];
        double sum = warp[keeps][lane] & 1 ? f32.decode(warp[sums[index]][lane]) : 0;
        for (int k = 0; k < depth; ++k)
          sum += sign * row[k] * column[k];
        warp[sums[index]][lane] = std::bit_cast<uint32_t>(static_cast<float>(sum));
      }
    }
  };
}

} // namespace

Action decodeWarpgroup(Statement &statement) {
  statement.requireSm(90);
  if (statement.take("fence"))
    return [](Warp &, Mask) {};
  if (statement.take("commit_group"))
    return [](Warp &warp, Mask) { ++warp.productGroups; };
  if (statement.take("mma_async"))
    return decodeProduct(statement);
  statement.require(statement.take("wait_group"), "an unknown instruction");
  // The operands are read again at the last moment, which shows any write that came too soon.
  return [pending = statement[0]](Warp &warp, Mask) {
    for (auto &reads = warp.tileReads;
         !reads.empty() && reads[0].group + warp[pending][0] < warp.productGroups;
         reads.pop_front())
      if (std::memcmp(readShared(warp, 0, reads[0].address, 16), reads[0].data.data(), 16) != 0)
        fault(Result::LaunchFailed, "race: an operand changed while wgmma was reading it");
  };
}

} // namespace sdfuse::emulator

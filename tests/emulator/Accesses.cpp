// Loads, stores, atomics and asynchronous copies.

#include "Statement.h"

#include <cstring>

namespace sdfuse::emulator {
namespace {

enum class Space : uint8_t { Generic, Global, Shared, Local, Parameter };

/// A generic address of shared or local memory has the number of its space in this byte.
constexpr int windowShift = 56;

uint64_t windowOf(Space space) {
  return space == Space::Global ? 0 : static_cast<uint64_t>(space) << windowShift;
}

Space takeSpace(Statement &statement) {
  std::string_view name =
      statement.takeAny({"shared", "shared::cta", "global", "const", "local", "param"});
  return name.empty()                 ? Space::Generic
         : name.starts_with("shared") ? Space::Shared
         : name == "local"            ? Space::Local
         : name == "param"            ? Space::Parameter
                                      : Space::Global;
}

/// Cache hints change nothing that a program can see.
void takeHints(Statement &statement) {
  statement.takeAny({"ca", "cg", "cs", "lu", "wb", "wt"});
  statement.takeAny({"L1::evict_first", "L1::evict_last", "L1::no_allocate"});
  statement.takeAny({"L2::64B", "L2::128B", "L2::256B"});
}

/// Whether the access is one that may race.
bool takeOrdering(Statement &statement) {
  statement.takeAny({"cta", "gpu", "sys"});
  return !statement.takeAny({"volatile", "relaxed", "acquire", "release", "acq_rel"}).empty();
}

/// The bytes that one lane accesses.
class Place {
public:
  Place(Warp &warp, int lane, Space given, uint64_t address, size_t bytes)
      : warp(warp), lane(lane), space(given), offset(address), bytes(bytes) {
    warp.currentLane = lane;
    if (address % bytes != 0)
      fault(Result::MisalignedAddress, "misaligned: " + std::to_string(bytes) + " bytes at " +
                                           std::to_string(address % bytes) + " past a multiple");
    if (space == Space::Generic) {
      auto window = static_cast<Space>(address >> windowShift);
      space = window == Space::Shared || window == Space::Local ? window : Space::Global;
      offset -= windowOf(space);
    }
    if (space == Space::Global) {
      region = &warp.block.findRegion(offset);
      offset = offsetOf(offset);
    } else if (space == Space::Shared) {
      // A shared address may be in a 32-bit register.
      offset = static_cast<uint32_t>(offset);
      bool isStatic = offset - staticSharedBase < (dynamicSharedBase - staticSharedBase) / 2;
      region = isStatic ? &warp.block.staticShared : &warp.block.dynamicShared;
      offset -= isStatic ? staticSharedBase : dynamicSharedBase;
    }
  }

  /// With no check but that of the bounds.
  std::byte *contents() const {
    if (region)
      return region->at(offset, bytes);
    if (space == Space::Parameter)
      fault(Result::IllegalAddress, "a write to a parameter");
    return within(warp.threads[lane].local);
  }

  const std::byte *read() const {
    if (!region)
      return space == Space::Parameter ? within(warp.block.launch.parameters) : contents();
    const std::byte *data = region->read(offset, bytes, accessor());
    if (space == Space::Shared && region->writtenSince(warp.block.start, offset, bytes) < bytes)
      fault(Result::LaunchFailed, "uninitialized: no write to offset " + std::to_string(offset) +
                                      " of shared memory has landed");
    return data;
  }

  /// Through the cache that writes do not update.
  const std::byte *readUncoherently() const {
    const std::byte *data = read();
    if (region && region->writtenSince(warp.block.launchStart, offset, bytes) > 0)
      fault(Result::LaunchFailed, "stale: a read-only load of what this kernel has written");
    return data;
  }

  void write(const void *source) const {
    if (region)
      region->write(offset, source, bytes, accessor());
    else
      std::memcpy(contents(), source, bytes);
  }

  /// Starts a write that lands at some later time.
  void beginWrite(const void *source) const {
    write(source);
    region->forgetWrites(offset, bytes);
  }

private:
  Accessor accessor() const { return warp.accessor(lane, space == Space::Shared); }

  auto within(auto &memory) const -> decltype(memory.data()) {
    if (offset > memory.size() || bytes > memory.size() - offset)
      fault(Result::IllegalAddress, "out of bounds: offset " + std::to_string(offset) +
                                        " of local memory or of the parameters");
    return memory.data() + offset;
  }

  Warp &warp;
  int lane;
  Space space;
  Region *region = nullptr;
  uint64_t offset;
  size_t bytes;
};

/// An operand of the form `[base + offset]`.
struct Pointer {
  Pointer(const Statement &statement, size_t index, Space space)
      : base(statement[index]), offset(statement.operands[index].offset), space(space) {}

  uint64_t address(Warp &warp, int lane) const { return warp[base][lane] + offset; }
  Place operator()(Warp &warp, int lane, size_t bytes) const {
    return {warp, lane, space, address(warp, lane), bytes};
  }

  Register base;
  int64_t offset;
  Space space;
};

uint64_t loadElement(const std::byte *data, Type type) {
  uint64_t value = 0;
  std::memcpy(&value, data, type.bits / 8);
  return type(value);
}

Action decodeLoadOrStore(Statement &statement) {
  bool isLoad = statement.opcode == "ld", mayRace = takeOrdering(statement);
  bool isUncoherent = isLoad && statement.take("nc");
  takeHints(statement);
  size_t count = statement.take("v4") ? 4 : statement.take("v2") ? 2 : 1;
  Type type = statement.takeType();
  size_t size = type.bits / 8;
  statement.require(size > 0 && count * size <= 16, "an access of no such size");
  Pointer pointer(statement, isLoad ? 1 : 0, takeSpace(statement));
  std::vector<Register> values = statement.operand(isLoad ? 0 : 1, count).registers;
  if (isLoad)
    return [=](Warp &warp, Mask lanes) {
      forEachLane(lanes, [&](int lane) {
        Place place = pointer(warp, lane, count * size);
        const std::byte *data = mayRace        ? place.contents()
                                : isUncoherent ? place.readUncoherently()
                                               : place.read();
        for (size_t index = 0; index < count; ++index)
          warp[values[index]][lane] = loadElement(data + index * size, type);
      });
    };
  return [=](Warp &warp, Mask lanes) {
    forEachLane(lanes, [&](int lane) {
      std::array<std::byte, 16> data;
      for (size_t index = 0; index < count; ++index)
        std::memcpy(&data[index * size], &warp[values[index]][lane], size);
      Place place = pointer(warp, lane, count * size);
      if (mayRace)
        std::memcpy(place.contents(), data.data(), count * size);
      else
        place.write(data.data());
    });
  };
}

uint64_t combine(std::string_view operation, Type type, uint64_t old, uint64_t b, uint64_t c) {
  if (operation == "min" || operation == "max")
    return type.isLess(old, b) == (operation == "min") ? old : b;
  if (operation == "inc")
    return type.isLess(old, b) ? old + 1 : 0;
  if (operation == "cas")
    return old == type(b) ? c : old;
  return operation == "add"   ? old + b
         : operation == "and" ? old & b
         : operation == "or"  ? old | b
         : operation == "xor" ? old ^ b
                              : b;
}

Action decodeAtomic(Statement &statement) {
  takeOrdering(statement);
  std::string_view operation =
      statement.takeAny({"add", "min", "max", "inc", "and", "or", "xor", "exch", "cas"});
  Type type = statement.takeType();
  statement.require(!operation.empty() && !type.format, "only integer atomics are repeatable");
  bool hasResult = statement.opcode == "atom";
  size_t first = hasResult ? 1 : 0;
  Pointer pointer(statement, first, takeSpace(statement));
  return [=, result = statement[0], b = statement[first + 1],
          c = statement[first + (operation == "cas" ? 2 : 1)]](Warp &warp, Mask lanes) {
    warp.block.hasSeenAtomic |= hasResult && pointer.space != Space::Shared;
    forEachLane(lanes, [&](int lane) {
      std::byte *data = pointer(warp, lane, type.bits / 8).contents();
      uint64_t old = loadElement(data, type);
      uint64_t next = combine(operation, type, old, warp[b][lane], warp[c][lane]);
      std::memcpy(data, &next, type.bits / 8);
      if (hasResult)
        warp[result][lane] = old;
    });
  };
}

/// Copies land as late as they may: when their thread waits for them.
Action decodeCopyGroup(const Statement &statement, std::string_view kind) {
  bool commits = kind != "wait_group", waits = kind != "commit_group";
  std::optional<Register> left = commits ? std::nullopt : std::optional(statement[0]);
  return [=](Warp &warp, Mask lanes) {
    forEachLane(lanes, [&](int lane) {
      auto &[local, copies, groups] = warp.threads[lane];
      groups += commits;
      uint64_t pending = left ? warp[*left][lane] : 0;
      for (; waits && !copies.empty() && copies[0].group + pending < groups; copies.pop_front())
        Place(warp, lane, Space::Shared, copies[0].address, copies[0].bytes)
            .write(copies[0].data.data());
    });
  };
}

Action decodeCopy(Statement &statement) {
  statement.requireSm(80);
  std::string_view kind = statement.takeAny({"commit_group", "wait_group", "wait_all"});
  if (!kind.empty())
    return decodeCopyGroup(statement, kind);
  bool skipsL1 = statement.take("cg");
  takeHints(statement);
  Pointer target(statement, 0, takeSpace(statement)), source(statement, 1, takeSpace(statement));
  statement.require(target.space == Space::Shared && source.space == Space::Global,
                    "it must copy from global to shared memory");
  return [=, size = statement[2],
          sourceSize = statement[statement.operands.size() - 1]](Warp &warp, Mask lanes) {
    forEachLane(lanes, [&](int lane) {
      Warp::Thread &thread = warp.threads[lane];
      Warp::Copy copy{target.address(warp, lane), warp[size][lane], {}, thread.groupsCommitted};
      size_t given = static_cast<uint32_t>(warp[sourceSize][lane]);
      if (given > copy.bytes ||
          (copy.bytes != 16 && (skipsL1 || (copy.bytes != 4 && copy.bytes != 8))))
        fault(Result::LaunchFailed, "a copy of no such size");
      uint64_t from = source.address(warp, lane);
      if (given > 0 && from % copy.bytes != 0)
        fault(Result::MisalignedAddress, "misaligned: the source of a copy");
      // The part that is read may be of any size, so it goes in aligned pieces.
      for (size_t done = 0, piece = 0; done < given; done += piece) {
        piece = std::bit_floor(given - done);
        std::memcpy(&copy.data[done], Place(warp, lane, Space::Global, from + done, piece).read(),
                    piece);
      }
      target(warp, lane, copy.bytes).beginWrite(copy.data.data());
      thread.copies.push_back(copy);
    });
  };
}

} // namespace

Action decodeAccess(Statement &statement) {
  std::string_view opcode = statement.opcode;
  if (opcode == "ld" || opcode == "st")
    return decodeLoadOrStore(statement);
  if (opcode == "atom" || opcode == "red")
    return decodeAtomic(statement);
  if (opcode == "cp" && statement.take("async"))
    return decodeCopy(statement);
  if (opcode == "membar" || opcode == "fence") {
    if (statement.take("proxy") && statement.take("async"))
      takeSpace(statement);
    takeOrdering(statement);
    statement.takeAny({"gl", "sc"});
    return [](Warp &, Mask) {};
  }
  if (opcode != "cvta")
    return nullptr;
  statement.takeType();
  uint64_t window = windowOf(takeSpace(statement));
  return lanewise<1>(statement, [added = statement.take("to") ? -window : window](
                                    uint64_t address) { return address + added; });
}

const std::byte *readShared(Warp &warp, int lane, uint64_t address, size_t bytes) {
  return Place(warp, lane, Space::Shared, address, bytes).read();
}

Action decodeMatrixLoad(Statement &statement) {
  statement.requireSm(75);
  statement.require(statement.take("m8n8") && statement.take("b16"), "an unknown shape");
  std::string_view count = statement.takeAny({"x1", "x2", "x4"});
  std::vector<Register> results =
      statement.operand(0, count.empty() ? 0 : count[1] - '0').registers;
  bool isTransposed = statement.take("trans");
  return [=, pointer = Pointer(statement, 1, takeSpace(statement))](Warp &warp, Mask) {
    // Lane 8 * m + r gives the address of row r of matrix m.
    std::array<std::array<uint16_t, 8>, warpSize> rows;
    for (size_t row = 0; row < 8 * results.size(); ++row)
      std::memcpy(rows[row].data(), pointer(warp, row, 16).read(), 16);
    for (size_t matrix = 0; matrix < results.size(); ++matrix) {
      for (int lane = 0; lane < warpSize; ++lane) {
        auto element = [&](int column) -> uint64_t {
          return isTransposed ? rows[8 * matrix + column][lane / 4]
                              : rows[8 * matrix + lane / 4][column];
        };
        warp[results[matrix]][lane] = element(lane % 4 * 2) | element(lane % 4 * 2 + 1) << 16;
      }
    }
  };
}

} // namespace sdfuse::emulator

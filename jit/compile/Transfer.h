// Compiled code and its signature as bytes. Only the build that wrote them ever reads them, so the
// format needs no version.

#pragma once

#include "jit/compile/Signature.h"

#include "sdfuse/Error.h"

#include <string_view>

namespace sdfuse {

/// Passes each field to `archive`, which writes or reads it.
template <typename T>
void transfer(auto &archive, T &value) {
  auto fields = [&](auto &...each) { (transfer(archive, each), ...); };
  if constexpr (std::is_scalar_v<T>) {
    archive.scalar(value);
  } else if constexpr (std::is_same_v<T, Formula>) {
    fields(value.kind, value.value, value.operands);
  } else if constexpr (std::is_same_v<T, Assumption>) {
    fields(value.formula, value.isEquality);
  } else if constexpr (std::is_same_v<T, ResultSignature>) {
    fields(value.dtype, value.shape, value.dynamicExtents, value.mayOverwrite);
  } else if constexpr (std::is_same_v<T, Signature>) {
    // Binding them all makes a new field an error here.
    auto &[argumentShapes, argumentTypes, results, assumptions, sizes, checks, persistentBytes,
           hasPrepare] = value;
    fields(argumentShapes, argumentTypes, results, assumptions, sizes, checks, persistentBytes,
           hasPrepare);
  } else if constexpr (std::is_same_v<T, ObjectCode>) {
    fields(value.signature, value.files, value.ptx, value.kernelNames);
  } else if constexpr (requires { value.transferWith(archive); }) {
    value.transferWith(archive);
  } else {
    archive.list(value);
  }
}

class ByteWriter {
public:
  void scalar(auto value) { text.append(reinterpret_cast<const char *>(&value), sizeof value); }

  void list(std::string &letters) {
    scalar(letters.size());
    text += letters;
  }
  void list(auto &entries) {
    scalar(entries.size());
    for (auto &entry : entries)
      transfer(*this, entry);
  }

  std::string text;
};

/// Throws an `Error` for bytes that no writer gives. It believes no length that they claim.
class ByteReader {
public:
  explicit ByteReader(std::string_view bytes) : rest(bytes) {}

  void scalar(auto &value) {
    take(sizeof value).copy(reinterpret_cast<char *>(&value), sizeof value);
  }
  void scalar(bool &flag) {
    char byte = take(1).front();
    need(byte == 0 || byte == 1);
    flag = byte == 1;
  }

  void list(std::string &letters) { letters = take(takeLength()); }
  void list(auto &entries) {
    // A formula holds formulas.
    constexpr int maxDepth = 2048;
    need(++depth <= maxDepth);
    for (size_t left = takeLength(); left > 0; --left)
      transfer(*this, entries.emplace_back());
    --depth;
  }

  bool isAtEnd() const { return rest.empty(); }

private:
  static void need(bool condition) {
    if (!condition)
      throw Error("the compiled code is damaged");
  }

  std::string_view take(size_t count) {
    need(count <= rest.size());
    std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }

  size_t takeLength() {
    size_t length = 0;
    scalar(length);
    return length;
  }

  std::string_view rest;
  int depth = 0;
};

std::string toBytes(auto &value) {
  ByteWriter writer;
  transfer(writer, value);
  return std::move(writer.text);
}

/// Nothing unless `bytes` are one whole `T`.
template <typename T>
std::optional<T> fromBytes(std::string_view bytes) {
  T value;
  ByteReader reader(bytes);
  try {
    transfer(reader, value);
  } catch (const Error &) {
    return std::nullopt;
  }
  return reader.isAtEnd() ? std::optional(std::move(value)) : std::nullopt;
}

} // namespace sdfuse

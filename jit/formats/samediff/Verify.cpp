// Many offsets may lead to one list or string, which is then read as many times. FlatBuffers'
// generated verifier does not count that, so this walks the schema with the same checks and does.

#include "jit/formats/samediff/Verify.h"

#include "jit/formats/Expansion.h"

#include <flatbuffers/minireflect.h>

namespace sdfuse::samediff {
namespace {

using flatbuffers::TypeTable;
using flatbuffers::uoffset_t;

struct FieldType {
  FieldType(const TypeTable &table, size_t field)
      : base(static_cast<flatbuffers::ElementaryType>(table.type_codes[field].base_type)),
        isList(table.type_codes[field].is_repeating),
        table(base == flatbuffers::ET_SEQUENCE
                  ? table.type_refs[table.type_codes[field].sequence_ref]()
                  : nullptr) {}

  bool isOffset() const { return table || base == flatbuffers::ET_STRING; }
  size_t elementSize() const { return flatbuffers::InlineSize(base, table); }

  flatbuffers::ElementaryType base;
  bool isList;
  /// The schema has no structs or unions, and no table that holds itself.
  const TypeTable *table;
};

/// Positions count from the start of the file.
class Walk {
public:
  explicit Walk(llvm::StringRef bytes)
      : start(bytes.bytes_begin()), verifier(start, bytes.size(), /*_max_depth=*/8,
                                             /*_max_tables=*/bytes.size() / sizeof(uoffset_t)),
        expansion("the parts that it shares", bytes.size()) {}

  void run() { visitTable(follow(0), *flat::GraphTypeTable()); }

private:
  static void need(bool condition) {
    if (!condition)
      fail("the SameDiff file is truncated or damaged");
  }

  size_t follow(size_t position) const {
    uoffset_t offset = verifier.VerifyOffset(position);
    need(offset != 0);
    return position + offset;
  }

  void visitTable(size_t position, const TypeTable &type) {
    const auto *table = reinterpret_cast<const flatbuffers::Table *>(start + position);
    need(table->VerifyTableStart(verifier));
    for (size_t field = 0; field < type.num_elems; ++field) {
      size_t offset = table->GetOptionalFieldOffset(flatbuffers::FieldIndexToOffset(field));
      if (offset == 0)
        continue;
      if (FieldType fieldType(type, field); fieldType.isList)
        visitList(follow(position + offset), fieldType);
      else
        visitElement(position + offset, fieldType);
    }
    verifier.EndTable();
  }

  void visitList(size_t position, const FieldType &type) {
    size_t size = type.elementSize(), first = position + sizeof(uoffset_t), end = 0;
    need(verifier.VerifyVectorOrString(start + position, size, &end));
    need(first == end || verifier.VerifyAlignment(first, size));
    expansion.add(end - position);
    for (size_t element = first; type.isOffset() && element < end; element += size)
      visitElement(element, type);
  }

  void visitElement(size_t position, const FieldType &type) {
    if (type.table)
      return visitTable(follow(position), *type.table);
    if (!type.isOffset())
      return need(verifier.VerifyAlignment(position, type.elementSize()) &&
                  verifier.Verify(position, type.elementSize()));
    const auto *text = reinterpret_cast<const flatbuffers::String *>(start + follow(position));
    need(verifier.VerifyString(text));
    expansion.add(text->size());
  }

  const uint8_t *start;
  flatbuffers::Verifier verifier;
  Expansion expansion;
};

} // namespace

const flat::Graph &verifiedGraph(llvm::StringRef bytes) {
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE)
    fail("it has {0} bytes, but a SameDiff file is smaller than 2 GiB", bytes.size());
  Walk(bytes).run();
  return *flat::GetGraph(bytes.data());
}

} // namespace sdfuse::samediff

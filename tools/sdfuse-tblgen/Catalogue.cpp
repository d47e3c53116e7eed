// Writes the table behind ops/Catalogue.h.

#include "Records.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/TableGen/TableGenBackend.h"

using namespace llvm;

namespace sdfuse::tblgen {

static StringRef orNullopt(StringRef number) {
  return number.empty() || number == "{}" ? "std::nullopt" : number;
}

static void emitLists(const Op &op, size_t index, raw_ostream &os) {
  os << formatv("static constexpr std::array<StringRef, {0}> aliases{1} = {{{{", op.aliases.size(),
                index);
  for (StringRef alias : op.aliases)
    os << formatv("\"{0}\", ", alias);
  os << formatv("}};\nstatic constexpr std::array<OperandInfo, {0}> operands{1} = {{{{",
                op.operands.size(), index);
  for (const Operand &operand : op.operands)
    os << formatv("{{\"{0}\", Role::{1}, Arity::{2}, {3}}, ", operand.name, operand.role,
                  operand.arity, orNullopt(operand.fallback));
  os << formatv("}};\nstatic constexpr std::array<ArgumentInfo, {0}> arguments{1} = {{{{",
                op.arguments.size(), index);
  for (const Argument &argument : op.arguments)
    os << formatv("{{\"{0}\", ArgumentKind::{1}, '{2}', {3}}, ", argument.name, argument.kind,
                  argument.list, orNullopt(argument.fallback));
  os << "}};\n";
}

static void emitCatalogue(const RecordKeeper &records, raw_ostream &os) {
  std::vector<Op> ops = readOps(records);
  for (auto [index, op] : enumerate(ops))
    emitLists(op, index, os);
  os << "static constexpr OpInfo allOps[] = {\n";
  for (auto [index, op] : enumerate(ops))
    os << formatv(R"({{"{1}", aliases{0}, "{2}", "{3}", operands{0}, arguments{0}, {4}, )"
                  R"("{5}", "{6}", "{7}"},)",
                  index, op.name, op.tensorflow, op.onnx,
                  op.numResults ? std::to_string(*op.numResults) : "std::nullopt",
                  op.ignoresSurplus, op.forwardOp, op.backwardOp)
       << "\n";
  os << "};\n";
}

static const TableGen::Emitter::Opt catalogue("gen-catalogue", emitCatalogue,
                                              "The table of named ops");

} // namespace sdfuse::tblgen

#include "Records.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Support/Path.h"
#include "llvm/TableGen/Error.h"
#include "llvm/TableGen/Record.h"

using namespace llvm;

namespace sdfuse::tblgen {

static const Record *entryOf(const DagInit *dag, unsigned index) {
  return cast<DefInit>(dag->getArg(index))->getDef();
}

static Operand readOperand(StringRef name, const Record *type) {
  Operand operand{name, "Data", "One", ""};
  if (type->isSubClassOf("Optional") || type->isSubClassOf("Variadic")) {
    operand.arity = type->isSubClassOf("Optional") ? "Optional" : "Variadic";
    type = type->getValueAsDef("baseType");
  }
  if (type->isSubClassOf("SD_Operand")) {
    operand.role = type->getValueAsString("role");
    operand.fallback = type->getValueAsString("fallback");
  }
  return operand;
}

static Op readOp(const Record *record) {
  auto text = [&](StringRef field) { return record->getValueAsString(field); };
  unsigned file = SrcMgr.FindBufferContainingLoc(record->getLoc().front());
  Op op{.name = text("opName"),
        .family = sys::path::stem(SrcMgr.getMemoryBuffer(file)->getBufferIdentifier()),
        .summary = text("summary"),
        .description = text("description"),
        .method = text("method"),
        .parameters = record->getValueAsListOfStrings("parameters"),
        .aliases = record->getValueAsListOfStrings("aliases"),
        .tensorflow = text("tensorflow"),
        .onnx = text("onnx"),
        .ignoresSurplus = text("ignoresSurplus"),
        .forwardOp = text("forwardOp")};

  const DagInit *arguments = record->getValueAsDag("arguments");
  for (unsigned index : seq(arguments->getNumArgs())) {
    StringRef name = arguments->getArgNameStr(index);
    const Record *entry = entryOf(arguments, index);
    if (entry->isSubClassOf("SD_Argument"))
      op.arguments.push_back(
          {name, entry->getValueAsString("kind"), entry->getValueAsString("argumentList"),
           entry->getValueAsString("fallback"), entry->getValueAsString("typedFallback")});
    else if (entry->isSubClassOf("TypeConstraint"))
      op.operands.push_back(readOperand(name, entry));
    else
      PrintFatalError(record, name + " must be an operand or an SD_Argument");
  }

  const DagInit *results = record->getValueAsDag("results");
  op.numResults = results->getNumArgs();
  for (unsigned index : seq(results->getNumArgs())) {
    op.resultNames.push_back(results->getArgNameStr(index));
    if (readOperand("", entryOf(results, index)).arity != "One")
      op.numResults.reset();
  }
  return op;
}

/// A Bp op has one result for each operand of its forward op that has a gradient.
static void link(Op &forward, Op &backward) {
  forward.backwardOp = backward.name;
  if (all_of(forward.operands, [](const Operand &operand) { return operand.arity == "One"; }))
    backward.numResults = count_if(forward.operands, [](const Operand &operand) {
      return operand.role != "Indices" && operand.role != "Static";
    });
}

std::vector<Op> readOps(const RecordKeeper &records) {
  std::vector<const Record *> definitions = records.getAllDerivedDefinitions("SD_NamedOp");
  sort(definitions, LessRecordByID());
  std::vector<Op> ops;
  for (const Record *record : definitions) {
    ops.push_back(readOp(record));
    for (Op &earlier : ops)
      if (earlier.name == ops.back().forwardOp)
        link(earlier, ops.back());
  }
  return ops;
}

} // namespace sdfuse::tblgen

// Writes the table behind jit/formats/samediff/Forms.h.

#include "llvm/Support/FormatVariadic.h"
#include "llvm/TableGen/Record.h"
#include "llvm/TableGen/TableGenBackend.h"

using namespace llvm;

namespace sdfuse::tblgen {

static void emitField(const Record *field, raw_ostream &os) {
  os << formatv(R"({{FieldType::{0}, "{1}", "{2}", {{)", field->getValueAsString("type"),
                field->getValueAsString("name"), field->getValueAsString("source"));
  for (StringRef choice : field->getValueAsListOfStrings("choices"))
    os << formatv("\"{0}\", ", choice);
  os << "}}, ";
}

static void emitForms(const RecordKeeper &records, raw_ostream &os) {
  std::vector<const Record *> forms = records.getAllDerivedDefinitions("SD_Form");
  sort(forms, LessRecordByID());
  for (const Record *form : forms) {
    auto text = [&](StringRef field) { return form->getValueAsString(field); };
    os << formatv(R"({{"{0}", "{1}", flat::OpType::{2}, {3}, {{)", text("op"), text("name"),
                  text("type"), form->getValueAsInt("number"));
    for (const Record *field : form->getValueAsListOfDefs("fields"))
      emitField(field, os);
    os << "}, Takes::" << text("takes") << ",\n";
    os << " [](const Call &call) -> bool { return " << text("isWritten") << "; },\n";
    os << " [](const Call &call, Arguments &lists) { " << text("adjust") << " },\n";
    os << " [](const Call &call) -> double { return " << text("factor") << "; }},\n";
  }
}

static const TableGen::Emitter::Opt forms("gen-samediff-forms", emitForms,
                                          "The forms in which SameDiff files store the ops");

} // namespace sdfuse::tblgen

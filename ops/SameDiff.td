// How a SameDiff file stores an op. Each family's file ends with the forms of its ops, from which
// both the reader and the writer work.
//
// An op needs no form. It is then read from a custom node of its name, and written as its
// decomposition. So is a call for which none of its forms is written.

#ifndef SDFUSE_OPS_SAMEDIFF_TD
#define SDFUSE_OPS_SAMEDIFF_TD

include "ops/NamedOp.td"

// A field of the op's Java object, from which ND4J builds the gradient. It is saved as a property.
// `source` is an argument or a constant operand.
// `type` is "Bool", "Int", "Long", "Double" or "Ints".
class SD_Field<string type_, string name_, string source_ = name_> {
  string type = type_;
  string name = name_;
  string source = source_;
  list<string> choices = [];
}

// A string, chosen by the value of an argument.
class SD_Choice<string name, string source, list<string> choices_>
    : SD_Field<"Choice", name, source> {
  let choices = choices_;
}

// A long that repeats an iArg, as `adjust` leaves it.
class SD_IArg<string name, int position> : SD_Field<"IArg", name, !cast<string>(position)>;

// Whether an operand is left out.
class SD_IsAbsent<string name, string operand> : SD_Field<"IsAbsent", name, operand>;

// `type` is an `OpType` of jit/formats/samediff/Schema.fbs, and `number` the op's within that type.
class SD_Form<SD_NamedOp op_, string type_, int number_, list<SD_Field> fields_ = []> {
  string op = op_.opName;
  string name = op_.opName;
  string type = type_;
  int number = number_;
  list<SD_Field> fields = fields_;
  // Whether ND4J 1.0.0-M2.1 computes `call` as we do. See jit/formats/samediff/Call.h.
  code isWritten = "true";
  // Changes `lists`, the generic form's `Arguments`, into those that ND4J wants.
  code adjust = "";
  // A number by which the result of ND4J's op must still be multiplied.
  code factor = "1";
  // The dtypes that ND4J's op takes: "Anything", "Numbers" or "Floats". Others go through float64.
  string takes = "Anything";
}

class SD_Custom<SD_NamedOp op, list<SD_Field> fields = []> : SD_Form<op, "Custom", 0, fields>;

class SD_CustomIf<SD_NamedOp op, code condition, list<SD_Field> fields = []>
    : SD_Custom<op, fields> {
  let isWritten = condition;
}

#endif // SDFUSE_OPS_SAMEDIFF_TD

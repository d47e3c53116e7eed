// What a named op's record can say. The dialect's op, the generic form, the typed methods of each
// language and the reference page all come from that one record.

#ifndef SDFUSE_OPS_NAMEDOP_TD
#define SDFUSE_OPS_NAMEDOP_TD

include "dialect/Base.td"

def SD_NamedOpInterface : OpInterface<"NamedOp"> {
  let cppNamespace = "::sdfuse::sd";
  let description = [{
    An op that ND4J knows by name. Its decomposition is its one definition: the verifier and the
    inference of result types run it and discard the primitives, and the gradient differentiates it.
  }];
  let methods = [
    InterfaceMethod<"Checks the operands and builds the results from primitives. Returns no "
                    "results after reporting an error.",
                    "::sdfuse::sd::Results", "decompose", (ins "::sdfuse::sd::Tracer &":$t)>
  ];
  let verify = [{ return ::sdfuse::sd::verifyByTracing($_op); }];
}

//===----------------------------------------------------------------------===//
// Operands other than a plain SD_Tensor. One operand of an op may be Optional or Variadic.
//===----------------------------------------------------------------------===//

class SD_Operand<string role_, string fallback_ = "">
    : Type<SD_Tensor.predicate, SD_Tensor.summary, SD_Tensor.cppType> {
  string role = role_;
  string fallback = fallback_;
}

// A loss's weights, which are 1 if left out.
def SD_Weights : SD_Operand<"Weights">;
// Positions, class numbers, counters or masks, which have no gradient.
def SD_Indices : SD_Operand<"Indices">;
// Indices that come as an input or else as the iArgs after the first.
def SD_IndicesOrIArgs : SD_Operand<"Indices", "1">;
// Integers that decide a shape or an axis, so the compiler needs their values.
def SD_Static : SD_Operand<"Static">;
// A scalar that comes as an input or else as the next tArg.
class SD_Scalar<string fallback = ""> : SD_Operand<"Scalar", fallback>;

//===----------------------------------------------------------------------===//
// Arguments. Each takes the next entry of its list: "I", "T", "B" or "D".
//===----------------------------------------------------------------------===//

class SD_Argument<string kind_, string list_, string fallback_, Attr base>
    : Attr<base.predicate, base.summary> {
  string kind = kind_;
  string argumentList = list_;
  // A number; empty if the argument is required.
  string fallback = fallback_;
  // The default of the typed methods, where it is not the generic form's.
  string typedFallback = fallback_;

  let storageType = base.storageType;
  let returnType = base.returnType;
  let convertFromStorage = base.convertFromStorage;
  let constBuilderCall = base.constBuilderCall;
  let valueType = base.valueType;
  let defaultValue = !if(!empty(fallback_), ?, fallback_);
}

class SD_Int<string fallback = "", string kind = "Int"> : SD_Argument<kind, "I", fallback, I64Attr> {
  let returnType = "int64_t";
  let convertFromStorage = "$_self.getInt()";
}

class SD_Real<string fallback = ""> : SD_Argument<"Real", "T", fallback, F64Attr> {
  let returnType = "double";
  let convertFromStorage = "$_self.getValueAsDouble()";
}

// Nonzero is true.
class SD_Flag<string argumentList = "B", string fallback = "0">
    : SD_Argument<"Flag", argumentList, fallback, BoolAttr>;

// Takes all remaining iArgs, if any. Several in a row take equal shares.
def SD_Ints : SD_Argument<"Ints", "I", "{}", DenseI64ArrayAttr>;

// In "I" it is ND4J's number for the type. A dArg serves in either list. A fallback of 0,
// ND4J's INHERIT, becomes `none`: the op then follows its operand.
class SD_DType<string argumentList = "D", string fallback = "">
    : SD_Argument<"DType", argumentList, fallback, TypeAttr> {
  let defaultValue = ?;
}

def SD_LossReduce : SD_Int<"", "LossReduce"> { let typedFallback = "3"; }

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

// `name` is libnd4j's. `method_` is SameDiff's, such as "loss.hingeLoss" or, on the graph itself,
// "mmul"; an op with none has only the generic form.
class SD_NamedOp<string name, string method_ = "">
    : SD_Op<name, [Pure, DeclareOpInterfaceMethods<SD_NamedOpInterface>]> {
  string method = method_;
  // The typed methods' parameters, if they are not the operands and then the arguments.
  list<string> parameters = [];
  list<string> aliases = [];
  string tensorflow = "";
  string onnx = "";
  // The lists in which ND4J passes further entries that mean nothing, such as "IB".
  string ignoresSurplus = "";
  // The op that this is the Bp op of.
  string forwardOp = "";

  let results = (outs SD_Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  // Named ops are built through the catalogue.
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins), [{ /* ODS wants one builder. */ }]>];
}

// The Bp op of `forward`: takes its operands and the gradient of its result, and gives the gradient
// of each operand that is not an index. Where `incoming` is optional it defaults to ones.
class SD_BackwardOp<string name, SD_NamedOp forward, TypeConstraint incoming = SD_Tensor>
    : SD_NamedOp<name> {
  let forwardOp = forward.opName;
  let ignoresSurplus = forward.ignoresSurplus;
  let summary = "the gradients of `" # forward.opName # "`";
  let arguments = !con(forward.arguments, (ins incoming:$incoming));
  let results = (outs Variadic<SD_Tensor>:$gradients);
  let extraClassDefinition = [{
    Results $cppClass::decompose(Tracer &t) { return t.differentiateForwardOp(bool(getIncoming())); }
  }];
}

#endif // SDFUSE_OPS_NAMEDOP_TD

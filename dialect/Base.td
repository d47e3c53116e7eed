// The `sd` dialect, its types and its enumerations.

#ifndef SDFUSE_DIALECT_BASE_TD
#define SDFUSE_DIALECT_BASE_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def SD_Dialect : Dialect {
  let name = "sd";
  let cppNamespace = "::sdfuse::sd";
  let summary = "SameDiff's ops, and the primitives that they decompose into";
  let description = [{
    Values are ranked tensors. A tensor with dynamic extents carries, as its encoding, an affine map
    that gives each of them in terms of the function's symbols, so two tensors have the same shape
    exactly when they have the same type:

        tensor<?x10xf32, affine_map<()[s0] -> (s0 * 4)>>
  }];
  let extraClassDeclaration = [{
    /// On a function: the integer set in which its symbols must lie. The caller checks it.
    static constexpr llvm::StringLiteral assumptionsAttrName = "sd.assumptions";
    /// On an argument: every call passes the same contents.
    static constexpr llvm::StringLiteral constantAttrName = "sd.constant";

    /// Adds the ops of one file. The named ops' families live outside this library.
    template <typename... Ops>
    void addOps() { addOperations<Ops...>(); }

  private:
    void addPrimitives();
    void addStructure();

  public:
  }];
}

class SD_Op<string mnemonic, list<Trait> traits = []> : Op<SD_Dialect, mnemonic, traits>;

def SD_Tensor : Type<CPred<"::sdfuse::sd::isSupportedTensor($_self)">,
                     "ranked tensor of a supported element type", "::mlir::RankedTensorType">;

class SD_Enum<string name, string summary, list<string> cases>
    : I32EnumAttr<name, summary,
                  !foreach(i, !range(cases),
                           I32EnumAttrCase<cases[i], i, cases[i]>)> {
  let cppNamespace = "::sdfuse::sd";
}

// Ordered by the number of operands; see `arity`.
def SD_Fn : SD_Enum<"Fn", "scalar function", [
  "convert", "neg", "abs", "floor", "ceil", "round", "sqrt",
  "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "asin", "acos",
  "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf",
  "add", "sub", "mul", "div", "rem", "pow", "atan2", "max", "min", "at_least",
  "bit_and", "bit_or", "bit_xor", "shift_right",
  "eq", "ne", "lt", "le",
  "select"]>;

def SD_Combiner : SD_Enum<"Combiner", "way to reduce", ["sum", "prod", "max", "min"]>;

#endif // SDFUSE_DIALECT_BASE_TD

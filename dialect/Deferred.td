#ifndef SDFUSE_DIALECT_DEFERRED_TD
#define SDFUSE_DIALECT_DEFERRED_TD

include "dialect/Base.td"

def SD_DeferredOp : SD_Op<"deferred", [Pure]> {
  let summary = "a step that only a call can turn into ops, or one that sdfuse cannot run";
  let description = [{
    Holds a step as plain data. `kind` says whose terms `op` and `arguments` are in: "generic" for
    the catalogue's generic form, "grad" for `sd.grad`, or an importer's name. `absent` has the
    positions of the inputs that are left out. A value whose rank is not known is an unranked
    tensor, and one whose dtype is not known either is `none`. `seed` is for a random op that was
    given none. `missing` says what sdfuse lacks to run the step.

    No pass accepts this op: a call replaces it before the pipeline runs.

    Example:
        %y = sd.deferred "generic" "reduce_sum"(%x) {iargs = array<i64: 0>} : (tensor<*xf32>) -> none
  }];
  let arguments = (ins Variadic<AnyTypeOf<[AnyTensor, NoneType]>>:$inputs, StrAttr:$kind,
                       StrAttr:$op, DictionaryAttr:$arguments,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$absent,
                       DefaultValuedAttr<I64Attr, "0">:$seed, OptionalAttr<StrAttr>:$missing);
  let results = (outs Variadic<AnyTypeOf<[AnyTensor, NoneType]>>:$results);
  let assemblyFormat = [{
    $kind $op `(` $inputs `)` $arguments attr-dict-with-keyword `:` functional-type($inputs, $results)
  }];
  let hasVerifier = 1;
}

#endif // SDFUSE_DIALECT_DEFERRED_TD

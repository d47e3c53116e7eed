// The one op that stands for every node of an ONNX model.

#ifndef SDFUSE_OPS_ONNX_OP_TD
#define SDFUSE_OPS_ONNX_OP_TD

include "ops/NamedOp.td"

def SD_OnnxOp : SD_Op<"onnx", [Pure, DeclareOpInterfaceMethods<SD_NamedOpInterface>]> {
  let summary = "an ONNX operator, as the given opset defines it";
  let description = [{
    It decomposes through the mapping for `op_type`, into catalogue ops and primitives. It stays one
    op until then because a mapping looks at shapes, which a specialized call changes.

    `options` are the node's attributes, `absent` the positions of the inputs that it leaves out,
    and `count` the number of its outputs.

    Example:
        %y = sd.onnx %x {op_type = "Softmax", opset = 13, options = {axis = 0}}
            : (tensor<4x3xf32>) -> tensor<4x3xf32>
  }];
  let arguments = (ins Variadic<SD_Tensor>:$inputs, StrAttr:$op_type, I64Attr:$opset,
                       DefaultValuedAttr<DictionaryAttr, "{}">:$options,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$absent,
                       DefaultValuedAttr<I64Attr, "1">:$count);
  let results = (outs Variadic<SD_Tensor>:$outputs);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

#endif // SDFUSE_OPS_ONNX_OP_TD

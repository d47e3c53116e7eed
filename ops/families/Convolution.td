// Ops that slide a window over images.

#ifndef SDFUSE_OPS_FAMILIES_CONVOLUTION_TD
#define SDFUSE_OPS_FAMILIES_CONVOLUTION_TD

include "ops/SameDiff.td"

// `kernel` is the default of the kernel's extents.
class SD_WindowOp<string name, string method, dag operands, string kernel, dag further>
    : SD_NamedOp<name, "cnn." # method> {
  let arguments = !con(operands,
                       (ins SD_Int<kernel>:$kernel_h, SD_Int<kernel>:$kernel_w,
                            SD_Int<"1">:$stride_h, SD_Int<"1">:$stride_w,
                            SD_Int<"0">:$padding_h, SD_Int<"0">:$padding_w,
                            SD_Int<"1">:$dilation_h, SD_Int<"1">:$dilation_w, SD_Flag<"I">:$same),
                       further);
}

def SD_Conv2dOp
    : SD_WindowOp<"conv2d", "conv2d", (ins SD_Tensor:$x, SD_Tensor:$w, Optional<SD_Tensor>:$b), "0",
                  (ins SD_Flag<"I">:$nhwc, SD_Int<"0">:$weights_layout)> {
  let summary = "two-dimensional cross-correlation, plus a bias for each output channel";
  let description = [{
    `x` is `[batch, channels, height, width]` or, if `nhwc`, `[batch, height, width, channels]`. By
    `weights_layout`, `w` is 0: `[kh, kw, in, out]`, 1: `[out, in, kh, kw]` or 2: `[out, kh, kw, in]`.
    `b` is `[out]` or `[1, out]`. A kernel extent of 0 is taken from `w`.

    Zeros pad both sides. If `same`, the given padding is ignored and each output extent is
    `ceil(extent / stride)`; an odd unit of padding goes at the end.
  }];
  let tensorflow = "Conv2D";
  let onnx = "Conv";
}

class SD_PoolingOp<string name, string method, string foreignName>
    : SD_WindowOp<name, method, (ins SD_Tensor:$x), "",
                  (ins SD_Flag<"I">:$count_padding, SD_Flag<"I">:$nhwc)> {
  let tensorflow = foreignName;
}

def SD_MaxPool2dOp : SD_PoolingOp<"maxpool2d", "maxPooling2d", "MaxPool"> {
  let summary = "the maximum of each window";
  let description = [{
    Layout and padding are those of `conv2d`, but padding never wins. NaN propagates, and the first
    of equal maxima takes the gradient. `count_padding` has no effect.
  }];
  let onnx = "MaxPool";
}

def SD_AvgPool2dOp : SD_PoolingOp<"avgpool2d", "avgPooling2d", "AvgPool"> {
  let summary = "the mean of each window";
  let description = [{
    Layout and padding are those of `conv2d`. Padding counts towards the mean only if
    `count_padding`.
  }];
  let onnx = "AveragePool";
}

class SD_Window3dOp<string name, string method, dag operands, string kernel, dag further>
    : SD_NamedOp<name, "cnn." # method> {
  let arguments = !con(operands,
                       (ins SD_Int<kernel>:$kernel_d, SD_Int<kernel>:$kernel_h,
                            SD_Int<kernel>:$kernel_w,
                            SD_Int<"1">:$stride_d, SD_Int<"1">:$stride_h, SD_Int<"1">:$stride_w,
                            SD_Int<"0">:$padding_d, SD_Int<"0">:$padding_h, SD_Int<"0">:$padding_w,
                            SD_Int<"1">:$dilation_d, SD_Int<"1">:$dilation_h,
                            SD_Int<"1">:$dilation_w, SD_Flag<"I">:$same),
                       further);
}

def SD_Conv3dOp
    : SD_Window3dOp<"conv3dnew", "conv3d", (ins SD_Tensor:$x, SD_Tensor:$w, Optional<SD_Tensor>:$b),
                    "0", (ins SD_Flag<"I">:$ndhwc, SD_Int<"0">:$weights_layout)> {
  let summary = "`conv2d` with a depth before the height, in `x` and in `w`";
  let tensorflow = "Conv3D";
}

class SD_Pooling3dOp<string name, string method, string flatOp>
    : SD_Window3dOp<name, method, (ins SD_Tensor:$x), "",
                    (ins SD_Flag<"I">:$count_padding, SD_Flag<"I">:$ndhwc)> {
  let summary = "`" # flatOp # "` with a depth before the height";
}

def SD_MaxPool3dOp : SD_Pooling3dOp<"maxpool3dnew", "maxPooling3d", "maxpool2d">;
def SD_AvgPool3dOp : SD_Pooling3dOp<"avgpool3dnew", "avgPooling3d", "avgpool2d">;

//===----------------------------------------------------------------------===//
// In SameDiff files
//===----------------------------------------------------------------------===//

// The fields are `kH`, `kW`, `sH` and so on. A gradient cannot take the kernel's extents from `w`.
class SD_ConvolutionForm<SD_NamedOp op, list<string> axes, SD_Field format> : SD_Custom<op> {
  defvar names = !listflatten(!foreach(group, ["k", "s", "p", "d"],
                                       !foreach(axis, axes, group # axis)));
  let fields = !foreach(i, !range(names), SD_IArg<names[i], i>)
               # [SD_Choice<"paddingMode", "same", ["VALID", "SAME"]>, format];
  let adjust = [{
    int64_t layout = call.integer("weights_layout"), first = layout == 0 ? 0 : 3 - layout;
    for (int64_t side = 0; side < call.rank("w") - 2; ++side)
      if (lists.iargs[side] <= 0)
        lists.iargs[side] = call.extent("w", first + side);
  }];
}

def : SD_ConvolutionForm<SD_Conv2dOp, ["H", "W"],
                         SD_Choice<"dataFormat", "nhwc", ["NCHW", "NHWC"]>>;
def : SD_ConvolutionForm<SD_Conv3dOp, ["D", "H", "W"],
                         SD_Choice<"dataFormat", "ndhwc", ["NCDHW", "NDHWC"]>>;
foreach op = [SD_MaxPool2dOp, SD_AvgPool2dOp, SD_MaxPool3dOp, SD_AvgPool3dOp] in
  def : SD_Custom<op>;

#endif // SDFUSE_OPS_FAMILIES_CONVOLUTION_TD

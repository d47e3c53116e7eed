// Updaters: from a gradient and their states, the update to subtract and the new states.

#ifndef SDFUSE_OPS_FAMILIES_UPDATERS_TD
#define SDFUSE_OPS_FAMILIES_UPDATERS_TD

include "ops/NamedOp.td"

def SD_SgdUpdaterOp : SD_NamedOp<"sgd_updater"> {
  let summary = "`u = lr * g`";
  let arguments = (ins SD_Tensor:$gradient, SD_Scalar<>:$learning_rate);
}

def SD_ApplySgdOp : SD_NamedOp<"apply_sgd"> {
  let summary = "`parameter - lr * g`";
  let tensorflow = "ApplyGradientDescent";
  let arguments = (ins SD_Tensor:$parameter, SD_Tensor:$gradient, SD_Scalar<>:$learning_rate);
}

def SD_NesterovsUpdaterOp : SD_NamedOp<"nesterovs_updater"> {
  let summary = "`v' = momentum * v - lr * g`; `u = lr * g - momentum * v'`";
  let arguments = (ins SD_Tensor:$gradient, SD_Tensor:$v, SD_Scalar<>:$learning_rate,
                       SD_Scalar<>:$momentum);
  let results = (outs SD_Tensor:$update, SD_Tensor:$next_v);
}

def SD_AdaGradUpdaterOp : SD_NamedOp<"ada_grad_updater"> {
  let summary = "`h' = h + g^2`; `u = lr * g / (sqrt(h') + epsilon)`";
  let arguments = (ins SD_Tensor:$gradient, SD_Tensor:$h, SD_Scalar<>:$learning_rate,
                       SD_Scalar<>:$epsilon);
  let results = (outs SD_Tensor:$update, SD_Tensor:$next_h);
}

def SD_RmsPropUpdaterOp : SD_NamedOp<"rms_prop_updater"> {
  let summary = "`h' = decay * h + (1 - decay) * g^2`; `u = lr * g / (sqrt(h') + epsilon)`";
  let arguments = (ins SD_Tensor:$gradient, SD_Tensor:$h, SD_Scalar<>:$learning_rate,
                       SD_Scalar<>:$decay, SD_Scalar<>:$epsilon);
  let results = (outs SD_Tensor:$update, SD_Tensor:$next_h);
}

def SD_AdaDeltaUpdaterOp : SD_NamedOp<"ada_delta_updater"> {
  let summary = "`u = g * sqrt(k + epsilon) / sqrt(h' + epsilon)`";
  let description = "`h' = rho * h + (1 - rho) * g^2` and `k' = rho * k + (1 - rho) * u^2`.";
  let arguments = (ins SD_Tensor:$gradient, SD_Tensor:$h, SD_Tensor:$k, SD_Scalar<>:$rho,
                       SD_Scalar<>:$epsilon);
  let results = (outs SD_Tensor:$update, SD_Tensor:$next_h, SD_Tensor:$next_k);
}

class SD_AdamLikeOp<string name, string terms, dag states = (ins SD_Tensor:$v, SD_Tensor:$m)>
    : SD_NamedOp<name> {
  let description = terms # " `m' = beta1 * m + (1 - beta1) * g` and `t = iteration + 1`. "
                    # "The iteration is a last input, an integer scalar, or else the iArg.";
  let arguments = !con((ins SD_Tensor:$gradient), states,
                       (ins SD_Scalar<>:$learning_rate, SD_Scalar<>:$beta1, SD_Scalar<>:$beta2,
                            SD_Scalar<>:$epsilon, Optional<SD_Indices>:$iteration,
                            SD_Int<"0">:$iteration_iarg));
  let results = (outs SD_Tensor:$update, SD_Tensor:$next_v, SD_Tensor:$next_m);
}

defvar SD_SecondMoment = "`v' = beta2 * v + (1 - beta2) * g^2`,";
defvar SD_StepSize = "`a = lr * sqrt(1 - beta2^t) / (1 - beta1^t)`, " # SD_SecondMoment;

def SD_AdamUpdaterOp : SD_AdamLikeOp<"adam_updater", SD_StepSize> {
  let summary = "`u = a * m' / (sqrt(v') + epsilon)`";
}

def SD_AmsGradUpdaterOp : SD_AdamLikeOp<"ams_grad_updater", SD_StepSize,
                                        (ins SD_Tensor:$v, SD_Tensor:$m, SD_Tensor:$h)> {
  let summary = "`h' = max(h, v')`; `u = a * m' / (sqrt(h') + epsilon)`";
  let results = (outs SD_Tensor:$update, SD_Tensor:$next_v, SD_Tensor:$next_m, SD_Tensor:$next_h);
}

def SD_NadamUpdaterOp
    : SD_AdamLikeOp<"nadam_updater", "As in ND4J, `v` has no bias correction. " # SD_SecondMoment> {
  let summary = "`u = lr * (beta1 * m' + (1 - beta1) * g) / ((1 - beta1^t) * (sqrt(v') + epsilon))`";
}

def SD_AdaMaxUpdaterOp
    : SD_AdamLikeOp<"ada_max_updater",
                    "`epsilon` has no effect. `v' = max(beta2 * v, abs(g)) + 1e-32`,"> {
  let summary = "`u = lr * m' / ((1 - beta1^t) * v')`";
}

#endif // SDFUSE_OPS_FAMILIES_UPDATERS_TD

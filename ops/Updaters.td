// Updaters: from a gradient and their states, the update to subtract and the new states.

#ifndef SDFUSE_OPS_UPDATERS_TD
#define SDFUSE_OPS_UPDATERS_TD

include "ops/NamedOp.td"

def SD_SgdUpdaterOp : SD_NamedOp<"sgd_updater"> {
  let summary = "`u = lr * g`";
  let arguments = (ins SD_Tensor:$gradient, SD_Scalar<>:$learning_rate);
}

def SD_NesterovsUpdaterOp : SD_NamedOp<"nesterovs_updater"> {
  let summary = "`v' = momentum * v - lr * g`; `u = lr * g - momentum * v'`";
  let arguments = (ins SD_Tensor:$gradient, SD_Tensor:$v, SD_Scalar<>:$learning_rate,
                       SD_Scalar<>:$momentum);
  let results = (outs SD_Tensor:$update, SD_Tensor:$next_v);
}

#endif // SDFUSE_OPS_UPDATERS_TD

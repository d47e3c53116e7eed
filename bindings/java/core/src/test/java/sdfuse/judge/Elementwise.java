package sdfuse.judge;

import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.impl.controlflow.Select;
import org.nd4j.linalg.api.ops.impl.controlflow.compat.StopGradient;
import org.nd4j.linalg.api.ops.impl.transforms.IdentityN;
import org.nd4j.linalg.api.ops.impl.transforms.bool.BooleanNot;
import org.nd4j.linalg.api.ops.impl.transforms.strict.Rint;

/** Arithmetic, mathematical functions, comparisons and activations. */
final class Elementwise extends Table {
  Elementwise() {
    functions();
    arithmetic();
    logic();
    activations();
  }

  private void functions() {
    same("abs", () -> sd.math.abs(matrix()));
    same("sign", () -> sd.math.sign(matrix()));
    same("neg", () -> sd.math.neg(matrix()));
    same("round", () -> sd.math.round(matrix()));
    same("cube", () -> sd.math.cube(matrix()));
    same("reciprocal", () -> sd.math.reciprocal(matrix()));
    same("square", () -> sd.math.square(matrix()));
    same("ceil", () -> sd.math.ceil(matrix()));
    same("floor", () -> sd.math.floor(matrix()));
    same("cos", () -> sd.math.cos(matrix()));
    same("exp", () -> sd.math.exp(matrix()));
    same("sin", () -> sd.math.sin(matrix()));
    same("tanh", () -> sd.math.tanh(matrix()));
    same("erf", () -> sd.math.erf(matrix()));
    same("expm1", () -> sd.math.expm1(matrix()));
    same("tan", () -> sd.math.tan(unit(3, 4)));
    same("asin", () -> sd.math.asin(unit(3, 4)));
    same("acos", () -> sd.math.acos(unit(3, 4)));
    same("atan", () -> sd.math.atan(unit(3, 4)));
    same("sinh", () -> sd.math.sinh(unit(3, 4)));
    same("cosh", () -> sd.math.cosh(unit(3, 4)));
    same("asinh", () -> sd.math.asinh(unit(3, 4)));
    same("atanh", () -> sd.math.atanh(unit(3, 4)));
    same("acosh", () -> sd.math.acosh(unit(3, 4).add(1.2)));
    same("sqrt", () -> sd.math.sqrt(unit(3, 4)));
    same("rsqrt", () -> sd.math.rsqrt(unit(3, 4)));
    same("log", () -> sd.math.log(unit(3, 4)));
    same("log1p", () -> sd.math.log1p(unit(3, 4)));
    sameValues("round at halves", () -> sd.math.round(kinks()));
    sameValues("rint", () -> new Rint(sd, kinks(), false));
    same("abs at 0", () -> sd.math.abs(kinks()));
    same("identity", () -> sd.identity(matrix()));
    sameValues("identityN", () -> new IdentityN(sd, new SDVariable[] {matrix(), real(2)}));
    sameValues("stopGradient", () -> new StopGradient(sd, matrix()));
    sameValues("cast", () -> matrix().castTo(DataType.INT32));
    same("clip", () -> sd.math.clipByValue(kinks(), -1, 1));
    badGradient("clip by inputs", () -> sd.clipByValue(matrix(), scalar(-1), scalar(0.5)));
  }

  private void arithmetic() {
    same("add", () -> sd.math.add(matrix(), real(4)));
    same("sub", () -> sd.math.sub(matrix(), real(4)));
    same("mul", () -> sd.math.mul(matrix(), real(4)));
    same("div", () -> sd.math.div(matrix(), real(4)));
    same("rsub", () -> sd.math.rsub(matrix(), real(4)));
    same("rdiv", () -> sd.math.rdiv(matrix(), real(4)));
    same("squaredDifference", () -> sd.math.squaredDifference(matrix(), real(4)));
    same("floorDiv", () -> sd.math.floorDiv(matrix(), real(4)));
    same("max", () -> sd.math.max(matrix(), matrix()));
    same("min", () -> sd.math.min(matrix(), matrix()));
    same("atan2", () -> sd.math.atan2(matrix(), matrix()));
    badGradient("max of a row", () -> sd.math.max(matrix(), real(4)));
    badGradient("min of a row", () -> sd.math.min(matrix(), real(4)));
    badGradient("atan2 of a row", () -> sd.math.atan2(matrix(), real(4)));
    badGradient("floorMod", () -> sd.math.floorMod(matrix(), matrix()));
    badGradient("mod", () -> sd.math.mod(matrix(), matrix()));
    sameValues("add of integers", () -> sd.math.add(ints(7, -7, 7, -7, 6), ints(2, 2, -2, -2, 3)));
    sameValues("sub of integers", () -> sd.math.sub(ints(7, -7, 7, -7, 6), ints(2, 2, -2, -2, 3)));
    sameValues("mul of integers", () -> sd.math.mul(ints(7, -7, 7, -7, 6), ints(2, 2, -2, -2, 3)));
    sameValues("div of integers", () -> sd.math.div(ints(7, -7, 7, -7, 6), ints(2, 2, -2, -2, 3)));
    sameValues("max of integers", () -> sd.math.max(ints(7, -7, 7, -7, 6), ints(2, 2, -2, -2, 3)));
    sameValues("min of integers", () -> sd.math.min(ints(7, -7, 7, -7, 6), ints(2, 2, -2, -2, 3)));
    sameValues(
        "floorMod of integers",
        () -> sd.math.floorMod(ints(7, -7, 7, -7, 6), ints(2, 2, -2, -2, 3)));
    sameValues("mod of integers", () -> sd.math.mod(ints(7, -7, 7, -7, 6), ints(2, 2, -2, -2, 3)));
    same("add by a number", () -> sd.math.add(unit(3, 4), 0.7));
    same("sub by a number", () -> sd.math.sub(unit(3, 4), 0.7));
    same("mul by a number", () -> sd.math.mul(unit(3, 4), 0.7));
    same("div by a number", () -> sd.math.div(unit(3, 4), 0.7));
    same("rsub by a number", () -> sd.math.rsub(unit(3, 4), 0.7));
    same("rdiv by a number", () -> sd.math.rdiv(unit(3, 4), 0.7));
    same("pow by a number", () -> sd.math.pow(unit(3, 4), 0.7));
    wrong("floorDiv of integers", () -> sd.math.floorDiv(ints(7, -7), ints(2, 2)), 3, -4);
    same("pow", () -> sd.math.pow(unit(3, 4), matrix()));
    same("scalarMax", () -> sd.scalarMax(kinks(), 1));
    same("scalarMin", () -> sd.scalarMin(kinks(), 1));
    sameValues("assign", () -> sd.assign(matrix(), real(4)));
    sameValues("mixed dtypes", () -> matrix().mul(ints(1, 2, 3, 4)));
  }

  private void logic() {
    sameValues("eq", () -> sd.eq(of(1, 2, 3), of(2, 2, 2)));
    sameValues("neq", () -> sd.neq(of(1, 2, 3), of(2, 2, 2)));
    sameValues("gt", () -> sd.gt(of(1, 2, 3), of(2, 2, 2)));
    sameValues("gte", () -> sd.gte(of(1, 2, 3), of(2, 2, 2)));
    sameValues("lt", () -> sd.lt(of(1, 2, 3), of(2, 2, 2)));
    sameValues("lte", () -> sd.lte(of(1, 2, 3), of(2, 2, 2)));
    sameValues("eq a number", () -> sd.eq(of(1, 2, 3), 2));
    sameValues("neq a number", () -> sd.neq(of(1, 2, 3), 2));
    sameValues("gt a number", () -> sd.gt(of(1, 2, 3), 2));
    sameValues("gte a number", () -> sd.gte(of(1, 2, 3), 2));
    sameValues("lt a number", () -> sd.lt(of(1, 2, 3), 2));
    sameValues("lte a number", () -> sd.lte(of(1, 2, 3), 2));
    sameValues("isNaN", () -> sd.math.isNaN(of(1, Double.NaN, Double.POSITIVE_INFINITY)));
    sameValues("and", () -> sd.math.and(flags(3, 4), flags(3, 4)));
    sameValues("or", () -> sd.math.or(flags(3, 4), flags(3, 4)));
    sameValues("xor", () -> sd.math.xor(flags(3, 4), flags(3, 4)));
    sameValues("not", () -> new BooleanNot(sd, flags(3, 4)));
    badGradient("where", () -> sd.where(matrix(), matrix(), flags(3, 4)));
    badGradient("select", () -> new Select(sd, new SDVariable[] {flags(3, 4), matrix(), matrix()}));
  }

  private void activations() {
    same("sigmoid", () -> sd.nn.sigmoid(kinks()));
    same("softplus", () -> sd.nn.softplus(kinks()));
    same("hardTanh", () -> sd.nn.hardTanh(kinks()));
    same("softsign", () -> sd.nn.softsign(kinks()));
    same("hardSigmoid", () -> sd.nn.hardSigmoid(kinks()));
    same("selu", () -> sd.nn.selu(kinks()));
    same("swish", () -> sd.nn.swish(kinks()));
    same("logSigmoid", () -> sd.nn.logSigmoid(kinks()));
    same("gelu", () -> sd.nn.gelu(kinks()));
    same("elu", () -> sd.nn.elu(kinks()));
    badGradient("preciseGelu", () -> sd.nn.preciseGelu(kinks()));
    same("relu", () -> sd.nn.relu(kinks(), 0));
    same("relu with a cutoff", () -> sd.nn.relu(matrix(), 0.5));
    same("relu6", () -> sd.nn.relu6(kinks(), 0));
    badGradient("relu6 with a cutoff", () -> sd.nn.relu6(of(-1, 0.3, 2, 7), 0.7));
    same("leakyRelu", () -> sd.nn.leakyRelu(kinks(), 0.3));
    same("prelu", () -> sd.nn.prelu(real(2, 3, 4, 5), real(3, 1, 1), 2, 3));
    sameValues("step", () -> sd.math.step(kinks(), 0.5));
  }
}

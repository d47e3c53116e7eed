package sdfuse.judge;

import static sdfuse.Support.draw;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import org.nd4j.autodiff.functions.DifferentialFunction;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Graphs of one op each, built by SameDiff's own methods. A subclass lists a family of them. */
abstract class Table {
  /**
   * What the test must find. It fails just as well if ND4J turns out not to have a listed fault.
   */
  enum Verdict {
    /** The values and the gradients are ND4J's. */
    SAME,
    /**
     * The values are ND4J's. Its gradient fails or is wrong, and ours is the slope of its values.
     */
    ND4J_GRADIENT_IS_WRONG,
    /** The values are ND4J's, and have no gradient to compare. */
    SAME_VALUES,
    /** ND4J fails or is wrong, and our last result has the elements that the mathematics gives. */
    ND4J_IS_WRONG
  }

  record Case(String name, Supplier<Object> build, Verdict verdict, double[] truth) {}

  final List<Case> cases = new ArrayList<>();
  SameDiff sd;
  DataType type;
  private Random random;

  /** Builds a case in a new {@link #sd}, with the same numbers each time. Returns its results. */
  final List<SDVariable> build(Case row, DataType floats) {
    sd = SameDiff.create();
    type = floats;
    random = new Random(1);
    Object built = row.build.get();
    if (built instanceof DifferentialFunction op) {
      return List.of(op.outputVariables());
    }
    return built instanceof SDVariable one ? List.of(one) : List.of((SDVariable[]) built);
  }

  final void same(String name, Supplier<Object> build) {
    add(name, Verdict.SAME, build);
  }

  final void sameValues(String name, Supplier<Object> build) {
    add(name, Verdict.SAME_VALUES, build);
  }

  final void badGradient(String name, Supplier<Object> build) {
    add(name, Verdict.ND4J_GRADIENT_IS_WRONG, build);
  }

  final void add(String name, Verdict verdict, Supplier<Object> build) {
    cases.add(new Case(name, build, verdict, null));
  }

  final void wrong(String name, Supplier<Object> build, double... truth) {
    cases.add(new Case(name, build, Verdict.ND4J_IS_WRONG, truth));
  }

  private SDVariable variable(INDArray contents) {
    return sd.var("v" + sd.variables().size(), contents.castTo(type));
  }

  final SDVariable between(double low, double high, long... shape) {
    return variable(draw(random, low, high, shape));
  }

  final SDVariable real(long... shape) {
    return between(-2, 2, shape);
  }

  /** Between 0 and 1. */
  final SDVariable unit(long... shape) {
    return between(0.1, 0.9, shape);
  }

  final SDVariable matrix() {
    return real(3, 4);
  }

  final SDVariable of(double... elements) {
    return variable(Nd4j.createFromArray(elements));
  }

  /** Has the points at which activations bend. */
  final SDVariable kinks() {
    return of(-7, -2.5, -1, -0.5, 0, 0.5, 1, 2.5, 6, 7);
  }

  final SDVariable fixed(double low, double high, long... shape) {
    return sd.constant(draw(random, low, high, shape).castTo(type));
  }

  final SDVariable scalar(double value) {
    return sd.constant(Nd4j.scalar(type, value));
  }

  /** Two thirds of its elements are true. */
  final SDVariable flags(long... shape) {
    return sd.constant(draw(random, -1, 2, shape).gt(0));
  }

  final SDVariable ints(int... elements) {
    return sd.constant(Nd4j.createFromArray(elements));
  }

  final SDVariable longs(long... elements) {
    return sd.constant(Nd4j.createFromArray(elements));
  }
}

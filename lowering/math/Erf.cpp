// erf, from one polynomial below 1 and another above.

#include "lowering/math/Coefficients.h"
#include "lowering/math/Functions.h"

namespace sdfuse::sd::elementary {

Real erf(Real x) {
  Real magnitude = abs(x);
  Real near = fma(magnitude, polynomial(x * x, coefficients::erf), magnitude);

  // The fourth root of erfc falls gently enough for a short polynomial, which saves an exp.
  double roundsToOne = x.format().pick(coefficients::erfRoundsToOne).front();
  Real fourthRoot = polynomial(atMost(magnitude, roundsToOne) - 1, coefficients::erfc);
  Real root = fourthRoot * fourthRoot;
  Real far = fma(-root, root, 1);
  return copySign(select(magnitude < 1, near, far), x);
}

} // namespace sdfuse::sd::elementary

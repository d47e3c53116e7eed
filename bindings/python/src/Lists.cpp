#include "Lists.h"

namespace sdfuse::python {

[[noreturn]] static void refuseAsList(nb::handle object, const char *parameter) {
  throw Error(std::string(parameter) + " must be a list, not a single " +
              nb::inst_name(object).c_str());
}

nb::tuple entriesOf(nb::handle list, const char *parameter) {
  if (!nb::isinstance<nb::list>(list) && !nb::isinstance<nb::tuple>(list) &&
      (nb::isinstance<nb::str>(list) || nb::hasattr(list, "shape")))
    refuseAsList(list, parameter);
  return nb::tuple(list);
}

template <typename T>
static std::vector<T> toNumbers(nb::handle list, const char *parameter, const char *kind) {
  std::vector<T> numbers;
  if (nb::isinstance<nb::tuple>(list) && nb::len(list) == 0)
    return numbers;
  if (nb::isinstance<nb::int_>(list) || nb::isinstance<nb::float_>(list))
    refuseAsList(list, parameter);
  for (nb::handle entry : list)
    if (!nb::try_cast(entry, numbers.emplace_back()))
      throw Error(std::string(parameter) + " must be " + kind + " but got " +
                  nb::repr(entry).c_str());
  return numbers;
}

Shape toShape(nb::handle extents) {
  return toNumbers<int64_t>(extents, "a shape", "integers, with -1 where each call decides,");
}

Arguments toArguments(nb::handle iargs, nb::handle targs, nb::handle bargs, nb::handle dargs) {
  Arguments arguments{toNumbers<int64_t>(iargs, "iargs", "64-bit integers"),
                      toNumbers<double>(targs, "targs", "numbers")};
  for (double flag : toNumbers<double>(bargs, "bargs", "booleans"))
    arguments.bargs.push_back(flag != 0);
  for (nb::handle dtype : entriesOf(dargs, "dargs"))
    arguments.dargs.push_back(toDType(dtype));
  return arguments;
}

} // namespace sdfuse::python

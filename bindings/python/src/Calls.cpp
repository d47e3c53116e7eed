#include "Bindings.h"
#include "Lists.h"

#include "sdfuse/Exec.h"
#include "sdfuse/Training.h"

#include <nanobind/stl/string_view.h>

#include <unordered_map>

using namespace nanobind::literals;

namespace sdfuse::python {
namespace {

/// Lives as long as the module.
nb::handle errorClass;

/// The arguments of a vectorcall: the positional ones, and then one for each of `keywords`.
struct Given {
  PyObject *const *values;
  size_t numPositional;
  /// A tuple, or null.
  PyObject *keywords;

  size_t size() const { return numPositional + (keywords ? PyTuple_GET_SIZE(keywords) : 0); }

  /// Of an argument after the positional ones.
  std::string_view nameAt(size_t index) const {
    return nb::cast<std::string_view>(
        nb::handle(PyTuple_GET_ITEM(keywords, index - numPositional)));
  }

  nb::handle find(std::string_view name) const {
    for (size_t index = numPositional; index < size(); ++index)
      if (nameAt(index) == name)
        return values[index];
    return {};
  }

  std::string describe() const {
    return std::to_string(numPositional) + " by position" +
           (keywords ? std::string(" and ") + nb::repr(keywords).c_str() + " by name" : "");
  }
};

[[noreturn]] void refuse(const std::vector<TensorInfo> &wanted, const Given &given) {
  std::string names;
  for (const TensorInfo &input : wanted)
    names += (names.empty() ? "" : ", ") + input.name;
  throw Error("the call takes " + std::to_string(wanted.size()) + " inputs (" + names +
              ") but got " + given.describe());
}

void addInputs(Views &views, const std::vector<TensorInfo> &wanted, const Given &given,
               auto findNamed) {
  size_t numUsed = 0;
  for (size_t index = 0; index < wanted.size(); ++index) {
    nb::handle object =
        index < given.numPositional ? given.values[index] : findNamed(wanted[index].name);
    numUsed += object.is_valid() ? 1 : 0;
    if (!object.is_valid() || object.is_none()) {
      if (!wanted[index].hasDefault)
        refuse(wanted, given);
      object = Py_None;
    }
    try {
      views.add(object, {wanted[index].dtype});
    } catch (const Error &error) {
      throw Error("the input '" + wanted[index].name + "': " + error.what());
    }
  }
  if (numUsed != given.size())
    refuse(wanted, given);
}

[[gnu::noinline]] void addManyNamedInputs(Views &views, const std::vector<TensorInfo> &wanted,
                                          const Given &given) {
  std::unordered_map<std::string_view, nb::handle> named;
  for (size_t index = given.numPositional; index < given.size(); ++index)
    named[given.nameAt(index)] = given.values[index];
  addInputs(views, wanted, given, [&](std::string_view name) { return named[name]; });
}

void addInputs(Views &views, const std::vector<TensorInfo> &wanted, const Given &given) {
  // Up to here, searching the names for each input is quicker than hashing them.
  constexpr size_t maxSearched = 16;
  if (given.size() - given.numPositional > maxSearched)
    return addManyNamedInputs(views, wanted, given);
  addInputs(views, wanted, given, [&](std::string_view name) { return given.find(name); });
}

/// For the methods that get a tuple and a dict.
void addInputs(Views &views, const std::vector<TensorInfo> &wanted, const nb::args &positional,
               const nb::kwargs &named) {
  std::vector<PyObject *> values;
  for (nb::handle value : positional)
    values.push_back(value.ptr());
  for (auto [name, value] : named)
    values.push_back(value.ptr());
  nb::object keywords = named.empty() ? nb::object() : nb::tuple(named.keys());
  addInputs(views, wanted, {values.data(), positional.size(), keywords.ptr()});
}

struct FastFunction {
  /// CPython finds this through `tp_vectorcall_offset`.
  vectorcallfunc vectorcall;
  Function function;
};

PyObject *callFunction(PyObject *self, PyObject *const *values, size_t count,
                       PyObject *keywords) noexcept {
  const Function &function = nb::inst_ptr<FastFunction>(self)->function;
  try {
    Views views(function.inputs().size());
    addInputs(views, function.inputs(),
              {values, static_cast<size_t>(PyVectorcall_NARGS(count)), keywords});
    nb::object results = nb::steal(PyTuple_New(std::ssize(function.results())));
    if (!results.is_valid())
      return nullptr;
    // A tuple of arrays is part of no cycle, and must not be found while it is incomplete.
    PyObject_GC_UnTrack(results.ptr());
    NumpyCaller caller(results, views);
    function.call(views.all(), caller);
    return results.release().ptr();
  } catch (nb::python_error &error) {
    error.restore();
  } catch (const std::exception &error) {
    PyErr_SetString(errorClass.ptr(), error.what());
  }
  return nullptr;
}

std::vector<MutableView> addOutputs(Views &views, const nb::tuple &outputs) {
  std::vector<MutableView> writable;
  for (nb::handle output : outputs)
    writable.push_back(views.addWritable(output));
  return writable;
}

void callInto(const FastFunction &self, nb::handle out, const nb::args &positional,
              const nb::kwargs &named) {
  nb::tuple outputs = entriesOf(out, "out");
  Views inputViews(self.function.inputs().size()), outputViews(outputs.size());
  addInputs(inputViews, self.function.inputs(), positional, named);
  std::vector<MutableView> writable = addOutputs(outputViews, outputs);
  nb::gil_scoped_release release;
  self.function.call(inputViews.all(), writable);
}

nb::object step(const Trainer &trainer, const nb::args &positional, const nb::kwargs &named) {
  Views views(trainer.inputs().size());
  addInputs(views, trainer.inputs(), positional, named);
  nb::list results;
  {
    NumpyCaller caller(results, views);
    trainer.step(views.all(), caller);
  }
  return results[0];
}

/// Times the kernels if there are inputs, or if the function takes none.
Explanation explain(const auto &compiled, const nb::args &positional, const nb::kwargs &named) {
  Views views(compiled.inputs().size());
  bool isTimed = positional.size() + named.size() > 0 || compiled.inputs().empty();
  if (isTimed)
    addInputs(views, compiled.inputs(), positional, named);
  nb::gil_scoped_release release;
  return isTimed ? compiled.explain(views.all()) : compiled.explain();
}

/// Lists and numbers of floats take the dtype of the float array before them.
void addOpInputs(Views &views, const nb::tuple &inputs) {
  Conversion conversion;
  for (nb::handle input : inputs)
    if (ArrayView view = views.add(input, conversion); !view.isAbsent() && isFloat(view.dtype))
      conversion.floats = view.dtype;
}

nb::list exec(std::string_view name, nb::handle given, nb::handle iargs, nb::handle targs,
              nb::handle bargs, nb::handle dargs, nb::handle out, std::string_view target) {
  nb::tuple inputs = entriesOf(given, "inputs");
  Views views(inputs.size());
  addOpInputs(views, inputs);
  Arguments arguments = toArguments(iargs, targs, bargs, dargs);
  if (out.is_none()) {
    nb::list results;
    NumpyCaller caller(results, views);
    execOp(name, views.all(), arguments, caller, target);
    return results;
  }
  nb::tuple outputs = entriesOf(out, "out");
  Views outputViews(outputs.size());
  std::vector<MutableView> writable = addOutputs(outputViews, outputs);
  {
    nb::gil_scoped_release release;
    execOp(name, views.all(), arguments, writable, target);
  }
  return nb::list(outputs);
}

nb::list toList(const std::vector<TensorInfo> &infos) {
  nb::list list;
  for (const TensorInfo &info : infos)
    list.append(nb::cast(info, nb::rv_policy::copy));
  return list;
}

nb::list typesOfResults(std::string_view name, nb::handle given, nb::handle iargs, nb::handle targs,
                        nb::handle bargs, nb::handle dargs) {
  nb::tuple inputs = entriesOf(given, "inputs");
  Views views(inputs.size());
  addOpInputs(views, inputs);
  return toList(resultTypes(name, views.all(), toArguments(iargs, targs, bargs, dargs)));
}

} // namespace

nb::object wrap(Function function) {
  nb::object object = nb::cast(FastFunction{callFunction, std::move(function)});
  // Only an instance shows where nanobind puts the C++ object.
  PyTypeObject *type = Py_TYPE(object.ptr());
  type->tp_vectorcall_offset =
      reinterpret_cast<char *>(&nb::inst_ptr<FastFunction>(object)->vectorcall) -
      reinterpret_cast<char *>(object.ptr());
  type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  return object;
}

void bindCalls(nb::module_ &module, nb::handle errorType) {
  errorClass = errorType;
  static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void *>(PyVectorcall_Call)},
                                      {}};
  nb::class_<FastFunction>(module, "Function", nb::type_slots(slots), nb::is_final(),
                           "A compiled part of a graph. Call it with an array for each input.")
      .def_prop_ro("inputs",
                   [](const FastFunction &self) { return toList(self.function.inputs()); })
      .def_prop_ro("results",
                   [](const FastFunction &self) { return toList(self.function.results()); })
      .def("call_into", callInto)
      .def("explain",
           [](const FastFunction &self, const nb::args &positional, const nb::kwargs &named) {
             return explain(self.function, positional, named);
           });

  nb::class_<Trainer>(module, "Trainer")
      .def_prop_ro("inputs", [](const Trainer &self) { return toList(self.inputs()); })
      .def_prop_ro("iteration", &Trainer::iteration)
      .def_prop_ro("epoch", &Trainer::epoch)
      .def("finish_epoch", &Trainer::finishEpoch)
      .def("step", step)
      .def("explain", explain<Trainer>);

  nb::tuple none;
  module.def("exec_op", exec, "name"_a, "inputs"_a, "iargs"_a = none, "targs"_a = none,
             "bargs"_a = none, "dargs"_a = none, "out"_a = nb::none(), "target"_a = "",
             "Runs one op on arrays, as Nd4j.exec does, and returns the list of its results.");
  module.def("result_types", typesOfResults, "name"_a, "inputs"_a, "iargs"_a = none,
             "targs"_a = none, "bargs"_a = none, "dargs"_a = none,
             "The dtypes and shapes that exec_op would return.");
}

} // namespace sdfuse::python

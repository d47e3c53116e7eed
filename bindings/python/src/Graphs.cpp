#include "Bindings.h"
#include "Lists.h"

#include "sdfuse/Graph.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

using namespace nanobind::literals;

namespace sdfuse::python {
namespace {

/// For the methods that take only a value or its name.
Operand valueOf(nb::handle object) {
  if (nb::isinstance<Value>(object))
    return nb::cast<Value>(object);
  if (nb::isinstance<nb::str>(object))
    return nb::cast<std::string>(object);
  throw Error(std::string("expected a value of the graph, or its name, but got a ") +
              nb::inst_name(object).c_str());
}

Operands valuesOf(nb::handle list) {
  Operands values;
  for (nb::handle object : list)
    values.push_back(valueOf(object));
  return values;
}

/// Python objects as operands, with the arrays that those refer to.
class OperandList {
public:
  /// With a `graph`, a name gives its dtype to the lists beside it, as a value does.
  explicit OperandList(const nb::tuple &given, const Graph *graph = nullptr)
      : graph(graph), objects(given), views(given.size()) {
    for (nb::handle object : objects)
      operands.push_back(convert(object));
  }

  Operands operands;

private:
  DType firstFloat() const {
    for (nb::handle object : objects) {
      Value value;
      if (graph && nb::isinstance<nb::str>(object))
        value = (*graph)[nb::cast<std::string_view>(object)];
      else if (!nb::try_cast(object, value))
        continue;
      if (TensorInfo info = value.info(); info.hasDType && isFloat(info.dtype))
        return info.dtype;
    }
    return DType::Float32;
  }

  Operand convert(nb::handle object) {
    if (object.is_none())
      return {};
    if (nb::isinstance<Value>(object) || nb::isinstance<nb::str>(object))
      return valueOf(object);
    if (int64_t integer = 0;
        nb::isinstance(object, numbers.attr("Integral")) && nb::try_cast(nb::int_(object), integer))
      return integer;
    if (nb::isinstance(object, numbers.attr("Real")))
      return nb::cast<double>(nb::float_(object));
    return views.add(object, {.floats = firstFloat()});
  }

  nb::module_ numbers = nb::module_::import_("numbers");
  const Graph *graph;
  nb::tuple objects;
  Views views;
};

/// Other threads run meanwhile: the graph may be busy, or the work long.
auto withoutGil(const auto &action) {
  nb::gil_scoped_release release;
  return action();
}

nb::object dtypeIn(const TensorInfo &info) {
  return info.hasDType ? toNumpyDType(info.dtype) : nb::none();
}

nb::object shapeIn(const TensorInfo &info) {
  return info.hasRank ? nb::object(nb::tuple(nb::cast(info.shape))) : nb::none();
}

std::string describe(const char *kind, const TensorInfo &info) {
  return "<" + std::string(kind) + " " + nb::repr(nb::cast(info.name)).c_str() + ": " +
         describeType(info) + ">";
}

nb::handle refuseComparison(const Value &self, nb::handle other) {
  if (PyNumber_Check(other.ptr()) || nb::isinstance<nb::list>(other))
    throw Error("== and != add no op; compare '" + self.name() + "' with g.eq or g.neq");
  return Py_NotImplemented;
}

void bindOperators(nb::class_<Value> &value) {
  struct Operator {
    const char *method, *reflected, *op;
  };
  for (Operator each : {Operator{"__add__", "__radd__", "add"},
                        {"__sub__", "__rsub__", "subtract"},
                        {"__mul__", "__rmul__", "multiply"},
                        {"__truediv__", "__rtruediv__", "divide"},
                        {"__pow__", "__rpow__", "Pow"},
                        {"__matmul__", "__rmatmul__", "matmul"},
                        {"__lt__", "__gt__", "less"},
                        {"__le__", "__ge__", "less_equal"}}) {
    auto apply = [op = each.op](nb::handle x, nb::handle y) {
      return applyOp(op, OperandList(nb::make_tuple(x, y)).operands);
    };
    value.def(each.method, apply);
    value.def(each.reflected, [apply](nb::handle self, nb::handle x) { return apply(x, self); });
  }
  value.def("__neg__", [](const Value &x) { return -x; });
  value.def("__abs__", [](const Value &x) { return applyOp("abs", {x}); });
  value.def("__bool__", [](const Value &x) -> bool {
    throw Error("the value '" + x.name() + "' has no truth until it is computed");
  });
  // Python would answer `x == 0` with False, which an op would then take for its condition.
  for (const char *method : {"__eq__", "__ne__"})
    value.def(method, refuseComparison, nb::arg().none());
  // Makes `array + value` call our method, instead of NumPy's for each element.
  value.attr("__array_ufunc__") = nb::none();
}

void bindValue(nb::module_ &module) {
  nb::class_<Value> value(module, "Value", "A tensor in a graph.");
  value.def_prop_ro("name", &Value::name)
      .def_prop_ro("dtype", [](const Value &self) { return dtypeIn(self.info()); })
      .def_prop_ro("shape", [](const Value &self) { return shapeIn(self.info()); })
      .def("rename", &Value::rename)
      .def("__repr__", [](const Value &self) { return describe("Value", self.info()); });
  bindOperators(value);

  nb::class_<TensorInfo>(module, "TensorInfo", "The name, dtype and shape of an input or a result.")
      .def_ro("name", &TensorInfo::name)
      .def_prop_ro("dtype", dtypeIn)
      .def_prop_ro("shape", shapeIn)
      .def_ro("has_default", &TensorInfo::hasDefault)
      .def("__repr__", [](const TensorInfo &self) { return describe("TensorInfo", self); });
}

template <Value (Graph::*Add)(std::string_view, ArrayView) const>
Value addArray(const Graph &graph, std::string_view name, nb::handle array) {
  return (graph.*Add)(name, Views(1).add(array));
}

template <void (Graph::*Set)(const Operand &, ArrayView) const>
void setArray(const Graph &graph, nb::handle variable, nb::handle contents) {
  Operand target = valueOf(variable);
  const auto *name = std::get_if<std::string>(&target.content);
  DType dtype = (name ? graph[*name] : std::get<Value>(target.content)).dtype();
  Views views(1);
  ArrayView view = views.add(contents, {dtype});
  withoutGil([&] { (graph.*Set)(target, view); });
}

Trainer trainer(const Graph &graph, nb::handle loss, const std::optional<Updater> &updater,
                nb::handle variables, double clipValue, double clipNorm, double clipGlobalNorm,
                double l1, double l2, double weightDecay, bool maximize, bool restart,
                const CompileOptions &compile) {
  TrainingOptions options{.variables = valuesOf(variables),
                          .clipValue = clipValue,
                          .clipNorm = clipNorm,
                          .clipGlobalNorm = clipGlobalNorm,
                          .l1 = l1,
                          .l2 = l2,
                          .weightDecay = weightDecay,
                          .compile = compile,
                          .maximize = maximize,
                          .restart = restart};
  Operand of = loss.is_none() ? Operand() : valueOf(loss);
  return withoutGil([&] { return graph.trainer(of, updater, options); });
}

std::string lower(const Graph &graph, nb::handle outputs, nb::handle gradients,
                  std::string_view stage, const CompileOptions &options, const nb::dict &given) {
  Views views(given.size());
  Examples examples;
  for (auto [key, array] : given) {
    auto name = nb::cast<std::string>(key);
    examples[name] = views.add(array, {graph[name].dtype()});
  }
  return withoutGil([&, of = valuesOf(outputs), wrt = valuesOf(gradients)] {
    return graph.lower(of, wrt, stage, options, examples);
  });
}

void bindFiles(nb::module_ &module) {
  module.def("load", load, nb::call_guard<nb::gil_scoped_release>());
  module.def("load_bytes", [](const nb::bytes &bytes) {
    std::span view(static_cast<const std::byte *>(bytes.data()), bytes.size());
    return withoutGil([&] { return loadBytes(view); });
  });
  nb::class_<OpSummary>(module, "OpSummary", "One op of a graph. Values are given by name.")
      .def_ro("op", &OpSummary::op)
      .def_ro("inputs", &OpSummary::inputs)
      .def_ro("results", &OpSummary::results)
      .def_ro("is_deferred", &OpSummary::isDeferred)
      .def_ro("missing", &OpSummary::missing)
      .def("__repr__", [](const OpSummary &self) {
        return nb::str("<OpSummary {!r}: {} -> {}>").format(self.op, self.inputs, self.results);
      });
}

} // namespace

void bindGraph(nb::module_ &module) {
  bindValue(module);
  bindFiles(module);
  nb::class_<CompileOptions>(module, "CompileOptions")
      .def(nb::init<std::string, int, bool, bool>());
  module.def("stage_names", stageNames, "target"_a = "cpu",
             "The stages that Graph.lower can show, in order.");

  nb::class_<Graph>(module, "Graph")
      .def(nb::init<>())
      .def(
          "placeholder",
          [](const Graph &self, std::string_view name, nb::handle dtype, nb::handle shape) {
            return shape.is_none() ? self.placeholder(name, toDType(dtype))
                                   : self.placeholder(name, toDType(dtype), toShape(shape));
          },
          nb::arg(), nb::arg().none(), nb::arg().none())
      .def("var", addArray<&Graph::var>)
      .def("constant", addArray<&Graph::constant>)
      .def("find", &Graph::operator[])
      .def("placeholders", &Graph::placeholders)
      .def("variables", &Graph::variables)
      .def("constants", &Graph::constants)
      .def("ops", &Graph::ops)
      .def("outputs", &Graph::outputs)
      .def("losses", &Graph::losses)
      .def("features", &Graph::features)
      .def("labels", &Graph::labels)
      .def("set_outputs",
           [](const Graph &self, nb::handle list) { self.setOutputs(valuesOf(list)); })
      .def("set_losses", [](const Graph &self, nb::handle list) { self.setLosses(valuesOf(list)); })
      .def("set_data_mapping",
           [](const Graph &self, nb::handle features, nb::handle labels) {
             self.setDataMapping(valuesOf(features), valuesOf(labels));
           })
      .def("make_trainable",
           [](const Graph &self, nb::handle list) { self.makeTrainable(valuesOf(list)); })
      .def("set_default", setArray<&Graph::setDefault>)
      .def("save", &Graph::save, nb::call_guard<nb::gil_scoped_release>())
      .def("value",
           [](const Graph &self, nb::handle variable) {
             return toNumpy(withoutGil([&, of = valueOf(variable)] { return self.value(of); }));
           })
      .def("assign", setArray<&Graph::assign>)
      .def("op",
           [](const Graph &self, std::string_view name, nb::handle inputs, nb::handle iargs,
              nb::handle targs, nb::handle bargs, nb::handle dargs) {
             return self.op(name, OperandList(entriesOf(inputs, "inputs"), &self).operands,
                            toArguments(iargs, targs, bargs, dargs));
           })
      .def("grad", [](const Graph &self, nb::handle of,
                      nb::handle wrt) { return self.grad(valueOf(of), valuesOf(wrt)); })
      .def("compile",
           [](const Graph &self, nb::handle outputs, nb::handle gradients,
              const CompileOptions &options) {
             return wrap(withoutGil([&, of = valuesOf(outputs), wrt = valuesOf(gradients)] {
               return self.compile(of, wrt, options);
             }));
           })
      .def("lower", lower)
      .def("trainer", trainer, "loss"_a.none(), "updater"_a.none(), "variables"_a, "clip_value"_a,
           "clip_norm"_a, "clip_global_norm"_a, "l1"_a, "l2"_a, "weight_decay"_a, "maximize"_a,
           "restart"_a, "options"_a);
}

} // namespace sdfuse::python

#include "Bindings.h"

#include "sdfuse/Exec.h"
#include "sdfuse/Initializers.h"
#include "sdfuse/Training.h"
#include "sdfuse/Version.h"

#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

using namespace nanobind::literals;

namespace sdfuse::python {

static void bindCatalogue(nb::module_ &module) {
  nb::class_<OpDescription>(module, "OpInfo", "What the catalogue says of an op.")
      .def_ro("name", &OpDescription::name)
      .def_ro("aliases", &OpDescription::aliases)
      .def_ro("tensorflow_name", &OpDescription::tensorflowName)
      .def_ro("onnx_name", &OpDescription::onnxName)
      .def_ro("num_results", &OpDescription::numResults)
      .def("__repr__", [](const OpDescription &self) { return "<OpInfo '" + self.name + "'>"; });
  module.def("op_info", describeOp, "name"_a, "Describes the op of that name or alias.");
  module.def("op_names", opNames, "The name of every op.");
  module.def("dtype_from_code",
             [](int32_t code) { return toNumpyDType(dtypeFromName(toString(DType{code}))); });
}

static void bindExplanation(nb::module_ &module) {
  nb::class_<KernelReport::Refusal>(module, "Refusal", "Why a producer is not part of a kernel.")
      .def_ro("producer", &KernelReport::Refusal::producer)
      .def_ro("reason", &KernelReport::Refusal::reason);
  nb::class_<KernelReport>(module, "KernelReport", "One kernel of a compiled function.")
      .def_ro("kind", &KernelReport::kind)
      .def_ro("ops", &KernelReport::ops)
      .def_ro("primitives", &KernelReport::primitives)
      .def_ro("bytes_read", &KernelReport::bytesRead)
      .def_ro("bytes_written", &KernelReport::bytesWritten)
      .def_ro("producers", &KernelReport::producers)
      .def_ro("refusals", &KernelReport::refusals)
      .def_ro("seconds", &KernelReport::seconds);
  nb::class_<Explanation>(module, "Explanation", "What a compiled function does. Print it.")
      .def_ro("kernels", &Explanation::kernels)
      .def_ro("arena_bytes", &Explanation::arenaBytes)
      .def("graphviz", &Explanation::graphviz)
      .def("__repr__", &Explanation::text);
}

/// A copy of a Python function takes the GIL, which a thread that holds a graph must not wait for.
static void initSchedule(Schedule *self, std::function<double(int64_t)> rate) {
  auto shared = std::make_shared<decltype(rate)>(std::move(rate));
  new (self) Schedule([shared](int64_t iteration) {
    try {
      return (*shared)(iteration);
    } catch (const nb::cast_error &) {
      throw Error("the learning rate of iteration " + std::to_string(iteration) + " is no number");
    }
  });
}

static void bindUpdaters(nb::module_ &module) {
  nb::class_<Schedule>(module, "Schedule", "The learning rate of each iteration, counted from 0.")
      .def(nb::init_implicit<double>(), "rate"_a)
      .def("__init__", initSchedule, "rate"_a)
      .def_static("exponential", Schedule::exponential, "initial"_a, "gamma"_a)
      .def_static("step", Schedule::step, "initial"_a, "gamma"_a, "every"_a)
      .def_static("inverse", Schedule::inverse, "initial"_a, "gamma"_a, "power"_a)
      .def_static("polynomial", Schedule::polynomial, "initial"_a, "power"_a, "iterations"_a)
      .def_static("cosine", Schedule::cosine, "initial"_a, "iterations"_a, "last"_a = 0.0)
      .def("with_warmup", &Schedule::withWarmup, "iterations"_a)
      .def("__call__", &Schedule::operator(), "iteration"_a);
  nb::class_<Updater>(module, "Updater")
      .def(nb::init<std::string, Schedule, std::vector<double>>());
}

static void bindInitializers(nb::module_ &module) {
  for (auto [name, draw] : {std::pair("uniform", &init::uniform),
                            {"normal", &init::normal},
                            {"truncated_normal", &init::truncatedNormal}})
    module.def(name, [draw = draw](const Shape &shape, double first, double second, uint64_t seed,
                                   nb::handle dtype) {
      return toNumpy(draw(shape, first, second, seed, toDType(dtype)));
    });
  for (auto [name, draw] : {std::pair("xavier_normal", &init::xavierNormal),
                            {"xavier_uniform", &init::xavierUniform},
                            {"he_normal", &init::heNormal},
                            {"he_uniform", &init::heUniform},
                            {"lecun_normal", &init::lecunNormal},
                            {"lecun_uniform", &init::lecunUniform}})
    module.def(name, [draw = draw](const Shape &shape, uint64_t seed, nb::handle dtype) {
      return toNumpy(draw(shape, seed, toDType(dtype)));
    });
}

} // namespace sdfuse::python

NB_MODULE(_core, module) { // NOLINT(performance-unnecessary-value-param)
  using namespace sdfuse::python;
  importNumpy();
  module.attr("__version__") = sdfuse::version();
  // A schedule written in Python often refers to its module, which then outlives the check.
  nb::set_leak_warnings(false);
  nb::exception<sdfuse::Error> error(module, "Error");
  error.attr("__module__") = "sdfuse";
  error.attr("__doc__") = "Anything wrong with a graph or an input.";
  bindCatalogue(module);
  bindExplanation(module);
  bindUpdaters(module);
  bindInitializers(module);
  bindDeviceArrays(module);
  bindGraph(module);
  bindCalls(module, error);
}

#include "treadle/tuning.h"

#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "treadle/error.h"

namespace treadle::python {
namespace {

std::string path_of(const nb::bytes& path) { return {path.c_str(), path.size()}; }

nb::list fields_of(const std::vector<TunedProblem>& problems) {
  nb::list all;
  for (const TunedProblem& tuned : problems) {
    all.append(nb::make_tuple(tuned.device, tuned.problem, tuned.choice, tuned.microseconds, tuned.untuned_microseconds,
                              tuned.candidates_tried));
  }
  return all;
}

/// Runs `search` without the interpreter.
nb::tuple run_search(const nb::bytes& file, double seconds, bool progress_bar, nb::handle progress,
                     FunctionRef<TuningReport(const TuningOptions&)> search) {
  const TuningOptions options{path_of(file), seconds, progress_bar, [&](const TuningProgress& now) {
                                const nb::gil_scoped_acquire gil;
                                progress(now.candidates_done, now.candidates, now.seconds);
                              }};
  const TuningReport report = [&] {
    const nb::gil_scoped_release released;
    return search(options);
  }();
  nb::list rejected;
  for (const auto& [problem, candidate, reason] : report.rejected)
    rejected.append(nb::make_tuple(problem, candidate, reason));
  return nb::make_tuple(fields_of(report.problems), rejected, report.candidates_tried, report.candidates_left);
}

TunableKernel tunable(const Device& device, const std::string& problem,
                      const std::vector<TunableKernel::Configuration>& configurations, nb::handle build) {
  return {device, problem, configurations, [build](const TunableKernel::Configuration& configuration) {
            const nb::gil_scoped_acquire gil;
            const nb::object built = build(configuration);
            if (nb::isinstance<nb::str>(built)) throw Unsupported(nb::cast<std::string>(built));
            return nb::cast<TunableKernel::Launch>(built);
          }};
}

}  // namespace

void bind_tuning(nb::module_& module) {
  using Configurations = std::vector<TunableKernel::Configuration>;

  nb::class_<Tuning>(module, "Tuning")
      .def(nb::init<>())
      .def_static("load", [](const nb::bytes& path) { return Tuning::load(path_of(path)); })
      .def_static("parse", &Tuning::parse)
      .def("problems", [](const Tuning& tuning) { return fields_of(tuning.problems()); })
      .def("merged_with", &Tuning::merged_with)
      .def("add_to",
           [](const Tuning& tuning, const nb::bytes& path) {
             const std::string name = path_of(path);
             const nb::gil_scoped_release released;
             tuning.add_to(name);
           })
      .def("use", &Tuning::use);

  module.def("tune_routine", [](const std::function<void()>& routine, const nb::bytes& file, double seconds,
                                bool progress_bar, nb::handle progress) {
    return run_search(file, seconds, progress_bar, progress,
                      [&](const TuningOptions& options) { return tune_routine(routine, options); });
  });
  module.def("tune_kernel",
             [](const Device& device, const std::string& problem, const Configurations& configurations,
                nb::handle build, const nb::bytes& file, double seconds, bool progress_bar, nb::handle progress) {
               const TunableKernel kernel = tunable(device, problem, configurations, build);
               return run_search(file, seconds, progress_bar, progress,
                                 [&](const TuningOptions& options) { return tune_kernel(kernel, options); });
             });
  module.def("tuned_configuration",
             [](const Device& device, const std::string& problem, const Configurations& configurations) {
               return tuned_configuration({device, problem, configurations});
             });
}

}  // namespace treadle::python

// Gradients, optimisers and ranks.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>

#include "arrays.h"
#include "treadle/distributed.h"
#include "treadle/optim.h"

namespace treadle::python {

template <>
constexpr bool is_bound<optim::Optimizer> = true;
template <>
constexpr bool is_bound<optim::Options> = true;

namespace {

using Tensors = std::vector<Tensor>;

/// The values, and then the gradients.
Tensors differentiate(const TensorFunction& function, const Tensors& parameters) {
  auto [all, gradients] = value_and_grad([&] { return function({}); }, parameters);
  all.insert(all.end(), gradients.begin(), gradients.end());
  return all;
}

/// `rule` takes its three lists as one.
Tensors call_with_rule(const TensorFunction& function, const TensorFunction& rule, const Tensors& arguments) {
  const auto of_lists = [&](Tensors all, const Tensors& results, const Tensors& cotangents) {
    for (const Tensors* more : {&results, &cotangents}) all.insert(all.end(), more->begin(), more->end());
    return rule(all);
  };
  return custom_gradient(function, of_lists)(arguments);
}

void bind_autograd(nb::module_ module) {
  define(module, "value_and_grad", differentiate);
  define(module, "stop_gradient", stop_gradient);
  define(module, "recompute", +[](const TensorFunction& function) { return recompute([&] { return function({}); }); });
  define(module, "call_with_rule", call_with_rule);
}

template <class Kind, class... Settings>
optim::Optimizer new_optimizer(const NamedTensors& parameters, const optim::Options& options, Settings... settings) {
  return {parameters, Kind{settings...}, options};
}

template <auto make, class... Settings>
Tensor scheduled(const Tensor& step, Settings... settings) {
  return make(settings...)(step);
}

void bind_optim(nb::module_ module) {
  using namespace optim;
  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def_rw("learning_rate", &Options::learning_rate)
      .def_rw("clip_value", &Options::clip_value)
      .def_rw("clip_norm", &Options::clip_norm)
      .def_rw("no_decay", &Options::no_decay)
      .def_rw("data_parallel", &Options::data_parallel)
      .def("scale_loss",
           [](Options& self, double initial, int64_t interval) { self.loss_scaling = LossScaling{initial, interval}; })
      .def("follow", [](Options& self, nb::handle schedule) {
        self.schedule = [function = convert(schedule, As<TensorFunction>())](const Tensor& step) {
          return function({step}).at(0);
        };
      });
  const nb::class_<Optimizer> optimizer(module, "Optimizer");
  define(module, "sgd", new_optimizer<Sgd, double, bool, double>);
  define(module, "adam", new_optimizer<Adam, double, double, double, double>);
  define(module, "adamw", new_optimizer<AdamW, double, double, double, double>);
  define(module, "lamb", new_optimizer<Lamb, double, double, double, double>);
  define(module, "adagrad", new_optimizer<AdaGrad, double, double>);
  define(module, "rmsprop", new_optimizer<RmsProp, double, double, double, double>);
  define(
      module, "minimize",
      +[](const Optimizer& self, const TensorFunction& loss) { return self.minimize([&] { return loss({}).at(0); }); });
  define(module, "scaled", Method<&Optimizer::scaled>::call);
  define(module, "step", Method<&Optimizer::step>::call);
  define(module, "state", Method<&Optimizer::state>::call);
  define(module, "linear_decay", scheduled<linear_decay, int64_t, int64_t, double>);
  define(module, "cosine_decay", scheduled<cosine_decay, int64_t, int64_t, double>);
  define(module, "step_decay", scheduled<step_decay, int64_t, double>);
}

void bind_distributed(nb::module_ module) {
  using namespace distributed;
  module.def("rank", rank, WithoutGil());
  module.def("size", size, WithoutGil());
  module.def("local_rank", local_rank, WithoutGil());
  module.def("local_device", [](const std::string& name) { return local_device(name); }, WithoutGil());
  define(module, "barrier", barrier);
  define(module, "all_reduce", all_reduce);
  define(module, "all_gather", all_gather);
  define(module, "reduce_scatter", reduce_scatter);
  define(module, "broadcast", broadcast);
}

}  // namespace

void bind_training(nb::module_& module) {
  bind_autograd(module.def_submodule("autograd"));
  bind_optim(module.def_submodule("optim"));
  bind_distributed(module.def_submodule("distributed"));
}

}  // namespace treadle::python

#include "treadle/nn.h"

#include "arrays.h"

namespace treadle::python {

// Beside those of arrays.h, where `define` looks them up. Options arrive as tuples of their fields.

static nn::PerAxis convert(nb::handle object, As<nn::PerAxis> /*unused*/) { return convert(object, As<Shape>()); }

template <class Field>
static Field field(nb::handle fields, int position) {
  return convert(nb::object(fields[position]), As<Field>());
}

static nn::Init convert(nb::handle object, As<nn::Init> /*unused*/) {
  return {field<random::Generator>(object, 0), field<DType>(object, 1)};
}

static nn::ConvOptions convert(nb::handle object, As<nn::ConvOptions> /*unused*/) {
  return {field<Shape>(object, 0), field<Shape>(object, 1), field<Shape>(object, 2), field<int64_t>(object, 3),
          field<Shape>(object, 4)};
}

static nn::PoolOptions convert(nb::handle object, As<nn::PoolOptions> /*unused*/) {
  return {field<std::optional<nn::PerAxis>>(object, 0), field<Shape>(object, 1), field<Shape>(object, 2),
          field<bool>(object, 3), field<bool>(object, 4)};
}

static nn::AttentionOptions convert(nb::handle object, As<nn::AttentionOptions> /*unused*/) {
  return {field<nn::OptionalTensor>(object, 0), field<bool>(object, 1), field<std::optional<double>>(object, 2)};
}

static nn::RecurrentOptions convert(nb::handle object, As<nn::RecurrentOptions> /*unused*/) {
  return {field<int64_t>(object, 0), field<bool>(object, 1), field<bool>(object, 2)};
}

static nn::ClassOptions convert(nb::handle object, As<nn::ClassOptions> /*unused*/) {
  return {field<nn::Reduction>(object, 0), field<nn::OptionalTensor>(object, 1), field<int64_t>(object, 2),
          field<double>(object, 3)};
}

namespace {

/// The Python layers hold their own tensors, which start as those of the C++ layers do.
template <class Layer, class... Settings>
NamedTensors new_state(const nn::Init& init, Settings... settings) {
  return Layer(init, settings...).state();
}

void bind_layers(nb::module_& module) {
  using namespace nn;
  define(module, "new_linear", new_state<Linear, int64_t, int64_t, bool>);
  define(module, "new_embedding", new_state<Embedding, int64_t, int64_t>);
  define(module, "new_conv", new_state<Conv, int64_t, int64_t, Shape, ConvOptions, bool>);
  define(module, "new_conv_transpose", new_state<ConvTranspose, int64_t, int64_t, Shape, ConvOptions, bool>);
  define(module, "new_norm", new_state<Norm, Shape, double, bool>);
  define(module, "new_batch_norm", new_state<BatchNorm, int64_t>);
  define(module, "new_attention", new_state<MultiheadAttention, int64_t, int64_t, bool>);
  define(module, "new_recurrent", new_state<Recurrent, Cell, int64_t, int64_t, RecurrentOptions, bool>);
}

void bind_layer_functions(nb::module_& module) {
  define(module, "linear", nn::linear);
  define(module, "embedding", nn::embedding);
  define(module, "conv", nn::conv);
  define(module, "conv_transpose", nn::conv_transpose);
  define(module, "max_pool", nn::max_pool);
  define(module, "avg_pool", nn::avg_pool);
  define(module, "resize", nn::resize);
  define(module, "layer_norm", nn::layer_norm);
  define(module, "rms_norm", nn::rms_norm);
  define(module, "group_norm", nn::group_norm);
  define(module, "batch_norm", nn::batch_norm);
  define(module, "dropout", nn::dropout);
  define(module, "gelu", nn::gelu);
  define(module, "silu", nn::silu);
  define(module, "softplus", nn::softplus);
  define(module, "leaky_relu", nn::leaky_relu);
  define(module, "log_softmax", nn::log_softmax);
  define(module, "attention", nn::attention);
  define(module, "multihead_attention", nn::multihead_attention);
  define(module, "recurrent", nn::recurrent);

  define(module, "cross_entropy", nn::cross_entropy);
  define(module, "nll_loss", nn::nll_loss);
  define(module, "binary_cross_entropy_with_logits", nn::binary_cross_entropy_with_logits);
  define(module, "kl_div", nn::kl_div);
  define(module, "mse_loss", nn::mse_loss);
  define(module, "l1_loss", nn::l1_loss);
  define(module, "huber_loss", nn::huber_loss);
}

/// It ends when it is told to, and not when Python collects it.
struct AutocastScope {
  explicit AutocastScope(nb::handle dtype) : scope(std::in_place, convert(dtype, As<std::optional<DType>>())) {}

  std::optional<nn::Autocast> scope;
};

}  // namespace

void bind_nn(nb::module_& parent) {
  nb::module_ module = parent.def_submodule("nn");
  bind_layers(module);
  bind_layer_functions(module);
  define(module, "save_checkpoint", nn::save_checkpoint);
  define(module, "load_checkpoint", nn::load_checkpoint);
  nb::class_<AutocastScope>(module, "Autocast")
      .def(nb::init<nb::handle>(), nb::arg().none())
      .def("end", [](AutocastScope& self) { self.scope.reset(); });
}

}  // namespace treadle::python

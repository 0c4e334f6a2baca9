#include <nanobind/stl/optional.h>

#include "arrays.h"
#include "treadle/fft.h"
#include "treadle/primitives.h"
#include "treadle/random.h"

namespace treadle::python {

// Beside those of arrays.h, where `define` looks it up.
static uint64_t convert(nb::handle object, As<uint64_t> /*unused*/) { return nb::cast<uint64_t>(object); }

template <>
constexpr bool is_bound<random::Sobol> = true;

namespace {

using TensorPair = std::pair<Tensor, Tensor>;

/// `call` is a function of a pair as one of a list.
template <auto function>
struct Adapted;

template <class... Parameters, TensorPair (*function)(Parameters...)>
struct Adapted<function> {
  static std::vector<Tensor> call(Parameters... arguments) {
    const TensorPair pair = function(arguments...);
    return {pair.first, pair.second};
  }
};

void bind_fft(nb::module_ module) {
  define(module, "fft", fft::fft);
  define(module, "ifft", fft::ifft);
  define(module, "rfft", fft::rfft);
  define(module, "irfft", fft::irfft);
  define(module, "hfft", fft::hfft);
  define(module, "ihfft", fft::ihfft);
  define(module, "fftn", fft::fftn);
  define(module, "ifftn", fft::ifftn);
  define(module, "rfftn", fft::rfftn);
  define(module, "irfftn", fft::irfftn);
  define(module, "fftfreq", fft::fftfreq);
  define(module, "rfftfreq", fft::rfftfreq);
  define(module, "fftshift", fft::fftshift);
  define(module, "ifftshift", fft::ifftshift);
  define(module, "dct", fft::dct);
  define(module, "idct", fft::idct);
  define(module, "fftconvolve", fft::fftconvolve);
  module.def("next_fast_len", fft::next_fast_len);
}

Tensor scan_with(const Tensor& x, primitives::Reduction reduction, int64_t axis, bool exclusive,
                 const std::optional<Tensor>& heads) {
  return primitives::scan(x, {reduction, axis, exclusive, heads});
}

void bind_primitives(nb::module_ module) {
  using namespace primitives;
  constexpr TensorPair (*even_histogram)(const Tensor&, int64_t, double, double) = histogram;
  define(module, "scan", scan_with);
  define(module, "segmented_reduce", segmented_reduce);
  define(module, "sort_pairs", Adapted<sort_pairs>::call);
  define(module, "top_k", Adapted<top_k>::call);
  define(module, "select", primitives::select);
  define(module, "partition", Adapted<partition>::call);
  define(module, "run_lengths", Adapted<run_lengths>::call);
  define(module, "bincount", bincount);
  define<Tensor, const Tensor&, const Tensor&>(module, "histogram", histogram);
  define(module, "even_histogram", Adapted<even_histogram>::call);
}

void bind_random(nb::module_ module) {
  using random::Generator;
  using random::Sobol;
  nb::class_<Generator>(module, "Generator")
      .def(
          "__init__",
          [](Generator* self, uint64_t seed, const Device& device, int engine) {
            new (self) Generator(seed, device, static_cast<random::Engine>(engine));
          },
          WithoutGil())
      .def("position", &Generator::position, WithoutGil());
  define(module, "advance", Method<&Generator::advance>::call);
  define(module, "state", Method<&Generator::state>::call);
  define(module, "bits", Method<&Generator::bits>::call);
  define(module, "integers", Method<&Generator::integers>::call);
  define(module, "random", Method<&Generator::random>::call);
  define(module, "uniform", Method<&Generator::uniform>::call);
  define(module, "normal", Method<&Generator::normal>::call);
  define(module, "lognormal", Method<&Generator::lognormal>::call);
  define(module, "exponential", Method<&Generator::exponential>::call);
  define(module, "gamma", Method<&Generator::gamma>::call);
  define(module, "poisson", Method<&Generator::poisson>::call);
  define(module, "binomial", Method<&Generator::binomial>::call);
  define(module, "choice", Method<&Generator::choice>::call);
  define(module, "categorical", Method<&Generator::categorical>::call);
  define(module, "permutation", Method<&Generator::permutation>::call);

  nb::class_<Sobol>(module, "Sobol").def(nb::init<int64_t, std::optional<uint64_t>, const Device&>(), WithoutGil());
  define(module, "sobol_points", Method<&Sobol::random>::call);
  define(module, "advance_sobol", Method<&Sobol::advance>::call);
}

}  // namespace

void bind_numerics(nb::module_& module) {
  bind_fft(module.def_submodule("fft"));
  bind_primitives(module.def_submodule("primitives"));
  bind_random(module.def_submodule("random"));
}

}  // namespace treadle::python

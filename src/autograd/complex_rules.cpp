// The formulas of the complex functions take cases apart, along the axes above all, so their steps have wrong slopes
// there. The functions that are not here follow from these by exchanging the parts.
#include "autograd/rules.h"
#include "ops/complex_math.h"

namespace treadle::autograd {
namespace {

using namespace ops;
using In = const Parts&;

Parts input_of(const Site& site, size_t position) { return {site.input(2 * position), site.input(2 * position + 1)}; }
Parts result_of(const Site& site) { return {site.result(0), site.result(1)}; }
Parts number_like(In z, double value) { return {scalar(z.real.dtype(), value)}; }

/// A holomorphic function turns and stretches by its slope; the transpose of that turns the other way.
Values by_slopes(const Site& site, std::initializer_list<Parts> slopes) {
  Values gradients;
  for (In slope : slopes) {
    const Parts gradient = Parts{site.cotangent(0), site.cotangent(1)} * conj(slope);
    gradients.insert(gradients.end(), {gradient.real, gradient.imaginary});
  }
  return gradients;
}

/// The rule of a function whose derivative is `slope(z, w, 1)`, where w is its result.
template <auto slope>
Values of_one(const Site& site) {
  const Parts z = input_of(site, 0);
  return by_slopes(site, {slope(z, result_of(site), number_like(z, 1))});
}

// Adding 1 in these ways keeps the sign of a zero imaginary part, and so the side of a cut.
Parts root_above(In z, double offset) { return sqrt(Parts{z.real + offset, z.imaginary}); }
Parts asin_slope(In z, In /*w*/, In one) { return one / (root_above(-z, 1) * root_above(z, 1)); }

Values pow_rule(const Site& site) {
  const Parts base = input_of(site, 0);
  const Parts exponent = input_of(site, 1);
  const Parts one = number_like(base, 1);
  const Parts lower = where(is_nonzero(exponent), exponent - one, number_like(base, 0));
  return by_slopes(site, {exponent * pow(base, lower), result_of(site) * log(where(is_nonzero(base), base, one))});
}

}  // namespace

std::map<std::string_view, Rule> complex_rules() {
  return {
      {"complex_sqrt", of_one<[](In, In w, In one) { return one / (w + w); }>},
      {"complex_exp", of_one<[](In, In w, In) { return w; }>},
      {"complex_expm1", of_one<[](In z, In, In) { return exp(z); }>},
      {"complex_log", of_one<[](In z, In, In one) { return one / z; }>},
      {"complex_log1p", of_one<[](In z, In, In one) { return one / (one + z); }>},
      {"complex_pow", pow_rule},
      {"complex_sinh", of_one<[](In z, In, In) { return cosh(z); }>},
      {"complex_cosh", of_one<[](In z, In, In) { return sinh(z); }>},
      {"complex_tanh", of_one<[](In, In w, In one) { return (one - w) * (one + w); }>},
      {"complex_asin", of_one<asin_slope>},
      {"complex_acos", of_one<[](In z, In w, In one) { return -asin_slope(z, w, one); }>},
      {"complex_acosh", of_one<[](In z, In, In one) { return one / (root_above(z, -1) * root_above(z, 1)); }>},
      {"complex_atanh", of_one<[](In z, In, In one) { return one / ((one - z) * (one + z)); }>},
  };
}

}  // namespace treadle::autograd

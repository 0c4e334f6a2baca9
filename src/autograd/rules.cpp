#include "autograd/rules.h"

#include <numbers>

#include "graph/primitives/parts.h"
#include "graph/primitives/views.h"
#include "ops/arithmetic.h"
#include "ops/math.h"
#include "ops/nn.h"
#include "ops/parts.h"

namespace treadle::autograd {
namespace {

using namespace ops;
using namespace std::numbers;
using In = const Value&;

/// The rule of an elementwise function whose derivative is `slope(x, y)`, where y is its result.
template <auto slope>
Values of_one(const Site& site) {
  return {widen(site.cotangent()) * slope(widen(site.input(0)), widen(site.result()))};
}

/// Likewise for two operands: `slopes(a, b, y)` gives both derivatives.
template <auto slopes>
Values of_two(const Site& site) {
  const Value cotangent = widen(site.cotangent());
  const Values both = slopes(widen(site.input(0)), widen(site.input(1)), widen(site.result()));
  return {cotangent * both[0], cotangent * both[1]};
}

Values flat(const Site& /*site*/) { return {}; }
Values passing(const Site& site) { return {site.cotangent()}; }

/// For a choice of the greater of `a` and `b`. Equal ones share.
Values choosing(const Value& cotangent, In a, In b) {
  const Value share = where(equal(a, b), cotangent * 0.5, cotangent);
  return {where(a < b, 0, share), where(b < a, 0, share)};
}

Value gelu_slope(In x, In /*y*/) {
  return 0.5 * (1 + erf(x * (1 / sqrt2))) + x * exp(x * x * -0.5) * (inv_sqrtpi / sqrt2);
}

Values gelu_tanh_rule(const Site& site) {
  constexpr double factor = 2 * sqrt2 * inv_sqrtpi;
  const Value x = widen(site.input(0));
  const Value gate = gelu_tanh_gate(x, site.value.dtype());
  return {widen(site.cotangent()) * gate * (1 + x * (1 - gate) * (x * x * (3 * gelu_cubic * factor) + factor))};
}

Value silu_slope(In x, In /*y*/) {
  const Value gate = sigmoid(x);
  return gate * (1 + x * (1 - gate));
}

Values pow_slopes(In a, In b, In y) {
  return {b * pow(a, where(equal(b, 0), 0, b - 1)), y * log(where(equal(a, 0), 1, a))};
}

Values remainder_slopes(In a, In b, In y) { return {scalar(a.dtype(), 1), round((y - a) / b)}; }

Values atan2_slopes(In rise, In run, In /*y*/) {
  const Value length = hypot(rise, run);
  const Value divisor = where(equal(length, 0), 1, length);
  return {run / divisor / divisor, -rise / divisor / divisor};
}

Values hypot_slopes(In a, In b, In y) {
  const Value divisor = where(equal(y, 0), 1, y);
  return {a / divisor, b / divisor};
}

Values logaddexp_slopes(In a, In b, In /*y*/) {
  const Value gap = where(equal(a, b) & is_inf(a), 0, a - b);
  return {sigmoid(gap), sigmoid(-gap)};
}

Values transpose_rule(const Site& site) {
  const sym::AxisOrder back = sym::inverse_permutation(site.primitive<graph::Transpose>().axes);
  return {transpose(site.cotangent(), {back.begin(), back.end()})};
}

Values part_rule(const Site& site) {
  const Value zeros = or_zeros({}, site.value);
  const bool is_real = site.primitive<graph::Part>().which == 0;
  return {interleave(is_real ? Parts{site.cotangent(), zeros} : Parts{zeros, site.cotangent()})};
}

Values interleave_rule(const Site& site) {
  const Parts parts = deinterleave(site.cotangent());
  return {parts.real, parts.imaginary};
}

std::map<std::string_view, Rule> real_rules() {
  using At = const Site&;
  return {
      {"add", [](At s) { return Values{s.cotangent(), s.cotangent()}; }},
      {"subtract", [](At s) { return Values{s.cotangent(), -s.cotangent()}; }},
      {"multiply", [](At s) { return Values{s.cotangent() * s.input(1), s.cotangent() * s.input(0)}; }},
      {"divide", of_two<[](In, In b, In y) { return Values{1 / b, -y / b}; }>},
      {"negate", [](At s) { return Values{-s.cotangent()}; }},
      {"max", [](At s) { return choosing(s.cotangent(), s.input(0), s.input(1)); }},
      {"min", [](At s) { return choosing(s.cotangent(), s.input(1), s.input(0)); }},
      {"select",
       [](At s) { return Values{{}, where(s.input(0), s.cotangent(), 0), where(s.input(0), 0, s.cotangent())}; }},
      {"cast", passing},
      {"pow", of_two<pow_slopes>},
      {"remainder", of_two<remainder_slopes>},
      {"atan2", of_two<atan2_slopes>},
      {"hypot", of_two<hypot_slopes>},
      {"logaddexp", of_two<logaddexp_slopes>},
      {"floor", flat},
      {"ceil", flat},
      {"trunc", flat},
      {"round", flat},
      {"sign", flat},

      {"abs", of_one<[](In x, In) { return sign(x); }>},
      {"sqrt", of_one<[](In, In y) { return 0.5 / y; }>},
      {"exp", of_one<[](In, In y) { return y; }>},
      {"expm1", of_one<[](In x, In) { return exp(x); }>},
      {"log", of_one<[](In x, In) { return 1 / x; }>},
      {"log1p", of_one<[](In x, In) { return 1 / (1 + x); }>},
      {"log2", of_one<[](In x, In) { return log2e / x; }>},
      {"log10", of_one<[](In x, In) { return log10e / x; }>},
      {"sin", of_one<[](In x, In) { return cos(x); }>},
      {"cos", of_one<[](In x, In) { return -sin(x); }>},
      {"tan", of_one<[](In, In y) { return 1 + y * y; }>},
      {"asin", of_one<[](In x, In) { return 1 / sqrt((1 - x) * (1 + x)); }>},
      {"acos", of_one<[](In x, In) { return -1 / sqrt((1 - x) * (1 + x)); }>},
      {"atan", of_one<[](In x, In) { return 1 / (1 + x * x); }>},
      {"sinh", of_one<[](In x, In) { return cosh(x); }>},
      {"cosh", of_one<[](In x, In) { return sinh(x); }>},
      {"tanh", of_one<[](In, In y) { return (1 - y) * (1 + y); }>},
      {"asinh", of_one<[](In x, In) { return 1 / hypot(x, scalar(x.dtype(), 1)); }>},
      {"acosh", of_one<[](In x, In) { return 1 / (sqrt(x - 1) * sqrt(x + 1)); }>},
      {"atanh", of_one<[](In x, In) { return 1 / ((1 - x) * (1 + x)); }>},
      {"erf", of_one<[](In x, In) { return exp(-x * x) * (2 * inv_sqrtpi); }>},

      {"relu", [](At s) { return Values{where(s.result() > 0, s.cotangent(), 0)}; }},
      {"sigmoid", of_one<[](In, In y) { return y * (1 - y); }>},
      {"softplus", of_one<[](In x, In) { return sigmoid(x); }>},
      {"silu", of_one<silu_slope>},
      {"gelu", of_one<gelu_slope>},
      {"gelu_tanh", gelu_tanh_rule},

      {"reshape", [](At s) { return Values{reshape(s.cotangent(), s.shape(0))}; }},
      {"transpose", transpose_rule},
      {"broadcast", passing},
      {"part", part_rule},
      {"interleave", interleave_rule},
      {"reindex", reindex_rule},
      {"concat", concat_rule},
      {"gather", gather_rule},
      {"scatter", scatter_rule},
      {"sort", sort_rule},

      {"reduce_sum", [](At s) { return Values{broadcast_to(s.cotangent(), s.shape(0))}; }},
      {"reduce_max", extreme_rule},
      {"reduce_min", extreme_rule},
      {"reduce_product", product_rule},
      {"scan", scan_rule},
      {"softmax", softmax_rule},
      {"log_softmax", log_softmax_rule},
      {"normalize", norm_rule},

      {"matmul", matmul_rule},
      {"conv", conv_rule},
      {"conv_transpose", conv_transpose_rule},
      {"conv_weights", conv_weights_rule},
      {"pool", pool_rule},
      {"unpool", unpool_rule},
      {"fft", fft_rule},
      {"attention", attention_rule},
      {"recurrent", recurrent_rule},
      {"custom", [](At s) { return s.details<CustomRule>()(s); }},
  };
}

}  // namespace

const std::map<std::string_view, Rule>& rules() {
  static const auto table = [] {
    auto all = real_rules();
    all.merge(complex_rules());
    return all;
  }();
  return table;
}

}  // namespace treadle::autograd

#include <cfloat>
#include <cmath>

#include "base/dtype.h"
#include "base/error.h"
#include "base/math.h"
#include "base/scalar.h"
#include "lazy/defer.h"
#include "ops/draws.h"
#include "ops/views.h"
#include "random/cursor.h"
#include "runtime/array.h"
#include "treadle/array.h"
#include "treadle/random.h"

namespace treadle::random {
namespace {

using kernels::Recurrence;
using ops::Distribution;

/// The parameter, if it is a number and not a tensor. Extended precision holds any 64-bit integer.
std::optional<long double> number_in(const TensorLike& parameter) {
  if (parameter.literal() == nullptr) return std::nullopt;
  return std::visit(
      [](auto number) -> long double {
        if constexpr (std::is_arithmetic_v<decltype(number)>) return number;
        fail("a distribution's parameters must be real");
      },
      parameter.literal()->value);
}

void require_within(const TensorLike& parameter, double least, double most, std::string_view what) {
  const std::optional<long double> given = number_in(parameter);
  if (!given) return;
  const auto number = static_cast<double>(*given);
  require(number >= least && number <= most && std::isfinite(number), "{} must be finite and from {} to {}, got {}",
          what, least, most, number);
}

ops::Value drawn(const ops::Value& state, const Recurrence* recurrence, const ops::Value& jumps,
                 std::optional<Distribution> distribution, DType dtype, const ops::Shape& shape,
                 const std::vector<ops::Value>& parameters) {
  const ops::Expr count = sym::product(shape);
  if (!distribution) return ops::reshape(ops::random_words(state, recurrence, jumps, count), shape);
  const ops::Value words = ops::random_words(state, recurrence, jumps, ops::words_to_draw(*distribution, dtype, count));
  return ops::draw(words, *distribution, dtype, shape, parameters);
}

}  // namespace

struct Generator::State {
  State(uint64_t seed, const Device& device, Engine engine) : cursor(seed, device) {
    if (engine == Engine::philox) return;
    recurrence = engine == Engine::xorwow ? &kernels::xorwow() : &kernels::mrg32k3a();
    const Shape shape{Recurrence::jump_digits, Recurrence::jump_radix, std::ssize(recurrence->step)};
    jumps = Tensor(tabulate_jumps(*recurrence), shape).to(device);
  }

  const Device& device() const { return cursor.device(); }

  /// With no distribution, the words themselves.
  Tensor draw(std::optional<Distribution> distribution, DType dtype, const Shape& shape,
              const std::vector<Tensor>& parameters = {}) {
    const int64_t count = runtime::checked_bytes(dtype, shape) / byte_width(dtype);
    const int64_t words = distribution ? sym::constant_of(ops::words_to_draw(*distribution, dtype, count)) : count;
    const Tensor state = cursor.take(recurrence != nullptr ? words : ceil_div(words, 4));
    return lazy::defer("random", drawn, state, recurrence, jumps, distribution, dtype, shape, parameters);
  }

  /// A parameter as a tensor that broadcasts to `shape`.
  Tensor tensor(const TensorLike& parameter, DType dtype, const Shape& shape) const {
    if (parameter.literal() != nullptr) return full({}, *parameter.literal(), {dtype, device()});
    const Tensor& given = *parameter.tensor();
    require(broadcast_shapes(given.shape(), shape) == shape, "a parameter of shape {} does not broadcast to {}",
            given.shape(), shape);
    return astype(given.device() ? given : given.to(device()), dtype);
  }

  /// `x` times a `scale` that must not be negative.
  Tensor scaled(const Tensor& x, const TensorLike& scale) const {
    if (number_in(scale) == 1) return x;
    const Tensor factor = tensor(scale, x.dtype(), x.shape());
    return x * (scale.literal() != nullptr ? factor : where(factor >= 0, factor, NAN));
  }

  Cursor cursor;
  const Recurrence* recurrence = nullptr;
  std::optional<Tensor> jumps;
};

Generator::Generator(uint64_t seed, const Device& device, Engine engine)
    : state_(std::make_shared<State>(seed, device, engine)) {}

uint64_t Generator::position() const { return state_->cursor.position(); }
Tensor Generator::state() const { return state_->cursor.state(); }
void Generator::advance(uint64_t steps) { state_->cursor.take(steps); }

Tensor Generator::bits(const Shape& shape) { return state_->draw(std::nullopt, DType::u32, shape); }

Tensor Generator::integers(const Shape& shape, const TensorLike& lowest, const TensorLike& highest, DType dtype) {
  require(is_integer(dtype) && bit_width(dtype) >= 8, "random integers need an integer type, got {}", dtype);
  require(!(number_in(lowest).value_or(NAN) > number_in(highest).value_or(NAN)), "the range of integers is empty");
  // Unsigned arithmetic wraps, so it spans any range.
  const DType word = bit_width(dtype) == 64 ? DType::u64 : DType::u32;
  const Tensor first = astype(state_->tensor(lowest, dtype, shape), word);
  const Tensor last = astype(state_->tensor(highest, dtype, shape), word);
  const Tensor drawn = first + state_->draw(Distribution::integer, word, shape, {last - first});
  if (number_in(lowest) && number_in(highest)) return astype(drawn, dtype);
  const Tensor least = astype(first, dtype);
  const Tensor greatest = astype(last, dtype);
  const auto has_wrapped = [](const Tensor& bound, const TensorLike& given) {
    return not_equal(bound, given.tensor() != nullptr && is_integer(given.tensor()->dtype()) ? given : bound);
  };
  const Tensor is_bad = (least > greatest) | has_wrapped(least, lowest) | has_wrapped(greatest, highest);
  return astype(where(is_bad, ~zeros_like(drawn), drawn), dtype);
}

Tensor Generator::random(const Shape& shape, Type dtype) {
  return state_->draw(Distribution::uniform, real_type(dtype, state_->device()), shape);
}

Tensor Generator::uniform(const Shape& shape, const TensorLike& low, const TensorLike& high, Type dtype) {
  require_within(low, -HUGE_VAL, HUGE_VAL, "the lower end");
  require_within(high, -HUGE_VAL, HUGE_VAL, "the upper end");
  const DType real = real_type(dtype, state_->device());
  require(real == DType::f64 || std::abs(number_in(high).value_or(0) - number_in(low).value_or(0)) <= FLT_MAX,
          "the range is wider than float32 holds");
  const Tensor start = state_->tensor(low, real, shape);
  const Tensor width = state_->tensor(high, real, shape) - start;
  return start + width * random(shape, real);
}

Tensor Generator::normal(const Shape& shape, const TensorLike& mean, const TensorLike& deviation, Type dtype) {
  require_within(deviation, 0, HUGE_VAL, "the deviation");
  const DType real = real_type(dtype, state_->device());
  const Tensor centred = state_->scaled(state_->draw(Distribution::normal, real, shape), deviation);
  return number_in(mean) == 0 ? centred : centred + state_->tensor(mean, real, shape);
}

Tensor Generator::lognormal(const Shape& shape, const TensorLike& mean, const TensorLike& deviation, Type dtype) {
  return exp(normal(shape, mean, deviation, dtype));
}

Tensor Generator::exponential(const Shape& shape, const TensorLike& scale, Type dtype) {
  require_within(scale, 0, HUGE_VAL, "the scale");
  const DType real = real_type(dtype, state_->device());
  return state_->scaled(abs(log(state_->draw(Distribution::positive_uniform, real, shape))), scale);
}

Tensor Generator::gamma(const Shape& shape, const TensorLike& concentration, const TensorLike& scale, Type dtype) {
  require_within(concentration, 0, HUGE_VAL, "the shape parameter");
  require_within(scale, 0, HUGE_VAL, "the scale");
  const DType real = real_type(dtype, state_->device());
  return state_->scaled(state_->draw(Distribution::gamma, real, shape, {state_->tensor(concentration, real, shape)}),
                        scale);
}

Tensor Generator::poisson(const Shape& shape, const TensorLike& rate) {
  require_within(rate, 0, 0x1p62, "the rate");
  return state_->draw(Distribution::poisson, DType::i64, shape,
                      {state_->tensor(rate, default_float(state_->device()), shape)});
}

Tensor Generator::binomial(const Shape& shape, const TensorLike& trials, const TensorLike& probability) {
  require_within(trials, 0, 0x1p62, "the number of trials");
  require_within(probability, 0, 1, "the probability");
  return state_->draw(
      Distribution::binomial, DType::i64, shape,
      {state_->tensor(trials, DType::i64, shape), state_->tensor(probability, default_float(state_->device()), shape)});
}

Tensor Generator::choice(const Shape& shape, const Tensor& weights) {
  require(weights.shape().size() == 1 && weights.size() > 0,
          "the weights must be a vector with an element, got the shape {}", weights.shape());
  const Tensor real = state_->tensor(weights, default_float(state_->device()), weights.shape());
  const Tensor largest = max(real);
  // Sums of integers are exact, so a weight of zero is never chosen.
  const Tensor bounds =
      cumulative_sum(astype(real / largest * (0x1p62 / static_cast<double>(weights.size())), DType::i64), 0);
  const Tensor chosen = searchsorted(bounds, integers(shape, 0, index(bounds, {-1}) - 1), SearchSide::right);
  return where((min(real) >= 0) & (largest > 0) & isfinite(largest), chosen, -1);
}

Tensor Generator::categorical(const Tensor& logits) {
  require(is_float(logits.dtype()), "the logits must be floats, got {}", logits.dtype());
  const DType real = compute_type(logits.dtype());
  // The first of exponential arrivals at these rates. No wait is zero, or an impossible class could tie.
  const Tensor waits = maximum(exponential(logits.shape(), 1, real), real == DType::f64 ? 0x1p-54 : 0x1p-25);
  const Tensor scores = state_->tensor(logits, real, logits.shape());
  // Beside large logits the waits would be rounded away.
  const Tensor greatest = max(scores, -1, true);
  return where(squeeze(greatest, -1) > -HUGE_VAL, argmax(scores - greatest - log(waits), -1), -1);
}

Tensor Generator::permutation(int64_t count) { return argsort(integers({count}, 0, UINT64_MAX, DType::u64)); }

}  // namespace treadle::random

// The distributions that take an unknown number of words.
#include <cmath>
#include <numbers>

#include "kernels/random/distributions.h"
#include "kernels/random/philox.h"

namespace treadle::kernels {
namespace {

/// Below this mean, counts are made by adding up waiting times, which is exact however small the mean.
constexpr double least_rejected_mean = 10;

/// Calls `attempt` with fresh words until it gives true. Invalid parameters may never succeed, so there is a limit,
/// which valid ones reach less often than once in 2^100 draws.
void try_until(const Builder& k, const std::array<Value, 2>& key, FunctionRef<Value(Words)> attempt) {
  constexpr int most_attempts = 128;
  const Variable number = k.variable(k.value(DType::u32, 0));
  k.do_while([&] {
    const Value own = number.get();
    number.set(own + 1);
    int taken = 0;
    const Value succeeded = attempt([&] {
      const int word = taken++;
      return philox(k, {own, word / 4, 0, 0}, key)[word % 4];
    });
    return ~succeeded & (own < most_attempts);
  });
}

/// log(1 + x), accurate near zero.
Value log_one_plus(const Value& x) {
  const Value sum = 1 + x;
  return select(equal(sum, 1), x, log(sum) * (x / (sum - 1)));
}

/// log(count!) less Stirling's approximation, for a count of at least 1.
Value stirling_error(const Value& count) {
  constexpr int first_in_series = 10;
  const Value inverse = 1 / count;
  const Value square = inverse * inverse;
  Value error = inverse * (1.0 / 12 - square * (1.0 / 360 - square * (1.0 / 1260 - square * (1.0 / 1680))));
  double log_factorial = 0;
  for (int n = 1; n < first_in_series; ++n) {
    log_factorial += std::log(n);
    const double stirling = (n + 0.5) * std::log(n) - n + std::log(2 * std::numbers::pi) / 2;
    error = select(abs(count - n) < 0.5, log_factorial - stirling, error);
  }
  return error;
}

/// The logarithm of Poisson's probability of `mean + excess`, in Loader's form, in which no large terms cancel.
Value log_poisson(const Value& mean, const Value& excess) {
  const Value count = mean + excess;
  const Value ratio = excess / (count + mean);
  const Value square = ratio * ratio;
  Value series = 1.0 / 13;
  for (int odd = 11; odd >= 3; odd -= 2) series = fma(square, series, 1.0 / odd);
  const Value deviance =
      select(abs(ratio) < 0.1, ratio * (excess + 2 * count * square * series), count * log(count / mean) - excess);
  return select(count < 0.5, -mean, -deviance - stirling_error(count) - log(2 * std::numbers::pi * count) / 2);
}

/// How many arrivals come by the time `end`, if `wait` makes the time between two from a standard exponential.
Value count_arrivals(const Builder& k, const std::array<Value, 2>& key, const Value& end,
                     FunctionRef<Value(const Value&)> wait) {
  const Variable time = k.variable(k.value(end.dtype(), 0));
  const Variable count = k.variable(k.value(DType::i32, 0));
  try_until(k, key, [&](Words words) {
    // The shortest waits decide the smallest means, so they get 64 bits in any type.
    const Value coarse = cast(words(), end.dtype());
    const Value fraction = (coarse + (cast(words(), end.dtype()) + 0.5) * 0x1p-32) * 0x1p-32;
    time.set(time.get() + wait(-log_one_plus(-fraction)));
    const Value arrives = time.get() <= end;
    count.set(count.get() + cast(arrives, DType::i32));
    return ~arrives;
  });
  return cast(count.get(), DType::i64);
}

/// Hörmann's hat for transformed rejection.
struct Hat {
  Value mean;
  Value a;
  Value b;
  double shift;
  Value height;
};

/// `log_mass` gets a count less the mean, and gives minus infinity where there is no such count. Counts are kept
/// apart from the mean's whole part, so that those beyond a float's integers are all reached.
Value transformed_rejection(const Builder& k, const std::array<Value, 2>& key, const Hat& hat,
                            FunctionRef<Value(const Value&)> log_mass) {
  const DType real = hat.mean.dtype();
  const Value fraction = hat.mean - floor(hat.mean);
  const Variable offset = k.variable(k.value(real, 0));
  try_until(k, key, [&](Words words) {
    const Value u = draw_uniform(words, real) - 0.5;
    const Value margin = max(0.5 - abs(u), 0x1p-25);
    offset.set(floor((2 * hat.a / margin + hat.b) * u + fraction + hat.shift));
    const Value level = draw_positive_uniform(words, real) * hat.height / (hat.a / (margin * margin) + hat.b);
    return (floor(hat.mean) + offset.get() >= 0) & (log(level) <= log_mass(offset.get() - fraction));
  });
  return cast(floor(hat.mean), DType::i64) + cast(offset.get(), DType::i64);
}

/// -1 unless `is_valid`, and else a count by the method that suits the mean.
Value count_by_mean(const Builder& k, const Value& is_valid, const Value& mean, FunctionRef<Value()> small,
                    FunctionRef<Value()> large) {
  const Variable count = k.variable(k.value(DType::i64, -1));
  k.when(is_valid,
         [&] { k.when(mean < least_rejected_mean, [&] { count.set(small()); }, [&] { count.set(large()); }); });
  return count.get();
}

}  // namespace

/// Marsaglia and Tsang's method. A shape below 1 is raised by 1, and the draw scaled back.
Value draw_gamma(const Builder& k, Words words, const Value& shape) {
  const DType real = shape.dtype();
  const Value is_valid = (shape >= 0) & (shape < HUGE_VAL);
  const Value d = select(is_valid, select(shape < 1, shape + 1, shape), 1) - 1.0 / 3;
  const Variable result = k.variable(d);
  try_until(k, {words(), words()}, [&](Words fresh) {
    const Value normal = draw_normals(fresh, real)[0];
    const Value t = max(normal / sqrt(9 * d), -1);
    const Value level = log(draw_positive_uniform(fresh, real));
    const Value lowered = exp(log(draw_positive_uniform(fresh, real)) / shape);
    result.set(d * (1 + t) * (1 + t) * (1 + t) * select(shape < 1, lowered, 1));
    return (t > -1) & (level < normal * normal / 2 + d * (3 * (log_one_plus(t) - t) - t * t * (3 + t)));
  });
  return select(is_valid, select(shape > 0, result.get(), 0), NAN);
}

Value draw_poisson(const Builder& k, Words words, const Value& rate) {
  const std::array key{words(), words()};
  const auto small = [&] { return count_arrivals(k, key, rate, [](const Value& wait) { return wait; }); };
  const auto large = [&] {
    const Value b = 0.931 + 2.53 * sqrt(rate);
    return transformed_rejection(k, key, {rate, 0.02483 * b - 0.059, b, 0.43, 1.1239 + 1.1328 / (b - 3.4)},
                                 [&](const Value& excess) { return log_poisson(rate, excess); });
  };
  return count_by_mean(k, (rate >= 0) & (rate <= 0x1p62), rate, small, large);
}

Value draw_binomial(const Builder& k, Words words, const Value& trials, const Value& probability) {
  const std::array key{words(), words()};
  // The rarer outcome is counted.
  const Value p = min(probability, 1 - probability);
  const Value n = cast(trials, p.dtype());
  const Value mean = n * p;
  const auto small = [&] {
    return count_arrivals(k, key, n, [&](const Value& wait) { return floor(wait / abs(log_one_plus(-p))) + 1; });
  };
  const auto large = [&] {
    // A binomial's probabilities are proportional to the product of two of Poisson's.
    const auto log_mass = [&](const Value& excess) {
      return log_poisson(mean, excess) + log_poisson(n - mean, -excess);
    };
    const Value at_mode = log_mass(floor(mean - floor(mean) + p) - (mean - floor(mean)));
    const Value deviation = sqrt(mean * (1 - p));
    const Value b = 1.15 + 2.53 * deviation;
    const Hat hat{mean, 0.0248 * b + 0.01 * p - 0.0873, b, 0.5, (2.83 + 5.1 / b) * deviation};
    return transformed_rejection(k, key, hat, [&](const Value& excess) {
      return select(excess < n - mean + 0.5, log_mass(excess) - at_mode, -HUGE_VAL);
    });
  };
  const Value rarer = count_by_mean(k, (trials >= 0) & (p >= 0), mean, small, large);
  return select((probability > 0.5) & (rarer >= 0), trials - rarer, rarer);
}

}  // namespace treadle::kernels

#include <numbers>

#include "base/error.h"
#include "treadle/array.h"
#include "treadle/optim.h"

namespace treadle::optim {
namespace {

/// `falling` goes from 1 to 0 as its argument goes from 0 to 1.
Schedule after_warmup(int64_t steps, int64_t warmup, double last, Tensor (*falling)(const Tensor&)) {
  require(warmup >= 0 && warmup <= steps, "the warm-up must take from 0 to all {} steps, got {}", steps, warmup);
  return [=](const Tensor& step) {
    const Tensor progress = clip((step - warmup) / std::max<int64_t>(steps - warmup, 1), 0, 1);
    return where(step < warmup, (step + 1) / std::max<int64_t>(warmup, 1), last + (1 - last) * falling(progress));
  };
}

}  // namespace

Schedule linear_decay(int64_t steps, int64_t warmup, double last) {
  return after_warmup(steps, warmup, last, [](const Tensor& progress) { return 1 - progress; });
}

Schedule cosine_decay(int64_t steps, int64_t warmup, double last) {
  return after_warmup(steps, warmup, last,
                      [](const Tensor& progress) { return square(cos(progress * (std::numbers::pi / 2))); });
}

Schedule step_decay(int64_t every, double factor) {
  require(every > 0 && factor > 0, "the interval and the factor must be positive, got {} and {}", every, factor);
  return [=](const Tensor& step) { return pow(factor, floor_divide(step, every)); };
}

}  // namespace treadle::optim

#include "kernels/random/sobol.h"

#include "base/error.h"
#include "lazy/defer.h"
#include "ops/draws.h"
#include "random/cursor.h"
#include "treadle/random.h"

namespace treadle::random {

struct Sobol::State {
  State(int dimensions, std::optional<uint64_t> seed, const Device& device)
      : cursor(seed.value_or(0), device),
        directions(Tensor(kernels::sobol_directions(dimensions), {kernels::sobol_bits, dimensions}).to(device)),
        scrambled(seed.has_value()) {}

  Cursor cursor;
  Tensor directions;
  bool scrambled;
};

Sobol::Sobol(int64_t dimensions, std::optional<uint64_t> seed, const Device& device) {
  require(dimensions > 0 && dimensions <= kernels::most_sobol_dimensions,
          "Sobol points have 1 to {} dimensions, got {}", kernels::most_sobol_dimensions, dimensions);
  state_ = std::make_shared<State>(static_cast<int>(dimensions), seed, device);
}

Tensor Sobol::random(int64_t count, std::optional<DType> dtype) {
  require(count >= 0, "the number of points cannot be negative, got {}", count);
  const DType real = real_type(dtype, state_->cursor.device());
  return lazy::defer("sobol", ops::sobol_points, state_->cursor.take(count), state_->directions, count,
                     state_->scrambled, real);
}

void Sobol::advance(uint64_t points) { state_->cursor.take(points); }

}  // namespace treadle::random

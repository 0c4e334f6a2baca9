#include "random/cursor.h"

#include "base/error.h"
#include "lazy/defer.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "treadle/array.h"

namespace treadle::random {
namespace {

ops::Value moved_on(const ops::Value& state, const ops::Value& steps) {
  return ops::operator+(state, ops::operator*(ops::iota(DType::u64, {2}, 0), steps));
}

}  // namespace

Cursor::Cursor(uint64_t seed, const Device& device)
    : device_(device), state_(Tensor(std::vector<uint64_t>{seed, 0}, {2}).to(device)) {}

uint64_t Cursor::position() const { return state_.to_vector<uint64_t>()[1]; }

Tensor Cursor::take(uint64_t steps) {
  const std::lock_guard lock(mutex_);
  Tensor before = copy(state_);
  copyto(state_, lazy::defer("advance", moved_on, before, full({}, steps, {DType::u64, device_})));
  // Left pending, the additions would pile up in every later draw's kernel.
  eval(state_);
  return before;
}

DType real_type(std::optional<DType> dtype, const Device& device) {
  const DType real = dtype.value_or(default_float(device));
  require(real == DType::f32 || real == DType::f64, "random floats are float32 or float64, got {}; cast the result",
          real);
  return real;
}

}  // namespace treadle::random

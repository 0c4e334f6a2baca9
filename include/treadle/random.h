#pragma once

#include <memory>

#include "treadle/array/types.h"

/// Random numbers, made on the device. A seed gives the same words on every device.
namespace treadle::random {

/// Philox4x32-10 is the fastest, and its draws fuse into whatever reads them.
enum class Engine : uint8_t { philox, xorwow, mrg32k3a };

/// A stream of random words, and draws from it. Its state lives on the device, so a compiled function draws afresh in
/// each call. Copies share the state, and any thread may draw.
///
/// Parameters broadcast to `shape`. A number outside a distribution's domain throws; such an element of a tensor gives
/// NaN, or -1 for a count or a choice. Floats are float32 or float64, by default the device's `default_float`.
class TREADLE_API Generator {
 public:
  using Type = std::optional<DType>;

  explicit Generator(uint64_t seed, const Device& device = Device(), Engine engine = Engine::philox);

  /// The steps taken so far, which waits for the device. A step is a word, or for Philox a block of four.
  uint64_t position() const;
  /// Skips steps, in constant time. The position wraps at 2^64.
  void advance(uint64_t steps);

  /// The seed and the position, as two uint64 on the device: for checkpoints. Assigning to it moves the generator.
  Tensor state() const;

  /// The next words, as uint32.
  Tensor bits(const Shape& shape);
  /// From `lowest` to `highest`, both included.
  Tensor integers(const Shape& shape, const TensorLike& lowest, const TensorLike& highest, DType dtype = DType::i64);

  /// From 0 up to but not including 1.
  Tensor random(const Shape& shape, Type dtype = {});
  Tensor uniform(const Shape& shape, const TensorLike& low, const TensorLike& high, Type dtype = {});
  Tensor normal(const Shape& shape, const TensorLike& mean = 0, const TensorLike& deviation = 1, Type dtype = {});
  /// The mean and the deviation are those of the logarithm.
  Tensor lognormal(const Shape& shape, const TensorLike& mean = 0, const TensorLike& deviation = 1, Type dtype = {});
  Tensor exponential(const Shape& shape, const TensorLike& scale = 1, Type dtype = {});
  Tensor gamma(const Shape& shape, const TensorLike& concentration, const TensorLike& scale = 1, Type dtype = {});

  // These give int64.
  Tensor poisson(const Shape& shape, const TensorLike& rate);
  Tensor binomial(const Shape& shape, const TensorLike& trials, const TensorLike& probability);
  /// Positions in the vector `weights`, each as likely as its weight is large.
  Tensor choice(const Shape& shape, const Tensor& weights);
  /// One position along the last axis for each line, with the probabilities `softmax(logits)`.
  Tensor categorical(const Tensor& logits);
  /// 0 to `count - 1`, shuffled.
  Tensor permutation(int64_t count);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Sobol's low-discrepancy sequence of up to 2^32 points in up to 21,201 dimensions, in Gray-code order.
class TREADLE_API Sobol {
 public:
  /// With a seed, the points are scrambled.
  Sobol(int64_t dimensions, std::optional<uint64_t> seed, const Device& device = Device());

  /// The next `count` points, as rows of numbers from 0 up to but not including 1.
  Tensor random(int64_t count, std::optional<DType> dtype = {});
  void advance(uint64_t points);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace treadle::random

#pragma once

#include "kernels/family.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {

enum class PoolStatistic : uint8_t {
  sum,
  mean,  ///< Of the taps inside the input, and those in padding that counts; never of those beyond.
  max,
  position_of_max,  ///< The first one's coordinates, weighted by `position_stride`; -1 if the window is all padding.
};

/// How the window slides along one axis. Batch and channel axes have a window of 1. Any field may be symbolic.
struct PoolAxis {
  Index input;
  Index output;
  Index window = 1;
  Index stride = 1;
  Index dilation = 1;
  Index pad_before = 0;
  Index pad_after = 0;
  Index position_stride = 0;
  Condition counts_padding = false;

  /// The coordinate in the input of one tap of one output.
  Index tap(const Index& at, const Index& number) const { return at * stride - pad_before + number * dilation; }
  /// The inputs from the first tap of one output to the last tap of a run of `outputs`.
  Index span(const Index& outputs) const { return (outputs - 1) * stride + (window - 1) * dilation + 1; }
  /// Whether every tap of the first `outputs` is inside the input.
  Condition stays_inside(const Index& outputs) const { return equal(pad_before, 0) && span(outputs) <= input; }
  bool slides() const { return window != 1 || stride != 1 || input != output; }

  struct Taps {
    Index first;
    Index count;
  };
  /// The taps of output `at` whose coordinates are at least `lowest` and below `end`.
  Taps taps_between(const Index& at, const Index& lowest, const Index& end) const;
  /// What the mean of output `at` is divided by, along this axis.
  Index counted_taps(const Index& at) const;
};

/// Variants see the axes in the order of memory, so each serves channels first and channels last alike.
struct PoolProblem {
  PoolStatistic statistic;
  std::vector<PoolAxis> axes;
  Input input;
  Output output;

  Shape each(Index PoolAxis::* member) const;
  Index outputs() const { return sym::product(each(&PoolAxis::output)); }
  Index taps() const { return sym::product(each(&PoolAxis::window)); }
  /// Whether the windows overlap enough to pay for pooling an axis at a time, through memory.
  Condition rereads_much() const { return outputs() * taps() > 8 * sym::product(input.shape); }
  Reducer reducer() const { return statistic >= PoolStatistic::max ? Reducer::max : Reducer::sum; }
  bool finds_position() const { return statistic == PoolStatistic::position_of_max; }

  /// The value that changes no total.
  Value neutral(const Builder& k) const;
  /// An element of the input, or `neutral` where the guard fails.
  Value read(const Builder& k, const Coordinates& at, const Condition& guard) const;
  /// Stores the statistic of a window, given its sum or maximum.
  void write(const Builder& k, const Coordinates& at, const Value& total, const Condition& guard) const;
};

void pool(Recipe& recipe, const PoolProblem& problem);

/// The gradient of a sum: each element of `spread` adds up the `windows` that hold it. With the `positions` of maxima,
/// only those whose maximum it is.
void unpool(Recipe& recipe, const std::vector<PoolAxis>& axes, const Input& windows,
            const std::optional<Input>& positions, const Output& spread);

extern const Variant<PoolProblem> whole_plane_pool;
extern const Variant<PoolProblem> window_parallel_pool;
extern const Variant<PoolProblem> row_reuse_pool;
extern const Variant<PoolProblem> unrolled_pool;
extern const Variant<PoolProblem> staged_pool;
extern const Variant<PoolProblem> separable_pool;
extern const Variant<PoolProblem> general_pool;

}  // namespace treadle::kernels

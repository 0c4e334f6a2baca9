#pragma once

#include "graph/primitive.h"
#include "kernels/random/recurrence.h"

// A generator's state is two uint64: its seed, and its position.
namespace treadle::graph {

/// A vector of Philox's words. The position is its counter, so it counts blocks of four.
struct PhiloxStream final : Pointwise {
  std::string_view name() const override { return "philox"; }
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;
};

/// Of the state and the table of jumps.
struct RecurrenceStream final : Scheduled {
  explicit RecurrenceStream(const kernels::Recurrence& recurrence) : recurrence(&recurrence) {}
  std::string_view name() const override { return "generate"; }
  void schedule(kernels::Recipe& recipe, std::span<const kernels::Input> inputs,
                std::span<const kernels::Output> outputs) const override {
    kernels::generate(recipe, *recurrence, inputs[0], inputs[1], outputs[0]);
  }

  const kernels::Recurrence* recurrence;
};

/// A matrix of points by dimensions, as uint32 fractions, from the state and the direction numbers.
struct SobolPoints final : Pointwise {
  explicit SobolPoints(bool scrambled) : scrambled(scrambled) {}
  std::string_view name() const override { return "sobol"; }
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;

  bool scrambled;
};

enum class Distribution : uint8_t { uniform, positive_uniform, normal, integer, gamma, poisson, binomial };

/// Of a vector of words, and then the distribution's parameters in the result's shape. Elements take their words in
/// row-major order. See kernels/random/distributions.h.
struct Draw final : Pointwise {
  explicit Draw(Distribution distribution) : distribution(distribution) {}
  std::string_view name() const override { return "draw"; }
  kernel::Value element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                        const Condition& guard) const override;

  /// The words that each element takes. Normals share theirs in pairs.
  static int words_each(Distribution distribution, DType dtype);

  Distribution distribution;
};

}  // namespace treadle::graph

#include "graph/primitives/draws.h"

#include "base/error.h"
#include "kernels/random/distributions.h"
#include "kernels/random/philox.h"
#include "kernels/random/sobol.h"

namespace treadle::graph {

kernel::Value PhiloxStream::element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                                    const Condition&) const {
  const kernel::Value seed = evaluator.element(node.input(0), {0}, true);
  const auto [low, high] = kernels::halves(evaluator.element(node.input(0), {1}, true) + at[0] / 4);
  const auto block = kernels::philox(evaluator.builder(), {low, high, 0, 0}, kernels::halves(seed));
  kernel::Value word = block[0];
  for (int i = 1; i < 4; ++i) word = select(equal(at[0] % 4, i), block[i], word);
  return word;
}

kernel::Value SobolPoints::element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                                   const Condition& guard) const {
  const kernel::Value number = cast(evaluator.element(node.input(0), {1}, true), DType::u32) + at[0];
  const kernel::Value coordinate =
      kernels::sobol_coordinate(number, [&](int bit) { return evaluator.element(node.input(1), {bit, at[1]}, guard); });
  if (!scrambled) return coordinate;
  return kernels::scramble(evaluator.builder(), coordinate, evaluator.element(node.input(0), {0}, true), at[1]);
}

int Draw::words_each(Distribution distribution, DType dtype) {
  if (distribution == Distribution::integer) return byte_width(dtype) / 2;
  return distribution < Distribution::integer ? kernels::words_for(dtype) : 2;
}

kernel::Value Draw::element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                            const Condition& guard) const {
  const kernel::Builder& k = evaluator.builder();
  const DType dtype = node.type.dtype;
  const Expr position = sym::flatten(at, node.shape());
  const Expr first =
      (distribution == Distribution::normal ? position / 2 * 2 : position) * words_each(distribution, dtype);
  int taken = 0;
  const auto words = [&] { return evaluator.element(node.input(0), {first + taken++}, guard); };
  const auto parameter = [&](size_t which) { return evaluator.element(node.input(1 + which), at, guard); };
  switch (distribution) {
    case Distribution::uniform: return kernels::draw_uniform(words, dtype);
    case Distribution::positive_uniform: return kernels::draw_positive_uniform(words, dtype);
    case Distribution::normal: {
      const auto [even, odd] = kernels::draw_normals(words, dtype);
      return select(equal(position % 2, 0), even, odd);
    }
    case Distribution::integer: return kernels::draw_integer(words, parameter(0));
    case Distribution::gamma: return kernels::draw_gamma(k, words, parameter(0));
    case Distribution::poisson: return kernels::draw_poisson(k, words, parameter(0));
    case Distribution::binomial: {
      const kernel::Value trials = parameter(0);
      return kernels::draw_binomial(k, words, trials, parameter(1));
    }
  }
  internal_error("unknown distribution");
}

}  // namespace treadle::graph

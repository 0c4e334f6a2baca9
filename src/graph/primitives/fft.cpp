#include "graph/primitives/fft.h"

#include "kernels/fft/roots.h"

namespace treadle::graph {

kernel::Value RootOfUnity::element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                                   const Condition&) const {
  using namespace kernels::fourier;
  const kernel::Builder& k = evaluator.builder();
  const DType integer = integer_for_turns(denominator);
  const Complex root = root_at(
      {k.value(integer, substitute(numerator, at_position(at))), k.value(integer, denominator)}, node.type.dtype);
  return which == 0 ? root.real : root.imaginary;
}

}  // namespace treadle::graph

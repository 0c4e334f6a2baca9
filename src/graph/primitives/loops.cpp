#include "graph/primitives/loops.h"

#include <cmath>

#include "base/dtype.h"
#include "treadle/kernel/builder.h"

namespace treadle::graph {

kernel::Value FloatRemainder::element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                                      const Condition& guard) const {
  const kernel::Builder& k = evaluator.builder();
  const kernel::Value a = evaluator.element(node.input(0), at, guard);
  const kernel::Value b = evaluator.element(node.input(1), at, guard);
  const kernel::Value is_defined = (a < HUGE_VAL) & (b > 0);
  const kernel::Variable rest = k.variable(a);
  // Long division: each subtraction is of numbers within a factor of two, so it is exact. The count bounds the loops
  // on devices that flush subnormals.
  k.when(is_defined & (a >= b), [&] {
    const kernel::Variable step = k.variable(b);
    const kernel::Variable doublings = k.variable(k.value(DType::i32, 0));
    k.do_while([&] {
      const kernel::Value fits = (step.get() * 2 <= a) & (doublings.get() < 2100);
      step.set(select(fits, step.get() * 2, step.get()));
      doublings.set(doublings.get() + cast(fits, DType::i32));
      return fits;
    });
    k.do_while([&] {
      rest.set(select(rest.get() >= step.get(), rest.get() - step.get(), rest.get()));
      step.set(step.get() * 0.5);
      doublings.set(doublings.get() - 1);
      return doublings.get() >= 0;
    });
  });
  return select(is_defined, rest.get(), NAN);
}

kernel::Value IntegerPower::element(Evaluator& evaluator, const Node& node, const Coordinates& at,
                                    const Condition& guard) const {
  const kernel::Builder& k = evaluator.builder();
  const kernel::Value base = evaluator.element(node.input(0), at, guard);
  const kernel::Value exponent = evaluator.element(node.input(1), at, guard);
  const kernel::Variable result = k.variable(k.value(base.dtype(), 1));
  const kernel::Variable square = k.variable(base);
  // Only 1 and -1 have a negative power other than 0, and there the exponent's parity decides.
  const kernel::Variable bits = k.variable(select(exponent < 0, exponent & 1, exponent));
  k.do_while([&] {
    result.set(select(not_equal(bits.get() & 1, 0), result.get() * square.get(), result.get()));
    square.set(square.get() * square.get());
    bits.set(bits.get() >> 1);
    return bits.get() > 0;
  });
  return widen(cast(select((exponent < 0) & not_equal(abs(base), 1), 0, result.get()), node.type.dtype));
}

}  // namespace treadle::graph

#include "kernels/search/search.h"

#include "kernels/pointwise/invocations.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {
namespace {

Value sorts_before(const Value& a, const Value& b) {
  return is_float(a.dtype()) ? (a < b) | (~is_nan(a) & is_nan(b)) : a < b;
}

}  // namespace

Value partition_point(const Builder& k, const Value& begin, const Value& end, const Index& size,
                      FunctionRef<Value(const Index&)> is_before) {
  const Variable low = k.variable(begin);
  const Variable high = k.variable(k.value(begin.dtype(), end));
  k.when(low.get() < high.get(), [&] {
    k.do_while([&] {
      const Value middle = low.get() + ((high.get() - low.get()) >> 1);
      const Value before = is_before(k.index(middle, size));
      low.set(select(before, middle + 1, low.get()));
      high.set(select(before, high.get(), middle));
      return low.get() < high.get();
    });
  });
  return low.get();
}

void search(Recipe& recipe, const SearchProblem& problem) {
  const Input sorted = stored(recipe, problem.sorted);
  const Index& count = sorted.shape[0];
  const DType counter = recipe.hints().decide(count <= INT32_MAX) ? DType::i32 : DType::i64;
  for_each_invocation(recipe, "search", problem.values.shape, [&](const Builder& k, const Coordinates& at) {
    const Value value = problem.values.load(k, at, true);
    const Value place = partition_point(k, k.value(counter, 0), count, count, [&](const Index& i) {
      const Value element = sorted.load(k, {i}, true);
      return problem.after_equals ? ~sorts_before(value, element) : sorts_before(element, value);
    });
    problem.places.store(k, at, place, true);
  });
}

}  // namespace treadle::kernels

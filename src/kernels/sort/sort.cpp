#include "kernels/sort/sort.h"

#include "base/math.h"
#include "kernels/family.h"
#include "kernels/pointwise/invocations.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {
namespace {

Value is_less(const Value& a, const Value& b) { return (a < b) | (equal(a, a) & not_equal(b, b)); }

/// Whether key `a` goes before key `b`. `a_is_earlier` breaks a tie.
Value precedes(const SortProblem& problem, const Value& a, const Value& b, const Value& a_is_earlier) {
  const Value& first = problem.descending ? b : a;
  const Value& second = problem.descending ? a : b;
  return is_less(first, second) | (~is_less(second, first) & a_is_earlier);
}

/// Each element counts those that go before it.
void build_counting(Recipe& recipe, const SortProblem& problem, const Config&) {
  const Input keys = stored(recipe, problem.keys);
  const Index& length = keys.shape[1];
  for_each_invocation(recipe, "sort_counting", keys.shape, [&](const Builder& k, const Coordinates& at) {
    const Value key = keys.load(k, at, true);
    const Variable rank = k.variable(k.value(DType::i32, 0));
    k.loop(length, [&](const Index& other) {
      rank.set(rank.get() +
               cast(precedes(problem, keys.load(k, {at[0], other}, true), key, other < at[1]), DType::i32));
    });
    problem.positions.store(k, {at[0], k.index(rank.get(), length)}, k.value(DType::i32, at[1]), true);
  });
}

/// Runs double in each pass. An element finds its place by searching the run that its own is merged with.
void build_merge(Recipe& recipe, const SortProblem& problem, const Config&) {
  const Input keys = stored(recipe, problem.keys);
  const Index& length = keys.shape[1];
  const int passes = floor_log2(ceil_power_of_two(std::max<int64_t>(recipe.hints().bucket(length), 2)));
  recipe.hints().decide(length <= int64_t{1} << passes);
  // Passes read one half and write the other.
  const Strided halves =
      materialize(recipe, DType::i32, {2, keys.shape[0], length},
                  [](const Builder& k, const Coordinates& at) { return k.value(DType::i32, at[2]); });
  recipe.repeat(passes, [&](const Index& pass) {
    for_each_invocation(recipe, "sort_merge", keys.shape, [&](const Builder& k, const Coordinates& at) {
      const Buffer order = halves.memory.in(k);
      const auto position_at = [&](const Index& place) { return order.load(halves.index({pass % 2, at[0], place})); };
      const auto key_of = [&](const Value& position) { return keys.load(k, {at[0], k.index(position, length)}, true); };
      const Value position = position_at(at[1]);
      const Value key = key_of(position);
      const Value place = k.value(DType::i32, at[1]);
      const Value width = k.value(DType::i32, 1) << k.value(DType::i32, pass);
      const Value own = place & -width;
      const Value other = min(own ^ width, length);
      const Value rank =
          partition_point(k, other, other + min(width, length - other), length,
                          [&](const Index& i) { return precedes(problem, key_of(position_at(i)), key, other < own); }) -
          other;
      order.store(halves.index({1 - pass % 2, at[0], k.index((place & ~width) + rank, length)}), position);
    });
  });
  for_each_invocation(recipe, "sort_finish", keys.shape, [&](const Builder& k, const Coordinates& at) {
    problem.positions.store(k, at, halves.memory.in(k).load(halves.index({passes % 2, at[0], at[1]})), true);
  });
}

const Variant<SortProblem> counting{
    "counting", [](const SortProblem& problem, const Capabilities&) { return problem.keys.shape[1] <= 256; }, nullptr,
    nullptr, build_counting};
const Variant<SortProblem> merge{"merge", [](const SortProblem&, const Capabilities&) { return Condition(true); },
                                 nullptr, nullptr, build_merge};

}  // namespace

Value partition_point(const Builder& k, const Value& begin, const Value& end, const Index& size,
                      FunctionRef<Value(const Index&)> is_before) {
  const Variable low = k.variable(k.value(DType::i32, begin));
  const Variable high = k.variable(k.value(DType::i32, end));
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

void sort(Recipe& recipe, const SortProblem& problem) { build_best(recipe, "sort", problem, {&counting, &merge}); }

}  // namespace treadle::kernels

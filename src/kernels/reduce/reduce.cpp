#include "kernels/reduce/reduce.h"

#include "base/error.h"
#include "kernels/reduce/strips.h"

namespace treadle::kernels {

Value identity(const Builder& k, Reducer reducer, DType dtype) {
  if (reducer == Reducer::sum || reducer == Reducer::product) return k.value(dtype, reducer == Reducer::sum ? 0 : 1);
  const Scalar extreme = reducer == Reducer::min ? Scalar::highest(dtype) : Scalar::lowest(dtype);
  return is_float(dtype) ? k.value(dtype, extreme.to_double()) : k.value(dtype, extreme.to_integer());
}

Value combine(Reducer reducer, const Value& a, const Value& b) {
  const bool logical = a.dtype() == DType::boolean;
  switch (reducer) {
    case Reducer::sum: return logical ? a | b : a + b;
    case Reducer::product: return logical ? a & b : a * b;
    case Reducer::min: return logical ? a & b : min(a, b);
    case Reducer::max: return logical ? a | b : max(a, b);
  }
  internal_error("unknown reducer");
}

Value reduce_across(const Builder& k, Reducer reducer, const Value& value, int team) {
  if (value.dtype() == DType::boolean) {
    const bool any = reducer == Reducer::sum || reducer == Reducer::max;
    return not_equal(reduce_across(k, any ? Reducer::max : Reducer::min, cast(value, DType::u32), team), 0);
  }
  const int together = std::min(team, std::max(k.subgroup_width(), 1));
  Value result = value;
  for (int mask = together / 2; mask > 0; mask /= 2) result = combine(reducer, result, shuffle_xor(result, mask));

  // Each round through shared memory joins a few partial results, which every invocation then reads for itself.
  constexpr int fan_in = 16;
  const Index me = k.local_index();
  for (int joined = together; joined < team;) {
    const int parts = std::min(team / joined, fan_in);
    const Buffer partials = k.shared(result.dtype(), k.workgroup_size() / joined);
    partials.store(me / joined, result, equal(me % joined, 0));
    k.barrier();
    const Index first = me / (joined * parts) * parts;
    result = partials.load(first);
    for (int i = 1; i < parts; ++i) result = combine(reducer, result, partials.load(first + i));
    joined *= parts;
  }
  return result;
}

void reduce(Recipe& recipe, const ReduceProblem& problem) {
  recipe.cover(problem.rows * problem.columns);
  const runtime::ProblemKey key{
      formatted("{} {} to {}", short_name(problem.memory_dtype), problem.columns_adjacent ? "along" : "across",
                problem.store_element ? "elements" : "rows"),
      {{"rows", problem.rows}, {"columns", problem.columns}, {"stages", problem.stages.size()}}};
  build_best(recipe, "reduce", problem, {&strips_reduce, &split_reduce, &simd_reduce, &team_reduce, &serial_reduce},
             key);
}

}  // namespace treadle::kernels

#include "kernels/scan/monoid.h"

namespace treadle::kernels {
namespace {

/// Joins runs of `joined` lanes in pairs.
Prefix join_by_shuffle(const Builder& k, const Monoid& monoid, const Prefix& run, int joined, bool is_first) {
  Tuple other;
  for (const Value& part : run.total) other.push_back(shuffle_xor(part, joined));
  const Condition is_later = k.local_index() / joined % 2 > 0;
  const Tuple total = monoid.combine(other, run.total);
  return {choose(is_later, is_first ? other : monoid.combine(other, run.before), run.before),
          monoid.commutes ? total : choose(is_later, total, monoid.combine(run.total, other))};
}

/// Joins `count` runs of `joined` invocations. Each invocation adds up their totals for itself.
Prefix join_through_shared(const Builder& k, const Monoid& monoid, const Prefix& run, int joined, int count) {
  const Index mine = k.local_index() / joined;
  std::vector<Buffer> totals;
  for (const Value& part : run.total) {
    totals.push_back(k.shared(part.dtype(), k.workgroup_size() / joined));
    totals.back().store(mine, part, equal(k.local_index() % joined, 0));
  }
  k.barrier();
  Prefix result{monoid.identity(k)};
  for (int i = 0; i < count; ++i) {
    Tuple next;
    for (const Buffer& part : totals) next.push_back(part.load(mine / count * count + i));
    if (i > 0) result.before = choose(equal(mine % count, i), result.total, result.before);
    result.total = i > 0 ? monoid.combine(result.total, next) : next;
  }
  result.before = monoid.combine(result.before, run.before);
  return result;
}

}  // namespace

int Monoid::bytes() const {
  int sum = 0;
  for (const DType dtype : dtypes) sum += byte_width(dtype);
  return sum;
}

Monoid monoid_of(Reducer reducer, DType dtype, int count) {
  return {.dtypes = std::vector(count, dtype),
          .identity =
              [=](const Builder& k) {
                // Adding a positive zero would turn a negative one positive.
                const bool adds_floats = reducer == Reducer::sum && is_float(dtype);
                return Tuple(count, adds_floats ? k.value(dtype, -0.0) : identity(k, reducer, dtype));
              },
          .combine =
              [=](Tuple earlier, const Tuple& later) {
                for (int i = 0; i < count; ++i) earlier[i] = combine(reducer, earlier[i], later[i]);
                return earlier;
              },
          .commutes = true};
}

Monoid segmented(const Monoid& monoid) {
  Monoid result{monoid.dtypes};
  result.dtypes.push_back(DType::u32);
  result.identity = [monoid](const Builder& k) {
    Tuple tuple = monoid.identity(k);
    tuple.push_back(k.value(DType::u32, 0));
    return tuple;
  };
  result.combine = [monoid](const Tuple& earlier, const Tuple& later) {
    const Tuple own(later.begin(), later.end() - 1);
    Tuple tuple = choose(equal(later.back(), 0), monoid.combine({earlier.begin(), earlier.end() - 1}, own), own);
    tuple.push_back(earlier.back() | later.back());
    return tuple;
  };
  return result;
}

Prefix scan_across(const Builder& k, const Monoid& monoid, const Tuple& value, int team, int alike) {
  constexpr int fan_in = 16;
  Prefix prefix{monoid.identity(k), value};
  int joined = alike;
  for (; joined < std::min(team, k.subgroup_width()); joined *= 2)
    prefix = join_by_shuffle(k, monoid, prefix, joined, joined == alike);
  for (; joined < team; joined *= fan_in)
    prefix = join_through_shared(k, monoid, prefix, joined, std::min(team / joined, fan_in));
  return prefix;
}

}  // namespace treadle::kernels

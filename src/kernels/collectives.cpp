#include "treadle/kernel/collectives.h"

#include "base/error.h"
#include "base/math.h"
#include "kernels/scan/monoid.h"
#include "kernels/sort/rows.h"

namespace treadle::kernel {
namespace {

using kernels::Tuple;

void require_team(const Builder& k, int team) {
  require(is_power_of_two(team) && k.workgroup_size() % team == 0,
          "a team must be a power of two that divides the workgroup's {} invocations, got {}", k.workgroup_size(),
          team);
}

/// `value` in the kernel, in the type that arithmetic on it is done in.
Value traced(const Builder& k, const Value& value) {
  require(value.dtype() != DType::boolean, "a team cannot combine booleans; cast them to integers");
  return k.value(compute_type(value.dtype()), value);
}

kernels::Prefix prefix_in_team(const Builder& k, int team, const Value& value, const Value& identity, Combine combine) {
  require_team(k, team);
  const Value own = traced(k, value);
  const kernels::Monoid monoid{{own.dtype()},
                               [&](const Builder&) { return Tuple{k.value(own.dtype(), identity)}; },
                               [&](const Tuple& a, const Tuple& b) { return Tuple{combine(a[0], b[0])}; }};
  kernels::Prefix prefix = scan_across(k, monoid, {own}, team);
  // The caller may be in a loop, whose next round writes the same shared memory.
  if (team > k.subgroup_width()) k.barrier();
  return prefix;
}

/// Swaps tuples with the invocation whose index differs in one bit.
class Partners {
 public:
  explicit Partners(const Builder& k) : k_(k) {}

  Tuple swap(Tuple tuple, int bit) {
    if (bit < k_.subgroup_width()) {
      for (Value& part : tuple) part = shuffle_xor(part, bit);
      return tuple;
    }
    for (size_t i = 0; i < tuple.size(); ++i) {
      if (i == shared_.size()) shared_.push_back(k_.shared(tuple[i].dtype(), k_.workgroup_size()));
      shared_[i].store(k_.local_index(), tuple[i]);
    }
    k_.barrier();
    for (size_t i = 0; i < tuple.size(); ++i) tuple[i] = shared_[i].load(k_.local_index() ^ bit);
    k_.barrier();
    return tuple;
  }

 private:
  const Builder& k_;
  std::vector<Buffer> shared_;
};

}  // namespace

Value reduce(const Builder& k, int team, const Value& value, Combine combine) {
  // The total never takes in the identity.
  return prefix_in_team(k, team, value, 0, combine).total[0];
}

Value exclusive_scan(const Builder& k, int team, const Value& value, const Value& identity, Combine combine) {
  return prefix_in_team(k, team, value, identity, combine).before[0];
}

Value inclusive_scan(const Builder& k, int team, const Value& value, const Value& identity, Combine combine) {
  return combine(exclusive_scan(k, team, value, identity, combine), traced(k, value));
}

/// Batcher's bitonic network, with each pair's first place to break ties.
KeyValue sort(const Builder& k, int team, const KeyValue& pair) {
  require_team(k, team);
  const Value key = traced(k, pair.key);
  const kernels::sorting::KeyCode code(key.dtype(), false);
  const Index member = k.local_index() % team;
  Tuple own{code.encode(key), k.value(DType::i32, member), traced(k, pair.value)};
  Partners partners(k);
  for (int run = 2; run <= team; run *= 2) {
    for (int bit = run / 2; bit > 0; bit /= 2) {
      const Tuple other = partners.swap(own, bit);
      const Value mine = code.rank(own[0]);
      const Value theirs = code.rank(other[0]);
      const Value is_first = (mine < theirs) | (equal(mine, theirs) & (own[1] < other[1]));
      own = kernels::choose(is_first ^ equal(member / bit % 2, member / run % 2), other, own);
    }
  }
  return {code.decode(own[0]), own[2]};
}

}  // namespace treadle::kernel

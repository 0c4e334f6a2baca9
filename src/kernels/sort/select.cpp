// The first few of a long row. Histograms find the rank of the last one that is kept, from its most significant digit
// down; a scan then gathers the keys up to that rank, and only those are sorted.
#include "base/math.h"
#include "kernels/histogram/histogram.h"
#include "kernels/pointwise/pointwise.h"
#include "kernels/scan/scan.h"
#include "kernels/sort/rows.h"

namespace treadle::kernels::sorting {
namespace {

/// What is known of each row's last kept key: the leading digits of its rank, and how many with those are kept.
struct Threshold {
  std::optional<Memory> memory;  ///< None before the first digit.

  Value digits(const Builder& k, const Index& row, const Condition& guard) const {
    return memory->in(k).load(row * 2, guard);
  }
  Value wanted(const Builder& k, const Rows& rows, const Index& row, const Condition& guard) const {
    return k.value(DType::i32, memory ? memory->in(k).load(row * 2 + 1, guard) : Value(rows.kept));
  }
};

/// Adds the digit of `bits` bits that lies `shift` bits up.
Threshold refine(Recipe& recipe, const Rows& rows, const Threshold& known, int bits, int shift) {
  const int bins = 1 << bits;
  const auto digit_of = [&](const Builder& k, const Index& row, const Index& place, const Condition& guard) {
    const Value leading = rows.code.rank(rows.load_key(k, row, place, guard)) >> shift;
    // Keys that differ in an earlier digit fall outside the bins.
    const Value digit = known.memory ? leading ^ (known.digits(k, row, true) << bits) : leading;
    return std::vector{cast(min(digit, bins), DType::u32)};
  };
  const Memory counts = count_bins(recipe, {rows.count, rows.length, bins, digit_of});

  const Memory refined = recipe.scratch(rows.code.word(), rows.count * 2);
  const auto count = [&](const Builder& k, const Index& row, const Index& bin, const Condition& guard) {
    return Tuple{cast(counts.in(k).load(row * bins + bin, guard), DType::i32)};
  };
  const auto keep_if_last = [&](const Builder& k, const Index& row, const Index& bin, const Tuple& through,
                                const Condition& guard) {
    const Value wanted = known.wanted(k, rows, row, guard);
    const Value before = through[0] - count(k, row, bin, guard)[0];
    const Condition is_last = guard && k.condition((before < wanted) & (wanted <= through[0]));
    const Value digit = k.value(rows.code.word(), bin);
    refined.in(k).store(row * 2, known.memory ? known.digits(k, row, guard) << bits | digit : digit, is_last);
    refined.in(k).store(row * 2 + 1, wanted - before, is_last);
  };
  scan(recipe, {rows.count, bins, false, monoid_of(Reducer::sum, DType::i32), count, keep_if_last});
  return {refined};
}

/// The places of the kept keys, in the order that they have in their rows.
Memory kept_places(Recipe& recipe, const Rows& rows, const Threshold& threshold) {
  Memory places = recipe.scratch(DType::i32, rows.count * rows.kept);
  const auto below_and_at = [&](const Builder& k, const Index& row, const Index& place, const Condition& guard) {
    const Value rank = rows.code.rank(rows.load_key(k, row, place, guard));
    const Value last = threshold.digits(k, row, row < rows.count);
    return Tuple{cast(rank < last, DType::i32), cast(equal(rank, last), DType::i32)};
  };
  const auto keep = [&](const Builder& k, const Index& row, const Index& place, const Tuple& through,
                        const Condition& guard) {
    const Tuple own = below_and_at(k, row, place, guard);
    const Value ties = threshold.wanted(k, rows, row, row < rows.count);
    const Value is_kept = (own[0] > 0) | ((own[1] > 0) & (through[1] <= ties));
    places.in(k).store(row * rows.kept + k.index(through[0] + min(through[1], ties) - 1, rows.kept), place,
                       guard && k.condition(is_kept));
  };
  scan(recipe, {rows.count, rows.length, false, monoid_of(Reducer::sum, DType::i32, 2), below_and_at, keep});
  return places;
}

void build_select(Recipe& recipe, const Rows& rows, const Config& config) {
  Threshold threshold;
  for (int64_t left = rows.code.bits(); left > 0;) {
    const int64_t bits = ceil_div(left, ceil_div(left, config.at("bits")));
    left -= bits;
    threshold = refine(recipe, rows, threshold, static_cast<int>(bits), static_cast<int>(left));
  }
  const Memory places = kept_places(recipe, rows, threshold);

  const auto gathered = [&](DType dtype, const Rows::Load& load) -> Rows::Load {
    const Strided copy =
        materialize(recipe, dtype, {rows.count, rows.kept}, [&](const Builder& k, const Coordinates& at) {
          return load(k, at[0], k.index(places.in(k).load(at[0] * rows.kept + at[1]), rows.length), true);
        });
    return [copy](const Builder& k, const Index& row, const Index& place, const Condition& guard) {
      return copy.memory.in(k).load(copy.index({row, place}), guard);
    };
  };
  Rows few = rows;
  few.length = rows.kept;
  few.load_key = gathered(rows.code.word(), rows.load_key);
  if (rows.value_type) few.load_value = gathered(*rows.value_type, rows.load_value);
  sort_rows(recipe, few);
}

}  // namespace

const Variant<Rows> select_sort{
    .name = "select",
    .applies = [](const Rows& rows,
                  const Capabilities&) { return rows.kept < rows.length && rows.length <= INT32_MAX; },
    // It has more launches than a whole sort, which only pays for much data.
    .preferred =
        [](const Rows& rows, const Capabilities& capabilities) {
          return rows.kept * 4 <= rows.length && rows.count * rows.length >= capabilities.compute_units * 4096;
        },
    .configurations = [](const Rows&, const Capabilities&, sym::Hints&) -> std::vector<Config> {
      return {{{"bits", 11}}};
    },
    .build = build_select,
};

}  // namespace treadle::kernels::sorting

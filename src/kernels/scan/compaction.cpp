// Each subgroup gathers the chosen elements of its stretch in shared memory. That frees its registers while it waits
// for the earlier tiles, and lets it write whole sectors.
#include "kernels/scan/partition.h"
#include "kernels/scan/totals_tree.h"

namespace treadle::kernels {
namespace {

/// Moves the chosen ones of `items` elements a lane, from `first` on, to `staged` from `start` on. Gives their number.
Value gather_stretch(const Builder& k, const PartitionProblem& problem, const Index& first, int items,
                     const Buffer& staged, const Index& start, bool is_guarded) {
  // One scan across the lanes counts for several items, each in a byte.
  constexpr int items_in_word = 4;
  const int lanes = k.subgroup_width();
  Tuple is_chosen;
  Tuple values;
  for (int item = 0; item < items; ++item) {
    const Index place = first + item * lanes + k.lane_index();
    const Condition exists = !is_guarded || place < problem.mask.shape[0];
    is_chosen.push_back(problem.mask.load(k, {place}, exists));
    values.push_back(problem.values.load(k, {place}, exists));
  }
  Value count = k.value(DType::u32, 0);
  for (int word = 0; word < items; word += items_in_word) {
    Value flags = k.value(DType::u32, 0);
    for (int i = 0; i < items_in_word; ++i) flags = flags | cast(is_chosen[word + i], DType::u32) << (8 * i);
    const Prefix prefix = scan_across(k, monoid_of(Reducer::sum, DType::u32), {flags}, lanes);
    // The product adds each byte to the higher ones, and no sum is above 128.
    const Value through = prefix.total[0] * 0x01010101;
    const Value before = prefix.before[0] + (through << 8);
    for (int i = 0; i < items_in_word; ++i) {
      const Index place = k.index(count + (before >> (8 * i) & 0xFF), items * lanes);
      staged.store(start + place, values[word + i], k.condition(is_chosen[word + i]));
    }
    count = count + (through >> 24);
  }
  return count;
}

}  // namespace

void compact_in_one_pass(Recipe& recipe, const PartitionProblem& problem, DType counter) {
  constexpr int workgroup_size = 256;
  constexpr int batch = 4;
  const DType dtype = compute_type(problem.values.dtype);
  const int items = bit_width(dtype) == 64 ? 16 : 32;
  const int lanes = recipe.capabilities().subgroup_width;
  const int stretch = items * lanes;
  const Index& length = problem.mask.shape[0];
  const Index& room = problem.output.shape[0];
  const Index tiles = ceil_div(length, workgroup_size * items);
  const Monoid sum = monoid_of(Reducer::sum, counter);
  const TotalsTree tree(recipe, sum, 1, tiles);

  recipe.kernel("compact", {tiles, workgroup_size}, [&](const Builder& k) {
    const Index tile = tree.take_job(k);
    const Buffer staged = k.shared(dtype == DType::boolean ? DType::u32 : dtype, workgroup_size * items);
    const Index start = k.subgroup_index() * stretch;
    const Index first = tile * workgroup_size * items + start;
    const Variable gathered = k.variable(k.value(DType::u32, 0));
    const auto gather = [&](bool is_guarded) {
      gathered.set(gather_stretch(k, problem, first, items, staged, start, is_guarded));
    };
    k.when((tile + 1) * workgroup_size * items <= length, [&] { gather(false); }, [&] { gather(true); });

    const Prefix in_tile = scan_across(k, sum, {cast(gathered.get(), counter)}, workgroup_size, lanes);
    const Value before = tree.before(k, 0, tile, in_tile.total)[0];
    if (problem.found)
      problem.found->store(k, {}, before + in_tile.total[0], equal(tile, tiles - 1) && equal(k.local_index(), 0));

    const Index target = k.index(before + in_tile.before[0], length + 1);
    const Index count = min(k.index(gathered.get(), stretch + 1), max(room - target, 0));
    k.loop(ceil_div(count, batch * lanes), [&](const Index& step) {
      for (int i = 0; i < batch; ++i) {
        const Index place = (step * batch + i) * lanes + k.lane_index();
        problem.output.store(k, {target + place}, cast(staged.load(start + place, place < count), dtype),
                             place < count);
      }
    });
  });
}

}  // namespace treadle::kernels

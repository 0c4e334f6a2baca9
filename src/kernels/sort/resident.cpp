// A workgroup sorts a whole row on chip, a digit at a time.
#include <algorithm>

#include "base/math.h"
#include "kernels/sort/radix_tile.h"

namespace treadle::kernels::sorting {
namespace {

/// A short row gets a small workgroup, and so shorter digits, since each pass pays for every counter.
RadixShape shape_for_row(const Rows& rows, int64_t length, const Capabilities& capabilities) {
  const RadixShape largest = RadixShape::largest(rows, capabilities);
  const int64_t digits =
      std::clamp<int64_t>(ceil_power_of_two(ceil_div(length, std::min(largest.items, 8))), 64, largest.digits);
  return {static_cast<int>(digits), static_cast<int>(ceil_div(length, digits))};
}

void build_resident(Recipe& recipe, const Rows& rows, const Config&) {
  const RadixShape shape = shape_for_row(rows, recipe.hints().bucket(rows.length), recipe.capabilities());
  recipe.kernel("sort", {rows.count, shape.digits}, [&](const Builder& k) {
    const Index row = k.workgroup_index();
    RadixTile tile(k, rows, shape);
    const TupleVariable keys(k, tile.load(rows.load_key, row, 0, rows.length));
    const TupleVariable values(k, rows.value_type ? tile.load(rows.load_value, row, 0, rows.length) : Tuple());
    const auto one_pass = [&](const Index& pass) {
      tile.count_keys(keys.get(), pass, rows.length);
      tile.move_keys(keys.get());
      tile.move_values(values.get());
      k.barrier();
      Tuple moved_keys;
      Tuple moved_values;
      for (int item = 0; item < shape.items; ++item) {
        const Item moved = tile.at(tile.place_of(item));
        moved_keys.push_back(moved.key);
        moved_values.push_back(moved.value);
      }
      keys.set(moved_keys);
      values.set(moved_values);
    };
    k.loop(shape.passes(rows.code), one_pass, kernel::LoopHint::isolated);
    for (int item = 0; item < shape.items; ++item) {
      const Index place = tile.place_of(item);
      rows.store(k, row, place, {keys.get()[item], rows.value_type ? values.get()[item] : 0}, place < rows.length);
    }
  });
}

}  // namespace

const Variant<Rows> resident_sort{
    .name = "resident",
    .applies =
        [](const Rows& rows, const Capabilities& capabilities) {
          return rows.length <= floor_power_of_two(RadixShape::largest(rows, capabilities).size());
        },
    .build = build_resident,
};

}  // namespace treadle::kernels::sorting

// Groups of 16 invocations have a counter for each digit. They count their keys, and then place them an item at a time.
// For that, a counter's upper half is the next place, and its lower half has a bit for each member that holds the digit
// just now. One atomic addition so takes a place and shows the key to its peers, in whatever order the additions land,
// and no vote or match is needed.
#include "kernels/sort/radix_tile.h"

#include <algorithm>

#include "base/math.h"
#include "kernels/scan/monoid.h"

namespace treadle::kernels::sorting {
namespace {

constexpr int group_size = 16;

/// The gap keeps two groups of a subgroup out of each other's banks when their digits are alike.
int counter_pitch(int digits) { return digits + group_size; }
int counter_count(int digits) { return digits / group_size * counter_pitch(digits); }

}  // namespace

RadixShape RadixShape::largest(const Rows& rows, const Capabilities& capabilities, int scale) {
  const int digits = capabilities.max_shared_bytes >= 32768 ? 256 : 128;
  const int item_bytes = byte_width(rows.code.word()) + (rows.value_type ? byte_width(*rows.value_type) : 0);
  // A word for each digit is left for the kernel's own tables and scans.
  const int64_t room = capabilities.max_shared_bytes - 4 * counter_count(digits) - 16 * digits;
  const int wanted = capabilities.slow_compiler ? 2 : capabilities.simd_loops ? 8 : (item_bytes <= 8 ? 16 : 12) * scale;
  return {digits, static_cast<int>(std::min<int64_t>(wanted, room / item_bytes / digits))};
}

int RadixShape::passes(const KeyCode& code) const {
  return static_cast<int>(ceil_div(code.bits(), floor_log2(digits)));
}

Value RadixShape::digit(const KeyCode& code, const Value& key, const Value& pass) const {
  const Value shift = pass.in(*key.assembler(), code.word()) * floor_log2(digits);
  return cast(code.rank(key) >> shift, DType::u32) & (digits - 1);
}

RadixTile::RadixTile(const Builder& k, const Rows& rows, const RadixShape& shape)
    : k_(k),
      code_(rows.code),
      shape_(shape),
      counters_(k.shared(DType::u32, counter_count(shape.digits))),
      keys_(k.shared(rows.code.word(), shape.size())) {
  if (rows.value_type) values_ = k.shared(*rows.value_type, shape.size());
}

Index RadixTile::place_of(int item) const {
  return (k_.local_index() / group_size * shape_.items + item) * group_size + k_.local_index() % group_size;
}

Tuple RadixTile::load(const Rows::Load& load, const Index& row, const Index& first, const Index& valid) const {
  Tuple loaded;
  for (int item = 0; item < shape_.items; ++item)
    loaded.push_back(load(k_, row, first + place_of(item), place_of(item) < valid));
  return loaded;
}

Value RadixTile::take_place(const Index& counter) const {
  const auto meet = [&] { k_.subgroup_width() >= group_size ? k_.subgroup_barrier() : k_.barrier(); };
  const Value own = k_.value(DType::u32, 1) << k_.value(DType::u32, k_.local_index() % group_size);
  counters_.atomic(kernel::Atomic::add, counter, own | (1 << group_size));
  meet();
  const Value word = counters_.load(counter);
  meet();
  const Value from_here_on = word & ((1 << group_size) - own);
  counters_.store(counter, word >> group_size << group_size, k_.condition(equal(from_here_on, own)));
  meet();
  return (word >> group_size) - popcount(from_here_on);
}

Value RadixTile::count_keys(const Tuple& keys, const Value& pass, const Index& valid) {
  const int pitch = counter_pitch(shape_.digits);
  const int groups = shape_.digits / group_size;
  for (int group = 0; group < groups; ++group) counters_.store(group * pitch + k_.local_index(), 0);
  k_.barrier();
  own_counters_.clear();
  for (int item = 0; item < shape_.items; ++item) {
    const Value digit = select(place_of(item) < valid, shape_.digit(code_, keys[item], pass), shape_.digits - 1);
    own_counters_.push_back(k_.local_index() / group_size * pitch + k_.index(digit, shape_.digits));
    counters_.atomic(kernel::Atomic::add, own_counters_.back(), 1);
  }
  k_.barrier();
  before_group_ = {k_.value(DType::u32, 0)};
  for (int group = 0; group < groups; ++group)
    before_group_.push_back(before_group_.back() + counters_.load(group * pitch + k_.local_index()));
  return before_group_.back();
}

Value RadixTile::move_keys(const Tuple& keys) {
  Value start = scan_across(k_, monoid_of(Reducer::sum, DType::u32), {before_group_.back()}, shape_.digits).before[0];
  for (int group = 0; group < shape_.digits / group_size; ++group)
    counters_.store(group * counter_pitch(shape_.digits) + k_.local_index(), (start + before_group_[group])
                                                                                 << group_size);
  k_.barrier();
  targets_.clear();
  for (int item = 0; item < shape_.items; ++item) {
    targets_.push_back(k_.index(take_place(own_counters_[item]), shape_.size()));
    keys_.store(targets_.back(), keys[item]);
  }
  return start;
}

void RadixTile::move_values(const Tuple& values) const {
  for (size_t item = 0; item < values.size(); ++item) values_->store(targets_[item], values[item]);
}

Item RadixTile::at(const Index& place) const { return {keys_.load(place), values_ ? values_->load(place) : 0}; }

}  // namespace treadle::kernels::sorting

// The totals lie in zeroed memory. Each word has 16 bits of a total and a mark of its own, so that neither a fence nor
// an atomic access wider than a word is needed.
#include "kernels/scan/totals_tree.h"

#include "base/error.h"
#include "kernels/scan/ticket.h"

namespace treadle::kernels {
namespace {

using kernel::MemoryOrder;

/// Each node has a cache line to itself, and so has the counter of tickets: polling a line delays the writes to it.
constexpr int line_words = 32;
constexpr int posted_mark = 1 << 16;

DType bits_of(DType dtype) { return bit_width(dtype) == 64 ? DType::u64 : DType::u32; }

Value is_incomplete(const Tuple& words) {
  Value common = words[0];
  for (const Value& word : words) common = common & word;
  return common < posted_mark;
}

Tuple joined(const Builder& k, const Monoid& monoid, const Tuple& words) {
  Tuple total;
  auto word = words.begin();
  for (const DType dtype : monoid.dtypes) {
    Value bits = k.value(bits_of(dtype), 0);
    for (int shift = 0; shift < bit_width(dtype); shift += 16)
      bits = bits | cast(*word++ & (posted_mark - 1), bits_of(dtype)) << shift;
    total.push_back(bitcast(bits, dtype));
  }
  return total;
}

}  // namespace

TotalsTree::TotalsTree(Recipe& recipe, const Monoid& monoid, const Index& rows, const Index& tiles)
    : monoid_(monoid), jobs_(rows * tiles), fan_out_(recipe.capabilities().subgroup_width) {
  internal_check(monoid.bytes() / 2 <= line_words, "a total does not fit in a node");
  for (int64_t span = 1; span < recipe.hints().bucket(tiles) || spans_.empty(); span *= fan_out_) {
    spans_.push_back(span);
    offsets_.push_back(nodes_);
    nodes_ += ceil_div(tiles, span);
  }
  memory_ = recipe.scratch(DType::u32, (1 + rows * nodes_) * line_words);
  recipe.zero(memory_);
}

Index TotalsTree::take_job(const Builder& k) const { return take_ticket(k, memory_.in(k), 0, jobs_); }

Tuple TotalsTree::before(const Builder& k, const Index& row, const Index& tile, const Tuple& total) const {
  std::vector<Buffer> shared;
  for (const DType dtype : monoid_.dtypes) shared.push_back(k.shared(dtype, 1));
  k.when(equal(k.subgroup_index(), 0), [&] {
    const Tuple found = look_back(k, row, tile, total);
    for (size_t i = 0; i < shared.size(); ++i) shared[i].store(0, found[i], equal(k.local_index(), 0));
  });
  k.barrier();
  Tuple carry;
  for (const Buffer& part : shared) carry.push_back(part.load(0));
  return carry;
}

Tuple TotalsTree::look_back(const Builder& k, const Index& row, const Index& tile, const Tuple& total) const {
  const Index lane = k.lane_index();
  const auto sibling = [&](size_t level) {
    return slot(row, level, tile / spans_[level] / fan_out_ * fan_out_ + lane);
  };
  const auto is_earlier = [&](size_t level) { return lane < tile / spans_[level] % fan_out_; };
  post(k, slot(row, 0, tile), total, equal(lane, 0));
  // The first looks at all levels overlap.
  std::vector<Tuple> seen;
  for (size_t level = 0; level < spans_.size(); ++level) seen.push_back(peek(k, sibling(level), is_earlier(level)));

  Tuple before = monoid_.identity(k);
  for (size_t level = 0; level < spans_.size(); ++level) {
    if (level > 0) {
      post(k, slot(row, level, tile / spans_[level]), monoid_.combine(before, total),
           equal(lane, 0) && equal(tile % spans_[level], spans_[level] - 1));
    }
    const Tuple posted = await(k, sibling(level), is_earlier(level), seen[level]);
    const Tuple own = choose(is_earlier(level), posted, monoid_.identity(k));
    before = monoid_.combine(scan_across(k, monoid_, own, fan_out_).total, before);
  }
  return before;
}

Index TotalsTree::slot(const Index& row, size_t level, const Index& node) const {
  return (1 + row * nodes_ + offsets_[level] + node) * line_words;
}

void TotalsTree::post(const Builder& k, Index slot, const Tuple& total, const Condition& guard) const {
  for (const Value& part : total) {
    const Value bits = bitcast(part, bits_of(part.dtype()));
    for (int shift = 0; shift < bit_width(part.dtype()); shift += 16, slot += 1) {
      const Value word = (cast(bits >> shift, DType::u32) & (posted_mark - 1)) | posted_mark;
      memory_.in(k).store(slot, word, guard, MemoryOrder::relaxed);
    }
  }
}

Tuple TotalsTree::peek(const Builder& k, const Index& slot, const Condition& guard) const {
  Tuple words;
  for (int i = 0; i < monoid_.bytes() / 2; ++i)
    words.push_back(memory_.in(k).load(slot + i, guard, MemoryOrder::relaxed));
  return words;
}

/// The total at `slot`, whose words were `seen` a moment ago.
Tuple TotalsTree::await(const Builder& k, const Index& slot, const Condition& guard, const Tuple& seen) const {
  const TupleVariable latest(k, seen);
  k.when(is_incomplete(seen) & guard, [&] {
    k.do_while([&] {
      latest.set(peek(k, slot, true));
      return is_incomplete(latest.get());
    });
  });
  return joined(k, monoid_, latest.get());
}

}  // namespace treadle::kernels

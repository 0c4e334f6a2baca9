// The totals lie in zeroed memory. Each word has 16 bits of a total and a mark of its own, so that neither a fence nor
// an atomic access wider than a word is needed.
#include "kernels/scan/totals_tree.h"

#include "kernels/fft/trial.h"
#include "kernels/scan/ticket.h"

namespace treadle::kernels {
namespace {

using kernel::MemoryOrder;

/// The counter has a cache line to itself.
constexpr int ticket_words = 32;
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

TotalsTree::TotalsTree(Recipe& recipe, const Monoid& monoid, const Index& rows, const Index& tiles, int breadth)
    : monoid_(monoid), pitch_(std::max(monoid.bytes() / 2, trial_setting("TREADLE_X_PITCH", 2))), lanes_(recipe.capabilities().subgroup_width), breadth_(breadth) {
  for (int64_t span = 1; span < recipe.hints().bucket(tiles) || spans_.empty(); span *= int64_t{lanes_} * breadth) {
    spans_.push_back(span);
    offsets_.push_back(nodes_);
    nodes_ += ceil_div(tiles, span);
  }
  memory_ = recipe.scratch(DType::u32, ticket_words + rows * nodes_ * pitch_);
  recipe.zero(memory_);
}

Index TotalsTree::take_job(const Builder& k, const Index& count) const { return take_ticket(k, memory_.in(k), 0, count); }

void TotalsTree::post(const Builder& k, const Index& row, const Index& tile, const Tuple& total) const {
  k.when(equal(k.subgroup_index(), 0), [&] { post_from(k, row, tile, 0, total); });
}

void TotalsTree::post_from(const Builder& k, const Index& row, const Index& tile, size_t level, const Tuple& total) const {
  write(k, slot(row, level, tile / spans_[level]), total, equal(k.lane_index(), 0));
  if (level + 1 == spans_.size()) return;
  k.when(equal(tile % spans_[level + 1], spans_[level + 1] - 1), [&] {
    post_from(k, row, tile, level + 1, monoid_.combine(sum_of(k, siblings_of(k, row, tile, level)), total));
  });
}

Tuple TotalsTree::before(const Builder& k, const Index& row, const Index& tile) const {
  std::vector<Buffer> shared;
  for (const DType dtype : monoid_.dtypes) shared.push_back(k.shared(dtype, 1));
  k.when(equal(k.subgroup_index(), 0), [&] {
    // The first looks at all levels overlap.
    std::vector<std::vector<Sibling>> levels;
    for (size_t level = 0; level < spans_.size(); ++level) levels.push_back(siblings_of(k, row, tile, level));
    Tuple found = monoid_.identity(k);
    for (const std::vector<Sibling>& siblings : levels) found = monoid_.combine(sum_of(k, siblings), found);
    for (size_t i = 0; i < shared.size(); ++i) shared[i].store(0, found[i], equal(k.local_index(), 0));
  });
  k.barrier();
  Tuple carry;
  for (const Buffer& part : shared) carry.push_back(part.load(0));
  return carry;
}

std::vector<TotalsTree::Sibling> TotalsTree::siblings_of(const Builder& k, const Index& row, const Index& tile, size_t level) const {
  const int fan_out = lanes_ * breadth_;
  const Index own = tile / spans_[level];
  std::vector<Sibling> siblings;
  for (int i = 0; i < breadth_; ++i) {
    const Index place = i * lanes_ + k.lane_index();
    const Index at = slot(row, level, own / fan_out * fan_out + place);
    siblings.push_back({at, place < own % fan_out, peek(k, at, place < own % fan_out)});
  }
  return siblings;
}

Tuple TotalsTree::sum_of(const Builder& k, const std::vector<Sibling>& siblings) const {
  Tuple sum = monoid_.identity(k);
  for (const Tuple& own : await(k, siblings))
    sum = monoid_.combine(sum, monoid_.commutes ? own : scan_across(k, monoid_, own, lanes_).total);
  return monoid_.commutes ? scan_across(k, monoid_, sum, lanes_).total : sum;
}

Index TotalsTree::slot(const Index& row, size_t level, const Index& node) const {
  return ticket_words + (row * nodes_ + offsets_[level] + node) * pitch_;
}

void TotalsTree::write(const Builder& k, Index slot, const Tuple& total, const Condition& guard) const {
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

/// Their totals, or the identity for those that are not earlier.
std::vector<Tuple> TotalsTree::await(const Builder& k, const std::vector<Sibling>& siblings) const {
  std::vector<TupleVariable> latest;
  for (const Sibling& sibling : siblings) latest.emplace_back(k, sibling.seen);
  const auto is_missing = [&](size_t i) { return is_incomplete(latest[i].get()) & siblings[i].is_earlier; };
  const auto is_any_missing = [&] {
    Value any = is_missing(0);
    for (size_t i = 1; i < siblings.size(); ++i) any = any | is_missing(i);
    return any;
  };
  k.when(is_any_missing(), [&] {
    k.do_while([&] {
      std::vector<Tuple> words;
      for (size_t i = 0; i < siblings.size(); ++i) words.push_back(peek(k, siblings[i].slot, k.condition(is_missing(i))));
      for (size_t i = 0; i < siblings.size(); ++i) latest[i].set(choose(is_missing(i), words[i], latest[i].get()));
      return is_any_missing();
    });
  });
  std::vector<Tuple> totals;
  for (size_t i = 0; i < siblings.size(); ++i)
    totals.push_back(choose(siblings[i].is_earlier, joined(k, monoid_, latest[i].get()), monoid_.identity(k)));
  return totals;
}

}  // namespace treadle::kernels

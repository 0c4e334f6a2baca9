// A scan in one pass. Tiles post their totals, and look back at those of the tiles before them.
//
// The usual look-back adds up whatever happens to be ready, so floats round differently in each run. Here the totals
// form a tree with a subgroup's width as its fan-out, and the last tile under a node posts that node's total. A tile
// reads its earlier siblings at each level: always the same sums, and no chain of waits longer than the tree is deep.
#include "base/math.h"
#include "kernels/scan/scan_tile.h"
#include "kernels/scan/ticket.h"

namespace treadle::kernels {
namespace {

using kernel::MemoryOrder;

/// The tree's totals in zeroed memory. Each word has 16 bits of a total and a mark of its own, so that neither a fence
/// nor an atomic access wider than a word is needed.
class TotalsTree {
 public:
  TotalsTree(Recipe& recipe, const ScanProblem& problem, const Index& tiles)
      : monoid_(problem.monoid), fan_out_(recipe.capabilities().subgroup_width), words_(monoid_.bytes() / 2) {
    for (int64_t span = 1; span < recipe.hints().bucket(tiles) || spans_.empty(); span *= fan_out_) {
      spans_.push_back(span);
      offsets_.push_back(nodes_);
      nodes_ += ceil_div(tiles, span);
    }
    memory_ = recipe.scratch(DType::u32, ticket_words + problem.rows * nodes_ * words_);
    recipe.zero(memory_);
  }

  Index take_job(const Builder& k, const Index& count) const { return take_ticket(k, memory_.in(k), 0, count); }

  /// Posts a tile's total, and gives all that comes before the tile. One whole subgroup calls it.
  Tuple look_back(const Builder& k, const Index& row, const Index& tile, const Tuple& total) const {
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

 private:
  /// The counter has a cache line to itself.
  static constexpr int ticket_words = 32;
  static constexpr int mark = 1 << 16;

  static DType bits_of(DType dtype) { return bit_width(dtype) == 64 ? DType::u64 : DType::u32; }

  Index slot(const Index& row, size_t level, const Index& node) const {
    return ticket_words + (row * nodes_ + offsets_[level] + node) * words_;
  }

  void post(const Builder& k, Index slot, const Tuple& total, const Condition& guard) const {
    for (const Value& part : total) {
      const Value bits = bitcast(part, bits_of(part.dtype()));
      for (int shift = 0; shift < bit_width(part.dtype()); shift += 16, slot += 1)
        memory_.in(k).store(slot, (cast(bits >> shift, DType::u32) & (mark - 1)) | mark, guard, MemoryOrder::relaxed);
    }
  }

  Tuple peek(const Builder& k, const Index& slot, const Condition& guard) const {
    Tuple words;
    for (int i = 0; i < words_; ++i) words.push_back(memory_.in(k).load(slot + i, guard, MemoryOrder::relaxed));
    return words;
  }

  static Value is_incomplete(const Tuple& words) {
    Value common = words[0];
    for (const Value& word : words) common = common & word;
    return common < mark;
  }

  /// The total at `slot`, whose words were `seen` a moment ago.
  Tuple await(const Builder& k, const Index& slot, const Condition& guard, const Tuple& seen) const {
    const TupleVariable latest(k, seen);
    k.when(is_incomplete(seen) & guard, [&] {
      k.do_while([&] {
        latest.set(peek(k, slot, true));
        return is_incomplete(latest.get());
      });
    });
    const Tuple words = latest.get();
    Tuple total;
    auto word = words.begin();
    for (const DType dtype : monoid_.dtypes) {
      Value bits = k.value(bits_of(dtype), 0);
      for (int shift = 0; shift < bit_width(dtype); shift += 16)
        bits = bits | cast(*word++ & (mark - 1), bits_of(dtype)) << shift;
      total.push_back(bitcast(bits, dtype));
    }
    return total;
  }

  const Monoid& monoid_;
  int fan_out_;
  int words_;                   ///< For each node.
  std::vector<int64_t> spans_;  ///< The tiles under a node, by level.
  std::vector<Index> offsets_;
  Index nodes_;  ///< For each row.
  Memory memory_;
};

void build_look_back(Recipe& recipe, const ScanProblem& problem, const Config& config) {
  const ScanTileShape shape = ScanTileShape::fitting(recipe, problem, config.at("items"));
  const Index tiles = ceil_div(problem.length, shape.size());
  const TotalsTree tree(recipe, problem, tiles);
  recipe.kernel("scan", {problem.rows * tiles, shape.team}, [&](const Builder& k) {
    const Index job = tree.take_job(k, problem.rows * tiles);
    const ScanTile tile(k, problem, shape, job / tiles, job % tiles);
    std::vector<Buffer> shared;
    for (const DType dtype : problem.monoid.dtypes) shared.push_back(k.shared(dtype, 1));
    k.when(equal(k.subgroup_index(), 0), [&] {
      const Tuple before = tree.look_back(k, job / tiles, job % tiles, tile.total());
      for (size_t i = 0; i < shared.size(); ++i) shared[i].store(0, before[i], equal(k.local_index(), 0));
    });
    k.barrier();
    Tuple carry;
    for (const Buffer& part : shared) carry.push_back(part.load(0));
    tile.store(carry);
  });
}

}  // namespace

const Variant<ScanProblem> look_back_scan{
    .name = "look_back",
    .applies =
        [](const ScanProblem& problem, const Capabilities& capabilities) {
          return (capabilities.forward_progress && capabilities.subgroup_width > 0) &&
                 problem.length > ScanTileShape::workgroup_size;
        },
    .preferred =
        [](const ScanProblem& problem, const Capabilities& capabilities) {
          return problem.length > ScanTileShape::workgroup_size * ScanTileShape::most_items(problem, capabilities);
        },
    .configurations = [](const ScanProblem& problem, const Capabilities& capabilities,
                         sym::Hints&) -> std::vector<Config> {
      const int items = ScanTileShape::most_items(problem, capabilities);
      return {{{"items", items}}, {{"items", items / 2}}, {{"items", 1}}};
    },
    .build = build_look_back,
};

}  // namespace treadle::kernels

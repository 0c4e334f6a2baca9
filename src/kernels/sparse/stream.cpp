// The product with a vector. A workgroup reads its tile's entries in order, and leaves their products in shared memory
// for an invocation a row to sum.
#include "kernels/sparse/tiles.h"

namespace treadle::kernels::sparse {
namespace {

constexpr int stream_workgroup = 256;

/// Numbers in shared memory, spaced so that rows of any one length do not fall in one bank.
struct Terms {
  Buffer buffer;
  NumberType type;
  int count;

  Terms(const Builder& k, const NumberType& type, int count)
      : buffer(k.shared(type.dtype, (count + count / 32) * type.parts())), type(type), count(count) {}

  Number load(const Index& place) const { return type.load(buffer, place + place / 32); }
  void store(const Index& place, const Number& value) const { type.store(buffer, place + place / 32, value); }
};

/// The sums of equal runs of `terms`.
Terms coarsened(const Builder& k, const Terms& terms, int runs) {
  const Terms sums(k, terms.type, runs);
  const int run = terms.count / runs;
  k.when(k.local_index() < runs, [&] {
    const NumberVariable sum(k, terms.type.of(k, 0));
    k.loop(run, [&](const Index& i) { sum.set(sum.get() + terms.load(k.local_index() * run + i)); });
    sums.store(k.local_index(), sum.get());
  });
  k.barrier();
  return sums;
}

/// Takes whole runs from the coarser levels, so that a long row costs few steps.
void add_range(const Builder& k, std::span<const Terms> levels, const Index& begin, const Index& end,
               const NumberVariable& sum) {
  const auto add = [&](const Index& place) { sum.set(sum.get() + levels[0].load(place)); };
  if (levels.size() == 1) return for_each_between(k, begin, end, add);
  const int run = levels[0].count / levels[1].count;
  const Index low = min(ceil_div(begin, run) * run, end);
  const Index high = max(end / run * run, low);
  for_each_between(k, begin, low, add);
  add_range(k, levels.subspan(1), low / run, high / run, sum);
  for_each_between(k, high, end, add);
}

Number carried_into(const Builder& k, const Tiles& tiles, const NumberType& type, const Index& first_row) {
  const Index begin = tiles.first_tile_of(k, first_row) + k.local_index();
  const NumberVariable sum(k, type.of(k, 0));
  k.loop(ceil_div(max(k.workgroup_index() - begin, 0), stream_workgroup),
         [&](const Index& step) { sum.set(sum.get() + tiles.carry(k, begin + step * stream_workgroup, 0)); });
  return sum_across(k, sum.get(), stream_workgroup);
}

void build_stream(Recipe& recipe, const ProductProblem& problem, const Config& config) {
  const Rows& a = problem.a;
  const NumberType type = problem.x.type();
  const int items = config.at("items");
  // A granule is kept free for a short row that began in the tile before.
  const Tiles tiles(recipe, problem, items * stream_workgroup / granule - 1, 32);
  recipe.kernel("sparse_stream", {tiles.count(), stream_workgroup}, [&](const Builder& k) {
    const Tiles::Tile tile = tiles.at(k, k.workgroup_index());
    const Index end_entry = a.start(k, tile.end_row);
    std::vector levels{Terms(k, type, items * stream_workgroup)};
    for (int i = 0; i < items; ++i) {
      const Index place = i * stream_workgroup + k.local_index();
      const Index entry = tile.first_entry + place;
      const Condition exists = entry < end_entry;
      levels[0].store(place,
                      a.values.load(k, {entry}, exists) * problem.x.load(k, {a.column(k, entry, exists), 0}, exists));
    }
    k.barrier();

    const Number zero = type.of(k, 0);
    Number carried = zero;
    if (problem.has_long_rows) {
      for (const int runs : {stream_workgroup, 16}) levels.push_back(coarsened(k, levels.back(), runs));
      // Only the tile that ends the row needs them, and a long row has many others.
      carried = carried_into(k, tiles, type, select(tile.first_row < tile.end_row, tile.first_row, a.count()));
    }
    const Index first = tile.first_row + k.local_index();
    k.loop(ceil_div(max(tile.end_row - first, 0), stream_workgroup), [&](const Index& step) {
      const Index row = first + step * stream_workgroup;
      const auto place_of = [&](const Index& which) { return max(a.start(k, which) - tile.first_entry, 0); };
      const NumberVariable sum(k, choose(equal(row, tile.first_row), carried, zero));
      add_range(k, levels, place_of(row), place_of(row + 1), sum);
      problem.y.store(k, {row, 0}, sum.get());
    });
  });
}

}  // namespace

const Variant<ProductProblem> stream_product{
    .name = "stream",
    .applies = [](const ProductProblem& problem, const Capabilities&) { return equal(problem.x.shape()[1], 1); },
    .preferred = [](const ProductProblem&,
                    const Capabilities& capabilities) { return Condition(!capabilities.simd_loops); },
    .configurations = [](const ProductProblem& problem, const Capabilities& capabilities,
                         sym::Hints&) -> std::vector<Config> {
      std::vector<Config> fitting;
      for (const int items : {8, 4, 2}) {
        const int64_t bytes = problem.x.type().bytes((items + 3) * stream_workgroup);
        if (bytes <= std::min<int64_t>(capabilities.max_shared_bytes, 32 << 10) &&
            (items == 2 || !capabilities.slow_compiler))
          fitting.push_back({{"items", items}});
      }
      return fitting;
    },
    .build = build_stream,
};

}  // namespace treadle::kernels::sparse

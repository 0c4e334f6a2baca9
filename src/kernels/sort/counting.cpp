// Each element counts those of its row that go before it. That is quadratic, but it is one small kernel.
#include "base/math.h"
#include "kernels/sort/rows.h"

namespace treadle::kernels::sorting {
namespace {

constexpr int longest_counted = 256;

void build_counting(Recipe& recipe, const Rows& rows, const Config&) {
  const int64_t team = std::max<int64_t>(recipe.hints().bucket(rows.length), 1);
  const int64_t together = std::min(longest_counted / team, recipe.hints().bucket(rows.count));
  recipe.kernel("sort", {ceil_div(rows.count, together), static_cast<int>(together * team)}, [&](const Builder& k) {
    const Index row = k.global_index() / team;
    const Index place = k.local_index() % team;
    const Condition exists = row < rows.count && place < rows.length;
    const Item item{rows.load_key(k, row, place, exists), rows.value_type ? rows.load_value(k, row, place, exists) : 0};
    const Value own = rows.code.rank(item.key);
    const Buffer ranks = k.shared(rows.code.word(), together * team);
    ranks.store(k.local_index(), own);
    k.barrier();

    const Variable before = k.variable(k.value(DType::i32, 0));
    k.loop(rows.length, [&](const Index& other) {
      const Value rank = ranks.load(k.local_index() / team * team + other);
      before.set(before.get() + cast((rank < own) | (equal(rank, own) & (other < place)), DType::i32));
    });
    rows.store(k, row, k.index(before.get(), rows.length), item, exists);
  });
}

}  // namespace

const Variant<Rows> counting_sort{
    .name = "counting",
    .applies = [](const Rows& rows, const Capabilities&) { return rows.length <= longest_counted; },
    .preferred = [](const Rows& rows, const Capabilities&) { return rows.length <= 128 || rows.count <= 1024; },
    .build = build_counting,
};

}  // namespace treadle::kernels::sorting

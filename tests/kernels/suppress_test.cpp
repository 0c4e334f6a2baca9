#include "graph/primitives/suppress.h"

#include <algorithm>

#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/views.h"
#include "support/graphs.h"

namespace treadle::ops {
namespace {

TREADLE_DEVICE_SUITE(Suppress, testing::GraphTest);

/// Candidates are points on a line. Negative ones are not eligible, and those less than 3 apart conflict.
TEST_P(Suppress, KeepsWhatAGreedyLoopKeeps) {
  constexpr int groups = 2;
  constexpr int candidates = 300;
  constexpr int limit = 120;
  std::mt19937 random(1);
  std::vector<int32_t> points;
  std::vector<int32_t> expected;
  // The first group runs out of candidates, and the second reaches the limit.
  for (const int range : {400, 2000}) {
    std::vector<int32_t> kept;
    for (int i = 0; i < candidates; ++i) {
      const int32_t point = points.emplace_back(static_cast<int32_t>(random() % range) - 40);
      const bool is_clear = std::ranges::all_of(kept, [&](int32_t other) { return std::abs(other - point) >= 3; });
      expected.push_back(point >= 0 && is_clear && std::ssize(kept) < limit ? 1 : 0);
      if (expected.back() == 1) kept.push_back(point);
    }
  }
  for_each_variant(
      "suppress", {Tensor(points, {groups, candidates})},
      [](auto in) {
        const Value conflicts = abs(expand_dims(in[0], {1}) - expand_dims(in[0], {2})) < 3;
        return std::vector{
            apply_primitive(graph::Suppress(), {in[0] >= 0, conflicts, scalar(DType::i32, limit)}, in[0].type())};
      },
      [&](const std::vector<Tensor>& out) { EXPECT_EQ(out[0].to_vector<int32_t>(), expected); }, {}, Sizes::symbolic);
}

}  // namespace
}  // namespace treadle::ops

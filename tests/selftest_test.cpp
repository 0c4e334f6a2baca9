#include <set>

#include "ops/reduce.h"
#include "reference/reduce.h"
#include "selftest/problem.h"
#include "support/devices.h"
#include "treadle/error.h"

namespace treadle::testing {
namespace {

using namespace diagnosis;

const auto quietly = [](const SelftestResult&) {};

Problem row_sums() {
  return {"reduce",
          "sum",
          DType::f32,
          {{3, 50}},
          [](Values in) { return ops::sum(in[0], {1}); },
          [](Arrays in) { return reference::sum(in[0], {1}); }};
}

TREADLE_DEVICE_SUITE(Selftest, DeviceTest);

// The families' own tests go deeper, so a short run takes one problem of each.
TEST_P(Selftest, Passes) {
  std::vector<Problem> problems = all_problems();
  if (!is_full_run()) problems.erase(std::ranges::unique(problems, {}, &Problem::family).begin(), problems.end());
  const SelftestReport report = solve(Device(device_name()), problems, quietly);
  EXPECT_FALSE(report.results.empty());
  for (const SelftestResult& result : report.results)
    EXPECT_EQ(result.failure, "") << result.family << " " << result.variant << ": " << result.problem;
}

TEST(SelftestReport, ShowsASlightlyWrongResultInEveryVariant) {
  Problem problem = row_sums();
  problem.expected = [](Arrays in) { return map(reference::sum(in[0], {1}), [](double sum) { return sum * 1.0001; }); };
  std::set<std::string> variants;
  solve(Device("cpu"), {&problem, 1}, [&](const SelftestResult& result) {
    EXPECT_EQ(result.failure, "the result is wrong");
    EXPECT_NEAR(result.error, 1e-4, 1e-5);
    variants.insert(result.variant);
  });
  EXPECT_TRUE(variants.contains("serial") && variants.contains("split"));
}

TEST(SelftestReport, GoesOnAfterAnErrorButNotAfterALostDevice) {
  std::vector<Problem> problems(3, row_sums());
  problems[0].traced = [](Values) -> ops::Value { throw Unsupported("refused"); };
  problems[1].traced = [](Values) -> ops::Value { throw DeviceLost("gone"); };
  const SelftestReport report = solve(Device("cpu"), problems, quietly);
  ASSERT_EQ(report.results.size(), 2);
  EXPECT_TRUE(report.results[0].failure.ends_with("refused"));
  EXPECT_TRUE(report.results[1].failure.ends_with("gone"));
}

}  // namespace
}  // namespace treadle::testing

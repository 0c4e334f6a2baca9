#include "runtime/tuning/table.h"

#include <thread>

#include "base/file.h"
#include "base/format.h"
#include "runtime/tuning/choices.h"
#include "support/errors.h"
#include "support/temporary_folder.h"

namespace treadle::testing {
namespace {

using runtime::ChoiceSource;
using runtime::TuningEntry;
using runtime::TuningTable;

TEST(TuningTable, OpensVersion1Whole) {
  const TuningTable expected{
      {"cuda, Example GPU, 132 units",
       {{"kernel blur 512", {"rows=4", 3.5, 7, {"rows=1", "rows=2", "rows=4"}}},
        {"matmul f16/1 f16/1w f16/1+ batch=1 m<=128 n=768 k=768",
         {"retired:tile=64", 4.25, 5.5, {"dot", "retired:tile=64"}}}}},
      {"vulkan, Exämple, 16 units",
       {{"reduce f32 along to rows rows=1 columns<=4096 stages=1", {"serial", 2, 2, {"serial"}}}}}};
  EXPECT_EQ(runtime::read_tuning("tests/tuner/data/version1.json"), expected);
  EXPECT_EQ(runtime::parse_tuning(print_tuning(expected)), expected);
}

TEST(TuningTable, TheShippedOneIsEmbeddedAndValid) {
  EXPECT_EQ(runtime::shipped_tuning, map_file("src/runtime/tuning/shipped.json").view);
  EXPECT_NO_THROW(runtime::parse_tuning(runtime::shipped_tuning));
}

TEST(TuningTable, RefusesDamageAndLeavesTheFileAlone) {
  const TemporaryFolder folder;
  const std::string start = R"({"format": "treadle-tuning", "version": )";
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {start, "expected JSON"},
           {"[1]", "not a tuning file"},
           {start + "2}", "format version 2"},
           {start + "1}", "expected \"devices\""},
           {start + R"(1, "devices": {"d": 1}})", "for the device 'd'"},
           {start + R"(1, "devices": {"d": {"p": {"choice": 1}}}})", "p: expected \"choice\", a string"}}) {
    const std::string path = folder.write("tuning.json", text);
    EXPECT_ERROR(runtime::update_tuning(path, [](TuningTable&) {}), FileError, message);
    EXPECT_EQ(map_file(path).view, text);
  }
}

TEST(TuningTable, MergingPrefersTheFullerSearchAndThenTheFaster) {
  const TuningEntry begun{"a", 1, 1, {"a"}}, finished{"b", 2, 3, {"a", "b"}}, other{"c", 1.5, 3, {"a", "c"}};
  EXPECT_EQ(merged(begun, finished), finished);
  EXPECT_EQ(merged(finished, begun), finished);
  EXPECT_EQ(merged(finished, other), (TuningEntry{"c", 1.5, 3, {"a", "b", "c"}}));
  EXPECT_EQ(merged(other, finished), merged(finished, other));
}

TEST(TuningTable, WritersAtOnceLoseNothing) {
  const TemporaryFolder folder;
  const std::string path = folder.path() + "/tuning.json";
  {
    std::vector<std::jthread> writers;
    for (int writer = 0; writer < 4; ++writer) {
      writers.emplace_back([&, writer] {
        for (int i = 0; i < 20; ++i)
          runtime::update_tuning(path, [&](TuningTable& table) { table["d"][formatted("{} {}", writer, i)] = {}; });
      });
    }
  }
  EXPECT_EQ(runtime::read_tuning(path).at("d").size(), 80);
}

/// A family of `wide`, which needs at least 64 rows, and `narrow`, each with tiles of 1 and 2.
runtime::Choice choose_for(const runtime::TunedChoices& tuned, sym::Hints& hints, int64_t columns = 8,
                           const runtime::ForcedVariants& forced = {}) {
  const sym::Expr rows = sym::symbol("rows", 1);
  const std::vector<runtime::Offer> offers{{"wide", rows >= 64, false}, {"narrow", true, true}};
  const auto tiles = [](size_t) { return std::vector<runtime::Config>{{{"tile", 1}}, {{"tile", 2}}}; };
  return choose("sum", offers, tiles, forced, &tuned, {"f32", {{"rows", rows}, {"columns", columns}}}, hints);
}

TEST(TunedChoices, TheUsersComeBeforeTheShippedAndThenTheHeuristic) {
  runtime::TunedChoices tuned;
  const auto chosen = [&](int64_t rows, const runtime::ForcedVariants& forced = {}) {
    sym::Hints hints({{"rows", rows}});
    const runtime::Choice choice = choose_for(tuned, hints, 8, forced);
    return formatted("{} {} {}", choice.variant, runtime::describe(choice.config), choice.source);
  };
  const std::string problem = "sum f32 rows<=64 columns=8";
  tuned.add({{"here", {{problem, {"narrow:tile=2"}}}}}, "here", ChoiceSource::shipped);
  tuned.add({{"elsewhere", {{problem, {"wide:tile=1"}}}}}, "here", ChoiceSource::tuned);
  EXPECT_EQ(chosen(64), "narrow tile=2 shipped");
  tuned.add(problem, {"wide:tile=2", ChoiceSource::tuned});
  tuned.add(problem, {"wide:tile=1000", ChoiceSource::tuned});
  tuned.add(problem, {"retired", ChoiceSource::tuned});
  EXPECT_EQ(chosen(64), "wide tile=2 tuned");
  EXPECT_EQ(chosen(33), "narrow tile=2 shipped");
  EXPECT_EQ(chosen(32), "narrow tile=1 heuristic");
  EXPECT_EQ(chosen(65), "narrow tile=1 heuristic");
  EXPECT_EQ(chosen(64, {{"sum", "narrow"}}), "narrow tile=1 forced");
}

TEST(TunedChoices, GuardOnlyTheProblemsThatWereTuned) {
  runtime::TunedChoices tuned;
  tuned.add("sum f32 rows<=64 columns=8", {"narrow:tile=2", ChoiceSource::tuned});
  const auto plan_for_20_serves = [&](int64_t columns, int64_t rows) {
    sym::Hints hints({{"rows", 20}});
    choose_for(tuned, hints, columns);
    return std::ranges::all_of(hints.guards(), [&](const auto& guard) { return evaluate(guard, {{"rows", rows}}); });
  };
  EXPECT_TRUE(plan_for_20_serves(8, 32));
  EXPECT_FALSE(plan_for_20_serves(8, 33));
  EXPECT_TRUE(plan_for_20_serves(9, 33));
}

}  // namespace
}  // namespace treadle::testing

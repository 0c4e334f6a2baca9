#include "device/branches.h"

#include <random>
#include <set>

#include <gtest/gtest.h>

namespace treadle::device {
namespace {

constexpr int compute_units = 8;

class Branches : public ::testing::Test {
 protected:
  /// Tensors are numbered, and each overlaps only itself.
  void add(int read, int written, bool continues_run = true, int64_t workgroups = 1) {
    commands.emplace_back(
        Launch{program, workgroups, {{memory, read * 4, 4}, {memory, written * 4, 4}}, {}, continues_run});
  }

  /// For each command, those that are sure to end before it starts.
  std::vector<std::set<size_t>> predecessors() const {
    std::vector<std::set<size_t>> before;
    std::map<int, size_t> tails;
    for (BranchPlace& place : place_in_branches(commands, compute_units)) {
      EXPECT_LE(place.branch, std::ssize(tails));
      if (tails.contains(place.branch)) place.awaited.push_back(tails[place.branch]);
      std::set<size_t> own(place.awaited.begin(), place.awaited.end());
      for (const size_t earlier : place.awaited) own.insert(before.at(earlier).begin(), before.at(earlier).end());
      tails[place.branch] = before.size();
      before.push_back(own);
    }
    return before;
  }

  std::shared_ptr<Allocation> memory = std::make_shared<Allocation>(1024);
  std::shared_ptr<Program> program =
      std::make_shared<Program>(Signature{.buffers = {{0, DType::f32, 1, false}, {1, DType::f32, 1, true}}});
  std::vector<Command> commands;
};

TEST_F(Branches, TheSidesOfADiamondRunTogether) {
  add(0, 1, false);
  add(1, 2);
  add(1, 3);
  add(2, 3);
  EXPECT_EQ(predecessors(), (std::vector<std::set<size_t>>{{}, {0}, {0}, {0, 1, 2}}));
}

TEST_F(Branches, RunsAndLargeLaunchesStayInOrder) {
  add(0, 1, false);
  add(2, 3, false, compute_units);
  add(4, 5, true, compute_units);
  EXPECT_EQ(predecessors(), (std::vector<std::set<size_t>>{{}, {0}, {0, 1}}));
}

TEST_F(Branches, NothingPassesWhatItConflictsWith) {
  std::mt19937 random(1);
  std::vector<std::pair<int, int>> uses;
  for (int i = 0; i < 300; ++i) {
    const auto [read, written] = uses.emplace_back(random() % 24, random() % 24);
    i % 37 == 36 ? void(commands.emplace_back(Fill{{memory, written * 4, 4}})) : add(read, written, i > 0);
  }
  const auto before = predecessors();
  size_t passes = 0;
  for (size_t later = 0; later < uses.size(); ++later) {
    passes += later - before[later].size();
    for (size_t earlier = 0; earlier < later; ++earlier) {
      const auto [a, b] = std::pair(uses[earlier], uses[later]);
      const bool conflicts = a.second == b.second || a.second == b.first || a.first == b.second;
      EXPECT_TRUE(!conflicts || before[later].contains(earlier)) << later << " passes " << earlier;
    }
  }
  EXPECT_GT(passes, uses.size());
}

}  // namespace
}  // namespace treadle::device

#include "device/branches.h"

#include <array>

#include "device/overlap.h"

namespace treadle::device {
namespace {

/// Bounds the search: a launch passes no more commands than this.
constexpr size_t farthest_pass = 32;

/// Null unless the command is a kernel that can share the device.
const Launch* as_shareable(const Command& command) {
  const auto* launch = std::get_if<Launch>(&command);
  return launch != nullptr && !launch->buffers.empty() && !launch->program->signature().launch.cooperative ? launch
                                                                                                           : nullptr;
}

bool conflict(const Launch& a, const Launch& b) {
  for (size_t i = 0; i < a.buffers.size(); ++i) {
    for (size_t j = 0; j < b.buffers.size(); ++j) {
      const bool writes = a.program->signature().buffers[i].written || b.program->signature().buffers[j].written;
      if (writes && overlap(a.buffers[i], b.buffers[j])) return true;
    }
  }
  return false;
}

class Brancher {
 public:
  Brancher(std::span<const Command> commands, int compute_units) : commands_(commands), compute_units_(compute_units) {}

  BranchPlace place(size_t next) {
    const auto* launch = std::get_if<Launch>(&commands_[next]);
    if (launch == nullptr || !launch->continues_run) run_start_ = next;
    Counts needed{};
    for (int branch = 0; branch < most_branches; ++branch) {
      size_t& count = needed[branch] = members_[branch].size();
      while (count > 0 && may_pass(next, members_[branch][count - 1])) --count;
    }
    BranchPlace result{current_ = choose_branch(next, needed)};
    for (int other = 0; other < most_branches; ++other) {
      if (other == current_ || needed[other] <= followed_[current_][other]) continue;
      followed_[current_][other] = needed[other];
      result.awaited.push_back(members_[other][needed[other] - 1]);
    }
    members_[current_].push_back(next);
    return result;
  }

 private:
  /// How many of each branch's first commands.
  using Counts = std::array<size_t, most_branches>;

  bool may_pass(size_t later, size_t earlier) const {
    if (earlier < run_start_ || later - earlier > farthest_pass) return false;
    const Launch* a = as_shareable(commands_[later]);
    const Launch* b = as_shareable(commands_[earlier]);
    return a != nullptr && b != nullptr && !conflict(*a, *b);
  }

  bool fills_device(size_t command) const { return std::get<Launch>(commands_[command]).workgroups >= compute_units_; }

  /// It costs nothing to join a branch whose last command is needed anyway.
  int choose_branch(size_t next, const Counts& needed) const {
    const auto is_free = [&](int branch) { return needed[branch] == members_[branch].size(); };
    if (is_free(current_) || (fills_device(next) && fills_device(next - 1))) return current_;
    const auto age = [&](int branch) { return members_[branch].empty() ? next + 1 : next - members_[branch].back(); };
    int best = 0;
    for (int branch = 1; branch < most_branches; ++branch) {
      // The latest of the free ones, or else the one that has been idle for longest.
      if (is_free(branch) ? !is_free(best) || age(branch) < age(best) : !is_free(best) && age(branch) > age(best))
        best = branch;
    }
    return best;
  }

  std::span<const Command> commands_;
  int compute_units_;
  std::array<std::vector<size_t>, most_branches> members_;
  std::array<Counts, most_branches> followed_{};
  size_t run_start_ = 0;
  int current_ = 0;
};

}  // namespace

std::vector<BranchPlace> place_in_branches(std::span<const Command> commands, int compute_units) {
  Brancher brancher(commands, compute_units);
  std::vector<BranchPlace> places;
  for (size_t i = 0; i < commands.size(); ++i) places.push_back(brancher.place(i));
  return places;
}

}  // namespace treadle::device

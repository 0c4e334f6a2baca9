#include "stand_ins/common/workgroup.h"

#include <algorithm>
#include <array>
#include <csetjmp>
#include <deque>
#include <memory>

#include <ucontext.h>

#include "stand_ins/common/checks.h"

namespace stand_in {
namespace {

constexpr size_t stack_bytes = 256 << 10;

enum class State : uint8_t { ready, at_subgroup, at_barrier, ended };

// Only the first switch to a fiber is a `setcontext`, which makes a system call.
struct Fiber {
  std::unique_ptr<char[]> stack{new char[stack_bytes]};
  bool has_started = false;
  State state = State::ready;
  jmp_buf resume;
};

struct Scheduler {
  std::deque<Fiber> fibers;
  jmp_buf resume;
  Invocation running;
  Entry* entry;
  void** arguments;
  std::array<const void*, 64> offered;
};

Scheduler& scheduler = *new Scheduler;

[[gnu::noinline]] void suspend(State state) {
  Fiber& fiber = scheduler.fibers[scheduler.running.local];
  fiber.state = state;
  if (_setjmp(fiber.resume) == 0) _longjmp(scheduler.resume, 1);
}

void serve() {
  for (;;) {
    scheduler.entry(&scheduler.running, scheduler.arguments);
    suspend(State::ended);
  }
}

[[gnu::noinline]] void resume(unsigned local) {
  scheduler.running.local = local;
  if (_setjmp(scheduler.resume) != 0) return;
  Fiber& fiber = scheduler.fibers[scheduler.running.local];
  if (fiber.has_started) _longjmp(fiber.resume, 1);
  fiber.has_started = true;
  ucontext_t start;
  getcontext(&start);
  start.uc_stack = {fiber.stack.get(), 0, stack_bytes};
  makecontext(&start, serve, 0);
  setcontext(&start);
}

const void* const* meet(const void* mine) {
  scheduler.offered.at(scheduler.running.local % scheduler.running.subgroup_width) = mine;
  suspend(State::at_subgroup);
  return scheduler.offered.data();
}

void run_subgroup(unsigned first, unsigned end) {
  for (bool goes_on = true; goes_on;) {
    goes_on = false;
    for (unsigned local = first; local < end; ++local) {
      const State& state = scheduler.fibers[local].state;
      if (state == State::ready || state == State::at_subgroup) resume(local);
      goes_on |= state == State::at_subgroup;
    }
  }
}

void run_workgroup(const Grid& grid) {
  const auto first = scheduler.fibers.begin(), last = first + grid.workgroup_size;
  for (;;) {
    std::for_each(first, last, [](Fiber& fiber) { fiber.state = State::ready; });
    for (unsigned start = 0; start < grid.workgroup_size; start += grid.subgroup_width)
      run_subgroup(start, std::min(start + grid.subgroup_width, grid.workgroup_size));
    const auto ended = std::ranges::count(first, last, State::ended, &Fiber::state);
    if (ended == grid.workgroup_size) return;
    expect(ended == 0, "only part of a workgroup reached a barrier");
  }
}

}  // namespace

void run_grid(Entry* entry, void** arguments, const Grid& grid) {
  scheduler.fibers.resize(std::max<size_t>(scheduler.fibers.size(), grid.workgroup_size));
  scheduler.entry = entry;
  scheduler.arguments = arguments;
  for (unsigned group = 0; group < grid.workgroups; ++group) {
    scheduler.running = {group, 0, grid.subgroup_width, [] { suspend(State::at_barrier); }, meet};
    run_workgroup(grid);
  }
}

}  // namespace stand_in

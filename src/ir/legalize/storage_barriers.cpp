#include "ir/legalize/storage_barriers.h"

#include <map>

#include "ir/legalize/access.h"

namespace treadle::ir {
namespace {

/// Where a global is in use, in steps of the program. A loop's whole body is one step, since it repeats.
struct Span {
  int first;
  int last;
};

void number_steps(const Kernel& kernel, const Block& block, int& step, FunctionRef<void(Id)> visit) {
  for (const Id id : block) {
    ++step;
    visit(id);
    for (const Block& nested : kernel[id].blocks) {
      kernel[id].op == Op::if_else ? number_steps(kernel, nested, step, visit) : walk(kernel, nested, visit);
    }
  }
}

}  // namespace

std::set<Id> find_storage_barriers(const Kernel& kernel) {
  std::map<Id, Span> spans;
  std::map<Id, int> barrier_steps;
  int step = 0;
  number_steps(kernel, kernel.body, step, [&](Id id) {
    const Op op = kernel[id].op;
    if (op == Op::barrier || op == Op::subgroup_barrier) barrier_steps[id] = step;
    if (!is_load_or_store(op) && op != Op::atomic) return;
    const Id memory = kernel[id].operands[0];
    if (kernel[memory].op == Op::global && kernel[memory].attribute<bool>(1))
      spans.try_emplace(memory, Span{step, step}).first->second.last = step;
  });
  std::set<Id> found;
  for (const auto& [barrier, at] : barrier_steps) {
    for (const auto& [memory, span] : spans) {
      if (span.first <= at && at <= span.last) found.insert(barrier);
    }
  }
  return found;
}

}  // namespace treadle::ir

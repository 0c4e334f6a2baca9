#include "device/cpu/draft.h"

#include <algorithm>
#include <map>

namespace treadle::device::cpu {
namespace {

using Kind = Draft::Kind;
using Register = Draft::Register;

/// The positions of the entries that read and write a register, in order.
struct Usage {
  std::vector<int> reads;
  std::vector<int> writes;
  int last = -1;  ///< The last position at which its value is needed.
};

std::vector<Usage> find_usage(const Draft& draft) {
  std::vector<Usage> usage(draft.registers.size());
  std::vector<int> labels(draft.label_count, -1);
  std::vector<std::pair<int, int>> loops;
  int at = 0;
  for (const Draft::Entry& entry : draft.entries) {
    for (const Register operand : entry.operands) usage[operand].reads.push_back(at);
    if (entry.result != Draft::no_register) usage[entry.result].writes.push_back(at);
    if (entry.kind == Kind::label) labels[entry.immediate] = at;
    if (entry.kind == Kind::jump && labels[entry.immediate] >= 0) loops.emplace_back(labels[entry.immediate], at);
    ++at;
  }
  for (Usage& use : usage) {
    if (use.writes.empty()) continue;
    use.last = use.reads.empty() ? use.writes[0] : use.reads.back();
    // A value from before a loop is needed until the loop ends. Inner loops come first.
    for (const auto& [start, end] : loops) {
      if (use.writes[0] < start && use.last > start) use.last = std::max(use.last, end);
    }
  }
  return usage;
}

bool any_between(const std::vector<int>& positions, int after, int before) {
  const auto next = std::ranges::upper_bound(positions, after);
  return next != positions.end() && *next < before;
}

bool works_in_place(const Draft::Entry& entry) { return entry.kind == Kind::elementwise || entry.kind == Kind::copy; }

/// Drops the copies for which `can_merge(temporary, variable, position)` holds.
template <class Predicate>
void merge(Draft& draft, bool into_variable, const Predicate& can_merge) {
  std::vector<Register> renamed(draft.registers.size(), Draft::no_register);
  int at = 0;
  for (Draft::Entry& entry : draft.entries) {
    const int position = at++;
    if (entry.kind != Kind::copy) continue;
    const Register variable = into_variable ? entry.result : entry.operands[0];
    const Register temporary = into_variable ? entry.operands[0] : entry.result;
    const Draft::RegisterShape& kept = draft.registers[variable];
    const Draft::RegisterShape& dropped = draft.registers[temporary];
    const bool fits = kept.is_pinned && !dropped.is_pinned && kept.is_uniform == dropped.is_uniform;
    if (fits && can_merge(temporary, variable, position)) renamed[temporary] = variable;
  }
  const auto rename = [&](Register& name) {
    if (name != Draft::no_register && renamed[name] != Draft::no_register) name = renamed[name];
  };
  for (Draft::Entry& entry : draft.entries) {
    rename(entry.result);
    std::ranges::for_each(entry.operands, rename);
  }
  draft.entries.remove_if(
      [](const auto& entry) { return entry.kind == Kind::copy && entry.result == entry.operands[0]; });
}

std::vector<const Draft::Entry*> entries_of(const Draft& draft) {
  std::vector<const Draft::Entry*> entries;
  for (const Draft::Entry& entry : draft.entries) entries.push_back(&entry);
  return entries;
}

void merge_writes(Draft& draft) {
  const std::vector<Usage> usage = find_usage(draft);
  const std::vector<const Draft::Entry*> entries = entries_of(draft);
  std::vector<int> control;
  for (int at = 0; at < std::ssize(entries); ++at) {
    if (entries[at]->kind >= Kind::label) control.push_back(at);
  }
  merge(draft, true, [&](Register value, Register variable, int at) {
    const int made = usage[value].writes[0];
    return usage[value].reads.size() == 1 && entries[made]->kind != Kind::copy && !any_between(control, made, at) &&
           !any_between(usage[variable].reads, made, at) && !any_between(usage[variable].writes, made, at);
  });
}

void merge_reads(Draft& draft) {
  const std::vector<Usage> usage = find_usage(draft);
  const std::vector<const Draft::Entry*> entries = entries_of(draft);
  merge(draft, false, [&](Register value, Register variable, int at) {
    const int last = usage[value].last;
    return !any_between(usage[variable].writes, at, works_in_place(*entries[last]) ? last : last + 1);
  });
}

std::vector<uint32_t> place_registers(const Draft& draft, int64_t& frame_bytes) {
  const std::vector<Usage> usage = find_usage(draft);
  std::vector<uint32_t> offsets(draft.registers.size());
  std::map<Draft::RegisterShape, std::vector<uint32_t>> vacant;
  const auto vacancies = [&](Register name) -> auto& { return vacant[draft.registers[name]]; };
  const auto place = [&](Register name) {
    std::vector<uint32_t>& places = vacancies(name);
    if (places.empty()) {
      places.push_back(static_cast<uint32_t>(frame_bytes));
      frame_bytes += draft.registers[name].bytes();
    }
    offsets[name] = places.back();
    places.pop_back();
  };

  std::vector<std::vector<Register>> ending(draft.entries.size());
  for (Register name = 0; name < std::ssize(usage); ++name) {
    if (draft.registers[name].is_pinned) {
      place(name);
    } else if (usage[name].last >= 0) {
      ending[usage[name].last].push_back(name);
    }
  }
  int at = 0;
  for (const Draft::Entry& entry : draft.entries) {
    const auto is_freed_early = [&](Register name) { return works_in_place(entry) && name != entry.result; };
    for (const Register name : ending[at]) {
      if (is_freed_early(name)) vacancies(name).push_back(offsets[name]);
    }
    if (entry.result != Draft::no_register && !draft.registers[entry.result].is_pinned) place(entry.result);
    for (const Register name : ending[at++]) {
      if (!is_freed_early(name)) vacancies(name).push_back(offsets[name]);
    }
  }
  return offsets;
}

}  // namespace

void merge_copies(Draft& draft) {
  merge_writes(draft);
  merge_reads(draft);
}

std::vector<uint32_t> lay_out(const Draft& draft, Code& code) {
  std::vector<uint32_t> offsets = place_registers(draft, code.frame_bytes);
  std::vector<int64_t> labels(draft.label_count);
  std::vector<int64_t> jumps;
  for (const Draft::Entry& entry : draft.entries) {
    if (entry.kind == Kind::label) {
      labels[entry.immediate] = std::ssize(code.steps);
      continue;
    }
    if (entry.kind == Kind::jump) jumps.push_back(std::ssize(code.steps));
    Step step{
        .routine = entry.routine, .chunks = entry.grid.chunks(), .grid = entry.grid, .immediate = entry.immediate};
    if (entry.result != Draft::no_register) step.result = offsets[entry.result];
    for (size_t i = 0; i < entry.operands.size(); ++i) {
      const Draft::RegisterShape& shape = draft.registers[entry.operands[i]];
      step.operands.at(i) = {offsets[entry.operands[i]], shape.is_uniform ? 0U : chunk_lanes * shape.element_bytes};
    }
    code.steps.push_back(step);
  }
  for (const int64_t at : jumps) code.steps[at].immediate = labels[code.steps[at].immediate] - at;
  return offsets;
}

}  // namespace treadle::device::cpu

#include <map>
#include <numeric>
#include <set>

#include "base/error.h"
#include "device/cpu/passes/passes.h"
#include "device/cpu/passes/runs.h"
#include "symbolic/terms.h"

namespace treadle::device::cpu {
namespace {

using ir::Op;
using sym::Expr;

bool mentions(const Expr& expr, std::string_view symbol) {
  sym::Substitution symbols;
  collect_symbols(expr, symbols);
  return symbols.contains(symbol);
}

/// Adds the row widths at which a quotient or remainder in `expr` would stay whole.
void collect_widths(const Expr& expr, int size, std::set<int>& widths) {
  for (const sym::Term& term : terms_of(expr)) {
    const sym::Atom& atom = *term.atom;
    if (atom.kind == sym::Kind::symbol) continue;
    for (const Expr& operand : atom.operands) collect_widths(operand, size, widths);
    if ((atom.kind == sym::Kind::quotient || atom.kind == sym::Kind::remainder) && mentions(atom.operands[0], "$local"))
      widths.insert(
          static_cast<int>(std::gcd(std::gcd(content_of(atom.operands[1]), offset_of(atom.operands[1])), size)));
  }
}

struct Access {
  Expr index;
  Expr guard;
  int count = 0;
};

/// Rough processor cycles for one pass through the kernel.
int64_t cost_of(Grid grid, const std::map<uint64_t, Access>& accesses, int arithmetic) {
  const sym::Substitution local{{"$local", row_symbol(grid) * grid.columns + column_symbol(grid)}};
  const auto varies = [](const Expr& expr) { return mentions(expr, "$column"); };
  const RunFinder finder(grid, varies);
  int64_t cost = int64_t{2} * arithmetic * grid.chunks();
  for (const auto& [key, access] : accesses) {
    const bool runs = finder.line_of(substitute(access.index, local)) &&
                      finder.range_of(sym::Condition(substitute(access.guard, local)));
    cost += int64_t{access.count} * (runs ? 12 * grid.rows + 2 * grid.chunks() : 24 * grid.chunks());
  }
  return cost;
}

}  // namespace

Grid choose_grid(const ir::Kernel& kernel) {
  const int size = kernel.launch.workgroup_size;
  std::set<int> required;
  std::map<uint64_t, Access> accesses;
  int arithmetic = 0;
  walk(kernel, kernel.body, [&](ir::Id id) {
    const ir::Instruction& instruction = kernel[id];
    if (is_arithmetic(instruction.op)) ++arithmetic;
    if (instruction.op == Op::dot || (instruction.op == Op::reduce_lanes && instruction.attributes.back() != size))
      required.insert(static_cast<int>(instruction.attributes.back()));
    if (instruction.op != Op::load && instruction.op != Op::store) return;
    const Expr index = without_offset(expr_of(kernel[instruction.operands[1]]));
    const Expr guard = expr_of(kernel[instruction.operands[2]]);
    ++accesses.try_emplace(hash_combine(hash_of(index), hash_of(guard)), Access{index, guard}).first->second.count;
  });
  internal_check(required.size() <= 1, "a kernel has rows of two widths");
  if (!required.empty()) return {size / *required.begin(), *required.begin()};

  std::set<int> widths;
  for (const auto& [key, access] : accesses) {
    collect_widths(access.index, size, widths);
    collect_widths(access.guard, size, widths);
  }
  widths.erase(1);
  widths.erase(size);
  Grid best{1, size};
  if (widths.empty()) return best;
  int64_t least = cost_of(best, accesses, arithmetic);
  for (const int width : widths) {
    const Grid grid{size / width, width};
    if (const int64_t cost = cost_of(grid, accesses, arithmetic); cost < least) {
      best = grid;
      least = cost;
    }
  }
  return best;
}

}  // namespace treadle::device::cpu

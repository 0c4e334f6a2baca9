#include "graph/derived_sizes.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "base/hash.h"
#include "graph/tracing.h"

namespace treadle::graph {
namespace {

thread_local DerivedSizes* current_derived_sizes = nullptr;

/// It is the same in every plan, so that they share kernels.
std::string derived_name(std::string_view operation, DType dtype, std::span<const Expr> operands) {
  Digest digest = Digest().add(operation).add(static_cast<uint64_t>(dtype));
  for (const Expr& operand : operands) digest.add(hash_of(operand));
  return formatted("derived_{:016x}", digest.low);
}

}  // namespace

DerivedSizes DerivedSizes::during(FunctionRef<void()> trace) {
  struct Restorer {
    DerivedSizes* outer;
    ~Restorer() { current_derived_sizes = outer; }
  };
  DerivedSizes sizes;
  const Restorer restorer{std::exchange(current_derived_sizes, &sizes)};
  trace();
  return sizes;
}

int64_t DerivedSizes::Rule::operator()(const sym::Bindings& sizes) const {
  return compute(sym::evaluate(operands, sizes));
}

sym::Bindings DerivedSizes::extend(sym::Bindings sizes) const {
  for (const Rule& rule : rules_) sizes.emplace(rule.name, rule(sizes));
  return sizes;
}

Expr DerivedSizes::add(const std::string& name, int64_t minimum, std::vector<Expr> operands, Derivation compute) {
  if (!hints().values().contains(name)) {
    const Rule& rule = rules_.emplace_back(Rule{name, std::move(operands), std::move(compute)});
    hints().bind(name, rule(hints().values()));
  }
  return sym::symbol(name, minimum);
}

std::optional<Expr> derive(std::string_view operation, DType dtype, std::vector<Expr> operands, Derivation compute) {
  DerivedSizes* const sizes = current_derived_sizes;
  if (sizes == nullptr) return std::nullopt;
  const std::string name = derived_name(operation, dtype, operands);
  if (is_float(dtype)) return sizes->add(name, -sym::Interval::unbounded, std::move(operands), std::move(compute));
  if (dtype == DType::boolean) return (sizes->add(name, 0, std::move(operands), std::move(compute)) > 0).indicator();

  // Clamped, so that the guards cannot overflow.
  const Expr integer = sizes->add(name, -INT32_MAX, std::move(operands), [compute](std::span<const int64_t> values) {
    return std::clamp<int64_t>(compute(values), -INT32_MAX, INT32_MAX);
  });
  if (!hints().decide(integer > -INT32_MAX && integer < INT32_MAX)) return std::nullopt;
  // Sizes are at least 1, as for a function's arguments.
  if (hints().decide(equal(integer, 0))) return 0;
  const Expr size = sizes->add(name + "_size", 1, {integer}, [](std::span<const int64_t> values) {
    return std::max<int64_t>(std::abs(values[0]), 1);
  });
  return hints().decide(integer > 0) ? size : -size;
}

}  // namespace treadle::graph

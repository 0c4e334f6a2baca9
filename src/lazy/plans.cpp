#include "lazy/plans.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/math.h"
#include "graph/primitives/launch_scalar.h"
#include "ops/complex_arithmetic.h"
#include "runtime/tuning/choices.h"

namespace treadle::lazy {
namespace {

std::string scalar_name(size_t position) { return "number" + std::to_string(position); }

/// Where `item` is in `distinct`, to which it is added if it is new.
template <class Item>
size_t intern(std::vector<Item>& distinct, const Item& item) {
  const size_t position = std::ranges::find(distinct, item) - distinct.begin();
  if (position == distinct.size()) distinct.push_back(item);
  return position;
}

/// Gives equal extents one symbol, times as much of their value as kernels need to know to align their accesses.
class Symbols {
 public:
  explicit Symbols(bool are_fixed) : are_fixed_(are_fixed) {}

  sym::Expr operator()(Extent extent) {
    constexpr int64_t widest_vector = 8;
    if (are_fixed_) return extent.value;
    if (extent.value < 0) return -(*this)({extent.kind, -extent.value});
    if (extent.kind == Extent::Kind::offset)
      return multiple("offset", offsets_, extent.value, extent.value % widest_vector == 0 ? widest_vector : 1, 0);
    // These are too few to cost many plans, and dividing by them is much cheaper when they are known.
    if (extent.value <= 4 || is_power_of_two(extent.value)) return extent.value;
    return multiple("size", sizes_, extent.value, std::gcd(extent.value, widest_vector), 1);
  }

  sym::Shape operator()(const Shape& shape) {
    sym::Shape symbolic;
    for (const int64_t size : shape) symbolic.push_back((*this)({Extent::Kind::size, size}));
    return symbolic;
  }

  const sym::Bindings& values() const { return values_; }

 private:
  sym::Expr multiple(const char* prefix, std::vector<int64_t>& seen, int64_t value, int64_t factor, int64_t minimum) {
    std::string name = prefix + std::to_string(intern(seen, value));
    values_[name] = value / factor;
    return sym::symbol(std::move(name), minimum) * factor;
  }

  bool are_fixed_;
  std::vector<int64_t> sizes_;
  std::vector<int64_t> offsets_;
  sym::Bindings values_;
};

/// All that a plan depends on.
struct ExpressionKey {
  Digest structure;
  std::vector<Extent> extents;
  std::vector<Scalar> scalars;
  bool fixes_sizes = false;

  ExpressionKey(const Expression& expression, std::span<const size_t> outputs) {
    structure.add(runtime::tuning_generation());
    for (const Expression::Entry& entry : expression.entries()) add(*entry.node);
    for (const size_t output : outputs) structure.add(output);
  }

  void add(const Node& node) {
    structure.add(static_cast<uint64_t>(node.kind) << 8 | static_cast<uint64_t>(node.array.dtype));
    for (const NodePointer& input : node.inputs) structure.add(input->position);
    switch (node.kind) {
      case Node::Kind::stored:
        structure.add(node.array.shape.size());
        for (const int64_t size : node.array.shape) extents.push_back({Extent::Kind::size, size});
        break;
      case Node::Kind::literal:
        structure.add(intern(scalars, node.literal[0]));
        if (is_complex(node.array.dtype)) structure.add(intern(scalars, node.literal[1]));
        break;
      case Node::Kind::operation:
        structure.add(node.operation.structure);
        fixes_sizes |= node.operation.fixes_sizes;
        extents.insert(extents.end(), node.operation.extents.begin(), node.operation.extents.end());
        break;
      case Node::Kind::result: structure.add(node.result_position); break;
      case Node::Kind::placeholder:
        fail(
            "a tensor that depends on the inputs of a compiled or differentiated function has no elements while the "
            "function is traced; return it from the function, and read it then");
    }
  }
};

/// Gives `finish` the expression's values, with the hints that they were traced under.
template <class Finish>
auto trace_expression(const Expression& expression, std::span<const size_t> outputs, std::vector<Scalar> scalars,
                      Symbols& symbols, const Finish& finish) {
  sym::Hints hints(symbols.values());
  const graph::HintScope scope(hints);
  size_t arguments = 0;
  const auto leaf = [&](const Node& node) {
    if (node.is_stored()) return from_storage(arguments++, node.array.dtype, symbols(node.array.shape));
    const auto passed = [&](const Scalar& value) {
      return graph::launch_scalar(scalar_name(intern(scalars, value)), value.dtype);
    };
    return ops::Parts{passed(node.literal[0]), is_complex(node.array.dtype) ? passed(node.literal[1]) : graph::Value()};
  };
  std::vector<graph::Value> values = expression.trace(outputs, leaf, [&](Extent extent) { return symbols(extent); });
  return finish(std::move(values), hints);
}

/// A full table starts afresh. That costs only tracing, since the kernels stay in their own cache.
struct PlanCache {
  static constexpr size_t most_patterns = 1024;
  static constexpr size_t most_sized = 4096;

  std::unordered_map<Digest, std::vector<std::shared_ptr<const graph::Plan>>> by_pattern;
  std::unordered_map<Digest, std::shared_ptr<const graph::SizedPlan>> by_sizes;
  int tuning_generation = 0;

  static PlanCache& of(runtime::Context& context) {
    static std::mutex mutex;
    // Never destroyed, like the contexts.
    static auto& caches = *new std::map<std::weak_ptr<runtime::Context>, PlanCache, std::owner_less<>>;
    const std::lock_guard lock(mutex);
    const auto [entry, is_new] = caches.try_emplace(context.weak_from_this());
    if (is_new) std::erase_if(caches, [](const auto& cache) { return cache.first.expired(); });
    return entry->second;
  }
};

}  // namespace

sym::Bindings PlannedRun::bindings() const {
  sym::Bindings values = sized->sizes;
  for (size_t i = 0; i < scalars.size(); ++i) values.emplace(scalar_name(i), graph::launch_bits(scalars[i]));
  return values;
}

PlannedRun plan_for(runtime::Context& context, const Expression& expression, std::span<const size_t> outputs) {
  PlanCache& cache = PlanCache::of(context);
  if (const int generation = runtime::tuning_generation(); generation != cache.tuning_generation)
    cache = {.tuning_generation = generation};
  ExpressionKey key(expression, outputs);
  Digest exact = key.structure;
  for (const Extent extent : key.extents) exact.add(extent.value);
  if (const auto found = cache.by_sizes.find(exact); found != cache.by_sizes.end())
    return {found->second, std::move(key.scalars)};

  if (cache.by_sizes.size() == PlanCache::most_sized) cache.by_sizes.clear();
  if (cache.by_pattern.size() == PlanCache::most_patterns) cache.by_pattern.clear();
  Symbols symbols(key.fixes_sizes);
  Digest pattern = key.structure;
  for (const Extent extent : key.extents) pattern.add(hash_of(symbols(extent)));
  auto& plans = cache.by_pattern[pattern];
  auto plan = std::ranges::find_if(plans, [&](const auto& known) { return known->accepts(symbols.values()); });
  if (plan == plans.end()) {
    const auto compile = [&](std::vector<graph::Value> values, const sym::Hints& hints) {
      return std::make_shared<const graph::Plan>(graph::make_plan(context, std::move(values), hints, {}));
    };
    plan = plans.insert(plan, trace_expression(expression, outputs, key.scalars, symbols, compile));
  }
  auto sized = std::make_shared<const graph::SizedPlan>(*plan, symbols.values(), context);
  return {cache.by_sizes[exact] = std::move(sized), std::move(key.scalars)};
}

graph::FusedGraph graph_for(const runtime::Context& context, const Expression& expression,
                            std::span<const size_t> outputs) {
  const ExpressionKey key(expression, outputs);
  Symbols symbols(key.fixes_sizes);
  for (const Extent extent : key.extents) symbols(extent);
  return trace_expression(expression, outputs, key.scalars, symbols,
                          [&](std::vector<graph::Value> values, const sym::Hints& hints) {
                            return graph::fuse_graph(std::move(values), hints, context.capabilities(), {});
                          });
}

}  // namespace treadle::lazy

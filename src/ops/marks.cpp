#include "ops/marks.h"

#include "graph/primitives/marks.h"
#include "graph/primitives/views.h"

namespace treadle::ops {
namespace {

bool is_differentiating() { return graph::Differentiation::depth() > 0; }

}  // namespace

std::vector<Value> known_as(std::string_view name, std::vector<Value> operands, std::vector<Value> results,
                            std::any details) {
  if (!is_differentiating()) return results;
  std::vector<TensorType> types;
  for (const Value& result : results) types.push_back(result.type());
  const std::vector<Value> origins = graph::make_results(
      std::make_shared<graph::Composite>(name, results, std::move(details)), std::move(operands), types);
  for (size_t i = 0; i < results.size(); ++i)
    results[i] = apply_primitive(graph::Alias(origins[i]), {results[i]}, types[i]);
  return results;
}

Value known_as(std::string_view name, std::vector<Value> operands, const Value& result, std::any details) {
  if (!is_differentiating()) return result;
  return known_as(name, std::move(operands), std::vector{result}, std::move(details))[0];
}

Value stop_gradient(const Value& x) {
  return is_differentiating() ? apply_primitive(graph::Alias({}), {x}, x.type()) : x;
}

Value apart(const Value& x) {
  if (!is_differentiating()) return x;
  // Fusion does not look into a general index map.
  return apply_primitive(graph::Reindex(graph::position_symbols(x.shape()), true), {x}, x.type());
}

}  // namespace treadle::ops

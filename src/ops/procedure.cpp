#include "ops/procedure.h"

#include "graph/primitives/procedure.h"

namespace treadle::ops {

std::vector<Parts> call_family(std::string_view name, const std::vector<Parts>& inputs,
                               const std::vector<PartsType>& results,
                               std::function<void(kernels::Recipe&, NumberInputs, NumberOutputs)> schedule) {
  std::vector<Value> parts;
  std::vector<bool> has_two_parts;
  for (const Parts& input : inputs) {
    parts.push_back(input.real);
    if (input.imaginary) parts.push_back(input.imaginary);
    has_two_parts.push_back(static_cast<bool>(input.imaginary));
  }
  std::vector<TensorType> stored;
  for (const PartsType& result : results) {
    stored.push_back({result.dtype, result.shape});
    if (result.is_complex) stored.back().shape.emplace_back(2);
  }

  const auto body = [=, schedule = std::move(schedule)](kernels::Recipe& recipe, std::span<const kernels::Input> given,
                                                        std::span<const kernels::Output> wanted) {
    std::vector<kernels::NumberInput> numbers;
    auto next = given.begin();
    for (const bool is_complex : has_two_parts) {
      numbers.push_back({*next++});
      if (is_complex) numbers.back().imaginary = *next++;
    }
    std::vector<kernels::NumberOutput> outputs;
    for (const kernels::Output& output : wanted) outputs.push_back({output, results[outputs.size()].is_complex});
    schedule(recipe, numbers, outputs);
  };
  const auto primitive = std::make_shared<graph::Procedure>(name, body);
  if (results.size() == 1 && !results[0].is_complex) return {{graph::make_node(primitive, parts, stored[0])}};
  std::vector<Parts> values;
  for (const Value& value : graph::make_results(primitive, parts, stored))
    values.push_back(results[values.size()].is_complex ? deinterleave(value) : Parts{value});
  return values;
}

}  // namespace treadle::ops

#include <unordered_set>

#include "base/error.h"
#include "base/hash.h"
#include "base/memory_budget.h"
#include "onnx/file/order.h"
#include "onnx/file/tensor_proto.h"
#include "target.h"

namespace treadle::fuzz {
namespace {

void check_array(const formats::Array& array) {
  const int64_t count = formats::checked_element_count(array.shape);
  internal_check(array.dtype == DType::string ? std::ssize(array.strings) == count
                                              : std::ssize(array.bytes.view) == byte_size(array.dtype, count),
                 "a tensor's data does not fit its shape");
  // Reads every byte, for the sanitizer to see.
  Digest().add(array.bytes.view);
}

void check_graph(const onnx::Graph& graph) {
  std::unordered_set<std::string_view> defined(graph.captures.begin(), graph.captures.end());
  for (const onnx::ValueInfo& input : graph.inputs) defined.insert(input.name);
  for (const onnx::Initializer& initializer : graph.initializers) {
    defined.insert(initializer.name);
    check_array(initializer.array);
  }
  for (const onnx::Node& node : graph.nodes) {
    for (const std::string_view name : onnx::values_used(node))
      internal_check(defined.contains(name), "a node comes before one that it needs");
    defined.insert(node.outputs.begin(), node.outputs.end());
    for (const onnx::Attribute& attribute : node.attributes) {
      if (const auto* array = std::get_if<std::shared_ptr<const formats::Array>>(&attribute.content))
        check_array(**array);
      if (const auto* subgraph = std::get_if<std::shared_ptr<onnx::Graph>>(&attribute.content)) check_graph(**subgraph);
    }
  }
}

}  // namespace

void try_input(std::string_view input) {
  const MemoryBudget budget(1 << 20);
  const MemoryBudget::Scope scope(budget);
  onnx::ExternalData none(std::nullopt);
  may_refuse([&] { check_array(onnx::read_tensor({input}, none).array); });
  may_refuse([&] { onnx::read_tensors({input}, {.is_sequence = true, .is_optional = true}, none); });

  const onnx::Document document = onnx::read_document({input}, none);
  check_graph(document.graph);
  for (const onnx::FunctionDefinition& function : document.functions) check_graph(function.body);
}

}  // namespace treadle::fuzz

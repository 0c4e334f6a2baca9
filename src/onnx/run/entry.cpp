#include "onnx/run/entry.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "onnx/file/type_proto.h"
#include "onnx/tensors.h"

namespace treadle::onnx {
namespace {

bool is_packed(DType dtype) { return is_coded(dtype) && bit_width(dtype) < 8; }

void check_tensor(const ValueInfo& declared, const Tensor& tensor) {
  const ValueType& type = declared.type;
  require(tensor.dtype() == type.dtype, "input '{}' must be {}, got {}", declared.name, *type.dtype, tensor.dtype());
  // The function checks every other shape, but sees a packed tensor only as bytes.
  if (!is_packed(tensor.dtype()) || !type.shape) return;
  const auto fits = [](const Dimension& dimension, int64_t size) { return dimension.size.value_or(size) == size; };
  require(std::ranges::equal(*type.shape, tensor.shape(), fits), "input '{}' must have shape {}, got {}", declared.name,
          *type.shape, tensor.shape());
}

}  // namespace

std::optional<std::vector<graph::Dimension>> dimensions_of(const ValueInfo& input, const FixedDimensions& fixed) {
  if (!input.type.shape) return std::nullopt;
  std::vector<graph::Dimension> dimensions;
  for (const Dimension& dimension : *input.type.shape) {
    const bool is_named = !dimension.name.empty() && dimension.name != "?";
    const std::string name = is_named ? std::string(dimension.name) : formatted("{}:{}", input.name, dimensions.size());
    const std::optional<int64_t> size = dimension.size || !fixed.contains(name) ? dimension.size : fixed.at(name);
    dimensions.push_back(size ? graph::Dimension(*size) : name);
  }
  return dimensions;
}

void check_declarations(const Graph& graph, const FixedDimensions& fixed) {
  std::set<std::string> names;
  for (const ValueInfo& input : graph.inputs) {
    require<Unsupported>(input.type.unsupported.empty(), "input '{}': {} are not supported", input.name,
                         input.type.unsupported);
    require<FileError>(input.type.dtype.has_value(), "input '{}' has no element type", input.name);
    const DType dtype = *input.type.dtype;
    require<Unsupported>(dtype != DType::string && !is_complex(dtype), "input '{}': {} tensors are not supported",
                         input.name, dtype);
    for (const graph::Dimension& dimension : dimensions_of(input, {}).value_or(std::vector<graph::Dimension>())) {
      if (const auto* name = std::get_if<std::string>(&dimension)) names.insert(*name);
    }
  }
  for (const auto& [name, size] : fixed) {
    require(names.contains(name), "no input has a dimension named '{}'; the names are {}", name, names);
    require(size >= 0, "the dimension '{}' cannot be {}", name, size);
  }
}

Digest check_inputs(const Graph& graph, const Program& program, std::span<const Data> inputs) {
  Digest digest = Digest().add("entry");
  std::vector<std::string> missing;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ValueInfo& declared = graph.inputs[i];
    digest.add(static_cast<uint64_t>(inputs[i].kind)).add(inputs[i].tensors.size());
    if (inputs[i].kind == Datum::Kind::nothing) {
      if (!declared.type.is_optional && !program.variables[program.inputs[i]].constant)
        missing.push_back(formatted("'{}' ({})", declared.name, declared.type));
      continue;
    }
    require(declared.type.is_sequence == (inputs[i].kind == Datum::Kind::sequence), "input '{}' must be a {}",
            declared.name, declared.type);
    for (const Tensor& tensor : inputs[i].tensors) {
      check_tensor(declared, tensor);
      if (is_packed(tensor.dtype())) digest.add(formatted("{}", tensor.shape()));
    }
  }
  require(missing.empty(), "these inputs are missing: {}", join(missing));
  return digest;
}

Boundary entry_boundary(const Graph& graph, const Program& program, std::span<const Data> inputs,
                        const FixedDimensions& fixed) {
  Boundary boundary;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].kind == Datum::Kind::nothing) continue;
    const ValueInfo& declared = graph.inputs[i];
    const DType dtype = *declared.type.dtype;
    Boundary::Variable& variable =
        boundary.variables.emplace_back(Boundary::Variable{program.inputs[i], inputs[i].kind});
    if (is_coded(dtype)) variable.coded = dtype;
    for (const Tensor& tensor : inputs[i].tensors) {
      Boundary::Passed passed{boundary.parameters.size()};
      graph::Parameter parameter{std::string(declared.name), variable.coded ? DType::u8 : dtype};
      if (is_packed(dtype)) {
        passed.unpacked = Shape(tensor.shape().begin(), tensor.shape().end());
        parameter.dimensions = {tensor.bytes()};
      } else if (!declared.type.is_sequence) {
        parameter.dimensions = dimensions_of(declared, fixed);
      }
      variable.items.emplace_back(std::move(passed));
      boundary.parameters.push_back(std::move(parameter));
    }
  }
  return boundary;
}

std::vector<Tensor> entry_arguments(std::span<const Data> inputs, const Device& device) {
  // Small inputs may turn out to be sizes, which are best left where the host can read them.
  constexpr int64_t small_bytes = 64;
  std::vector<Tensor> arguments;
  for (const Data& input : inputs) {
    for (const Tensor& given : input.tensors) {
      const Tensor tensor = given.bytes() > small_bytes ? given.to(device) : given;
      const Integers shape = is_packed(tensor.dtype()) ? Integers{tensor.bytes()} : tensor.shape();
      arguments.push_back(is_coded(tensor.dtype()) ? reinterpret(tensor, DType::u8, shape) : tensor);
    }
  }
  return arguments;
}

}  // namespace treadle::onnx

#include "onnx/run/entry.h"

#include <algorithm>
#include <random>
#include <set>

#include "base/error.h"
#include "onnx/file/type_proto.h"
#include "onnx/strings.h"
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
    require<Unsupported>(!is_complex(dtype), "input '{}': {} tensors are not supported", input.name, dtype);
    require<Unsupported>(dtype != DType::string || !input.type.is_sequence,
                         "input '{}': sequences of strings are not supported", input.name);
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
    const auto add_parameter = [&](graph::Parameter parameter, std::optional<Shape> unpacked = {}) {
      variable.items.emplace_back(Boundary::Passed{boundary.parameters.size(), std::move(unpacked)});
      boundary.parameters.push_back(std::move(parameter));
    };
    const std::string name(declared.name);
    if (is_coded(dtype) || dtype == DType::string) variable.coded = dtype;
    for (const Tensor& tensor : inputs[i].tensors) {
      if (dtype == DType::string) {
        add_parameter({name, DType::i64, dimensions_of(declared, fixed)});
        add_parameter({name + "'s text", DType::u8});
      } else if (is_packed(dtype)) {
        add_parameter({name, DType::u8, std::vector<graph::Dimension>{tensor.bytes()}},
                      Shape(tensor.shape().begin(), tensor.shape().end()));
      } else {
        add_parameter({name, variable.coded ? DType::u8 : dtype,
                       declared.type.is_sequence ? std::nullopt : dimensions_of(declared, fixed)});
      }
    }
  }
  if (program.entropy != no_slot) {
    boundary.variables.push_back(
        {program.entropy, Datum::Kind::tensor, {}, {Boundary::Passed{boundary.parameters.size()}}});
    boundary.parameters.push_back({"entropy", DType::u32, std::vector<graph::Dimension>{int64_t{2}}});
  }
  return boundary;
}

std::vector<Tensor> entry_arguments(const Program& program, std::span<const Data> inputs, const Device& device) {
  // Small inputs may turn out to be sizes, which are best left where the host can read them.
  constexpr int64_t small_bytes = 64;
  std::vector<Tensor> arguments;
  for (const Data& input : inputs) {
    for (const Tensor& given : input.tensors) {
      if (given.dtype() == DType::string) {
        std::ranges::move(graph_tensors(to_array(given)), std::back_inserter(arguments));
        continue;
      }
      const Tensor tensor = given.bytes() > small_bytes ? given.to(device) : given;
      const Integers shape = is_packed(tensor.dtype()) ? Integers{tensor.bytes()} : tensor.shape();
      arguments.push_back(is_coded(tensor.dtype()) ? reinterpret(tensor, DType::u8, shape) : tensor);
    }
  }
  if (program.entropy != no_slot) {
    thread_local std::random_device source;
    arguments.push_back(Tensor(std::vector<uint32_t>{source(), source()}, {2}));
  }
  return arguments;
}

}  // namespace treadle::onnx

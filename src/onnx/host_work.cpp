#include "onnx/host_work.h"

#include <algorithm>

#include "onnx/strings.h"
#include "onnx/tensors.h"

namespace treadle::onnx {
namespace {

std::vector<formats::Array> arrays_of(std::span<const Tensor> tensors, const std::vector<bool>& are_strings) {
  std::vector<formats::Array> arrays;
  auto next = tensors.begin();
  for (const bool is_strings : are_strings) {
    arrays.push_back(to_array(*next++));
    if (is_strings) arrays.back() = unpack_strings({arrays.back(), to_array(*next++)});
  }
  return arrays;
}

std::vector<Tensor> tensors_of(const std::vector<formats::Array>& arrays) {
  std::vector<Tensor> tensors;
  for (const formats::Array& array : arrays) std::ranges::move(graph_tensors(array), std::back_inserter(tensors));
  return tensors;
}

}  // namespace

Results run_on_host(const Call& call, const std::vector<Datum>& inputs, const std::vector<DType>& types,
                    ArrayFunction function) {
  if (call.answers() != nullptr && !call.answers()->empty()) {
    Results results;
    int next = 0;
    for (const DType type : types) {
      const Value& first = call.answers()->at(next++);
      results.push_back(type == DType::string ? string_datum(first, call.answers()->at(next++)) : first);
    }
    return results;
  }
  HostWork work;
  std::vector<bool> are_strings;
  for (const Datum& input : inputs) {
    work.operands.insert(work.operands.end(), input.tensors.begin(), input.tensors.end());
    are_strings.push_back(input.coded == DType::string);
  }
  work.function = [are_strings, function = std::move(function)](std::span<const Tensor> operands) {
    return tensors_of(function(arrays_of(operands, are_strings)));
  };
  throw std::move(work);
}

}  // namespace treadle::onnx

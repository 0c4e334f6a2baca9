#include "nn/operands.h"

#include <utility>

#include "base/error.h"
#include "lazy/trace.h"

namespace treadle::nn {

using lazy::autocast_type;

Autocast::Autocast(std::optional<DType> dtype) : outer_(autocast_type()) {
  require(!dtype || dtype == DType::f16 || dtype == DType::bf16, "autocast takes float16 or bfloat16, got {}",
          dtype.value_or(DType::f32));
  autocast_type() = dtype;
}

Autocast::~Autocast() { autocast_type() = outer_; }

DType product_type(const Tensor& x, const Tensor& weight) {
  require(is_float(x.dtype()) && is_float(weight.dtype()), "a layer takes real floats, got {} and {}", x.dtype(),
          weight.dtype());
  const DType dtype = result_type(x.dtype(), weight.dtype());
  return dtype == DType::f64 ? dtype : autocast_type().value_or(dtype);
}

std::vector<int64_t> for_each_axis(const PerAxis& given, const Tensor& x, std::string_view what) {
  require(x.shape().size() > 2, "expected batch, channel and spatial axes, got the shape {}", x.shape());
  const size_t axes = x.shape().size() - 2;
  require(given.sizes.size() == 1 || given.sizes.size() == axes, "the {} {} does not fit the shape {}", what,
          given.sizes, x.shape());
  for (const int64_t size : given.sizes)
    require(size >= 0 && size <= INT32_MAX, "the {} must be from 0 to 2^31 - 1, got {}", what, given.sizes);
  return given.sizes.size() == axes ? given.sizes : std::vector(axes, given.sizes[0]);
}

const Tensor& weight_named(const NamedTensors& weights, const std::string& name) {
  require(weights.contains(name), "the weights lack {}", name);
  return weights.at(name);
}

OptionalTensor bias_named(const NamedTensors& weights, const std::string& name) {
  return weights.contains(name) ? OptionalTensor(weights.at(name)) : std::nullopt;
}

std::string layer_suffix(int64_t layer, int64_t direction) {
  return formatted("_l{}{}", layer, direction == 1 ? "_reverse" : "");
}

int64_t gates_of(Cell cell) { return cell == Cell::lstm ? 4 : cell == Cell::gru ? 3 : 1; }

}  // namespace treadle::nn

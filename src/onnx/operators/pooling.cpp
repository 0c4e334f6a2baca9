#include "onnx/operators/pooling.h"

#include "base/error.h"
#include "onnx/operators/common.h"
#include "onnx/operators/groups.h"
#include "onnx/operators/windows.h"

namespace treadle::onnx {
namespace {

PoolOptions sliding(const Call& call) { return sliding_window(call, call.input(0)); }
PoolOptions global(const Call& call) { return PoolOptions::whole_plane(call.input(0)); }

double norm_order(const Call& call) { return call.opset() == 1 ? call.real("p", 2) : call.integer("p", 2); }

Results max_pool_with_indices(Call& call) {
  const Value x = call.input(0);
  const PoolOptions options = sliding(call);
  if (!call.wants(1)) return {max_pool(x, options)};
  return {max_pool(x, options), max_pool_indices(x, options, call.flag("storage_order"))};
}

}  // namespace

PoolOptions sliding_window(const Call& call, const Value& x) {
  const Shape plane = PoolOptions::whole_plane(x).window;
  require(call.has_attribute("kernel_shape"), "the attribute kernel_shape is missing");
  const auto list = [&](std::string_view attribute) {
    const Integers steps = steps_of(call, attribute, plane.size());
    return Shape(steps.begin(), steps.end());
  };
  const Padding padding = padding_of(call, plane, list("kernel_shape"));
  return {list("kernel_shape"), list("strides"), list("dilations"),
          padding.before,       padding.after,   call.flag("ceil_mode")};
}

void add_pooling(Registry& registry) {
  registry.add("AveragePool",
               [](Call& call) { return average_pool(call.input(0), sliding(call), call.flag("count_include_pad")); });
  registry.add("GlobalAveragePool", [](Call& call) { return average_pool(call.input(0), global(call)); });
  registry.add("GlobalLpPool", [](Call& call) { return lp_pool(call.input(0), global(call), norm_order(call)); });
  registry.add("GlobalMaxPool", [](Call& call) { return max_pool(call.input(0), global(call)); });
  registry.add("LpPool", [](Call& call) { return lp_pool(call.input(0), sliding(call), norm_order(call)); });
  registry.add("MaxPool", max_pool_with_indices);
}

}  // namespace treadle::onnx

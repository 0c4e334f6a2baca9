#include "ops/pool.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "ir/passes/passes.h"
#include "kernels/pool/pool.h"
#include "ops/create.h"
#include "ops/views.h"
#include "reference/pool.h"
#include "support/errors.h"
#include "support/graphs.h"
#include "support/launch.h"

namespace treadle::testing {
namespace {

using enum DType;
using reference::Array;
using reference::PoolWindow;

enum class Kind : uint8_t { average, average_with_padding, max, indices, cubic_norm };

struct PoolCase {
  Kind kind;
  DType dtype;
  Shape shape;
  PoolWindow window;
  bool channels_last = false;
};

PoolWindow square(size_t axes, int size, int stride, int pad) {
  using reference::Sizes;
  return {Sizes(axes, size), Sizes(axes, stride), Sizes(axes, 1), Sizes(axes, pad), Sizes(axes, pad)};
}

ops::Value pooled(const ops::Value& x, Kind kind, const PoolWindow& window) {
  const auto list = [](const reference::Sizes& items) { return sym::Shape(items.begin(), items.end()); };
  const ops::PoolOptions options{list(window.sizes),       list(window.strides),    list(window.dilations),
                                 list(window.pads_before), list(window.pads_after), window.ceil_mode};
  switch (kind) {
    case Kind::max: return ops::max_pool(x, options);
    case Kind::indices: return ops::max_pool_indices(x, options);
    case Kind::cubic_norm: return ops::lp_pool(x, options, 3);
    default: return ops::average_pool(x, options, kind == Kind::average_with_padding);
  }
}

Array pooled(const Array& x, Kind kind, const PoolWindow& window) {
  switch (kind) {
    case Kind::max: return max_pool(x, window);
    case Kind::indices: return max_pool_indices(x, window);
    case Kind::cubic_norm: return lp_pool(x, window, 3);
    default: return average_pool(x, window, kind == Kind::average_with_padding);
  }
}

class PoolTest : public GraphTest {
 protected:
  void check(const PoolCase& pooling, Sizes sizes) {
    const PoolWindow& window = pooling.window;
    SCOPED_TRACE(formatted("kind {} of {}{}{}: window {}, strides {}, dilations {}, pads {} and {}, ceil {}",
                           static_cast<int>(pooling.kind), pooling.dtype, pooling.shape,
                           pooling.channels_last ? " channels last" : "", window.sizes, window.strides,
                           window.dilations, window.pads_before, window.pads_after, window.ceil_mode));
    const size_t rank = pooling.shape.size();
    const sym::AxisOrder order = pooling.channels_last ? sym::channels_last_order(rank) : sym::row_major_order(rank);
    const sym::AxisOrder back = sym::inverse_permutation(order);
    const std::vector<int64_t> to_logical(back.begin(), back.end());
    Shape stored;
    for (const int axis : order) stored.push_back(pooling.shape[axis]);

    const Tensor x = random_tensor(pooling.dtype, stored, random_, is_float(pooling.dtype) ? 2 : 5);
    const Array expected = pooled(transpose(Array{stored, to_doubles(x)}, to_logical), pooling.kind, window);
    const bool is_exact = pooling.kind == Kind::max || pooling.kind == Kind::indices;
    const double tolerance = is_exact ? 0 : pooling.dtype == f16 ? 5e-4 : pooling.dtype == f64 ? 1e-14 : 1e-6;
    const auto tracer = [&](auto in) {
      return std::vector{pooled(ops::transpose(in[0], to_logical), pooling.kind, window)};
    };
    const auto compare = [&](const std::vector<Tensor>& out) {
      EXPECT_EQ(out[0].shape(), expected.shape);
      EXPECT_TRUE(is_close(out[0], expected.elements, tolerance));
    };
    for_each_variant("pool", {x}, tracer, compare, {}, sizes);

    // The heuristic keeps its tiles small on inputs as small as these.
    if (std::ranges::max(window.sizes) > 7) return;
    const std::string tile =
        formatted("row_reuse:inner={},middle={},outer={}", 1 << draw(1, 2), draw(2, 3), draw(1, 2));
    SCOPED_TRACE(tile);
    compare(make_function({x}, tracer, {.kernels = {.variants = {{"pool", tile}}}}, sizes)->run(std::vector{x}));
  }

  int draw(int lowest, int highest) { return std::uniform_int_distribution(lowest, highest)(random_); }

 private:
  std::mt19937 random_{1};
};

TREADLE_DEVICE_SUITE(Pool, PoolTest);

TEST_P(Pool, CommonShapesMatchFloat64) {
  const std::vector<PoolCase> cases{
      {Kind::average, f32, {2, 3, 9, 16}, square(2, 3, 1, 1)},
      {Kind::average, f16, {1, 2, 10, 18}, square(2, 3, 1, 1)},
      {Kind::average, f32, {1, 2, 13, 24}, square(2, 5, 2, 2)},
      {Kind::average_with_padding, f32, {1, 2, 4, 6, 8}, square(3, 3, 2, 1)},
      {Kind::average, f32, {2, 3, 301}, square(1, 5, 1, 2)},
      {Kind::average, f32, {1, 2, 14, 14}, square(2, 17, 1, 8)},
      {Kind::average, f32, {1, 2, 40, 40}, square(2, 20, 20, 0)},
      {Kind::average, f16, {2, 24, 7, 7}, square(2, 7, 1, 0), true},
      {Kind::max, f16, {2, 16, 10, 10}, square(2, 3, 2, 1), true},
      {Kind::max, i8, {1, 3, 8, 8}, square(2, 2, 2, 1)},
      {Kind::indices, i8, {2, 4, 6, 7}, square(2, 3, 2, 1), true},
      {Kind::average, f32, {0, 3, 5, 5}, square(2, 2, 1, 0)},
  };
  for (const PoolCase& pooling : cases) check(pooling, Sizes::fixed);
  if (capabilities().float64) check({Kind::average, f64, {1, 2, 5, 6}, square(2, 3, 1, 1)}, Sizes::fixed);
}

TEST_P(Pool, RandomWindowsMatchFloat64) {
  for (int i = 0; i < (is_full_run() ? 150 : 10); ++i) {
    PoolCase pooling{
        static_cast<Kind>(i % 5), f32, {draw(1, 2), draw(1, 6)}, {.ceil_mode = draw(0, 1) == 1}, draw(0, 1) == 1};
    PoolWindow& window = pooling.window;
    for (int axis = 0, axes = draw(1, 3); axis < axes; ++axis) {
      window.sizes.push_back(draw(1, 6 - axes));
      window.strides.push_back(draw(1, 3));
      window.dilations.push_back(draw(1, 2));
      window.pads_before.push_back(draw(0, 2));
      window.pads_after.push_back(draw(0, 2));
      pooling.shape.push_back((window.sizes.back() - 1) * window.dilations.back() + draw(1, 18 / axes));
    }
    check(pooling, i / 5 % 2 == 0 ? Sizes::fixed : Sizes::symbolic);
  }
}

TEST_P(Pool, OnePlanServesPlanesOfNearbySizes) {
  std::mt19937 random(2);
  const auto function = std::make_unique<graph::Function>(
      Device(device_name()), std::vector<graph::Parameter>{{"x", f32, {{int64_t{2}, int64_t{3}, "height", "width"}}}},
      [](auto in) {
        return std::vector{pooled(in[0], Kind::average, square(2, 3, 2, 1)),
                           ops::max_pool(in[0], ops::PoolOptions::whole_plane(in[0]))};
      });
  const std::vector<Shape> shapes{{2, 3, 9, 10}, {2, 3, 8, 13}, {2, 3, 11, 9}};
  for (const Shape& shape : shapes) {
    const Tensor x = random_tensor(f32, shape, random);
    const std::vector<Tensor> out = function->run(std::vector{x});
    const Array values{shape, to_doubles(x)};
    PoolWindow plane = square(2, 1, 1, 0);
    plane.sizes = {shape[2], shape[3]};
    EXPECT_TRUE(is_close(out[0], average_pool(values, square(2, 3, 2, 1)).elements, 1e-6));
    EXPECT_TRUE(is_close(out[1], max_pool(values, plane).elements, 0));
    EXPECT_EQ(function->plan_for({&shape, 1})->plan, function->plan_for({shapes.data(), 1})->plan);
  }
}

TEST_P(Pool, NanWinsTheMaximum) {
  const std::vector<float> values{1, NAN, NAN, 3, -INFINITY, -INFINITY};
  const Tensor x = Tensor::from_bytes(f32, {1, 1, 6}, values.data(), sizeof(float) * values.size());
  const auto both = [](auto in) {
    return std::vector{ops::max_pool(in[0], {{2}}), ops::max_pool_indices(in[0], {{2}})};
  };
  for (const std::string variant : {"row_reuse", "window_parallel", "general"}) {
    const auto out = make_function({x}, both, {.kernels = {.variants = {{"pool", variant}}}})->run(std::vector{x});
    EXPECT_TRUE(is_close(out[0], {NAN, NAN, NAN, 3, -HUGE_VAL}, 0)) << variant;
    EXPECT_TRUE(is_close(out[1], {1, 1, 2, 3, 4}, 0)) << variant;
  }
}

TEST(PoolOptions, BadOnesAreNamed) {
  const ops::Value x = ops::full({1, 2, 5, 5}, Scalar{});
  EXPECT_ERROR(ops::max_pool(x, {{3}}), InvalidArgument, "the window must have 2 items");
  EXPECT_ERROR(ops::max_pool(x, {{3, 3}, {1, 0}}), InvalidArgument, "the strides must be at least 1, got [1, 0]");
  EXPECT_ERROR(ops::max_pool(x, {.window = {3, 3}, .pads_after = {0, -1}}), InvalidArgument, "pads must be at least 0");
  EXPECT_ERROR(ops::max_pool(x, {{3, 9}}), InvalidArgument, "does not fit");
  EXPECT_ERROR(ops::max_pool(ops::full({4, 4}, Scalar{}), {{2}}), InvalidArgument, "needs batch, channel and spatial");
  EXPECT_ERROR(ops::average_pool(ops::full({1, 1, 4}, Scalar{i32}), {{2}}), InvalidArgument, "only a maximum");
}

/// Row reuse over one plane, with nothing about the pooling bound.
ir::Kernel unbound_row_reuse(const ir::Capabilities& capabilities, const sym::Bindings& hints) {
  const kernels::Options options;
  kernels::Recipe recipe(capabilities, options, hints);
  kernels::PoolProblem problem{kernels::PoolStatistic::mean};
  for (const std::string axis : {"_y", "_x"}) {
    const auto named = [&](const std::string& name, int least) { return sym::symbol(name + axis, least); };
    problem.axes.push_back(
        {named("input", 1), named("output", 1), named("window", 1), named("stride", 1), 1, named("pad", 0)});
  }
  const sym::Shape in = problem.each(&kernels::PoolAxis::input), out = problem.each(&kernels::PoolAxis::output);
  problem.input = kernels::Input::from(recipe.scratch(f32, in, {0, 1}), in, {0, 1});
  problem.output = kernels::Output::to(recipe.scratch(f32, out, {0, 1}), out, {0, 1});
  kernels::row_reuse_pool.build(recipe, problem, {{"inner", 4}, {"middle", 2}});
  return *recipe.passes().at(0).kernel;
}

int count_of(const ir::Kernel& kernel, ir::Op op) {
  int count = 0;
  walk(kernel, kernel.body, [&](ir::Id id) { count += kernel[id].op == op ? 1 : 0; });
  return count;
}

TEST_P(Pool, RowReuseIsOneKernelForEveryWindow) {
  const sym::Bindings values{{"input_y", 5},  {"output_y", 3},  {"window_y", 3}, {"stride_y", 2}, {"pad_y", 1},
                             {"input_x", 12}, {"output_x", 12}, {"window_x", 3}, {"stride_x", 1}, {"pad_x", 1}};
  const ir::Kernel unbound = unbound_row_reuse(capabilities(), values);
  const std::string text = to_string(unbound);
  for (const auto& [name, value] : values) EXPECT_NE(text.find("scalar " + name), std::string::npos) << name;
  EXPECT_EQ(count_of(unbound, ir::Op::loop), 2);

  // Eight outputs have 72 taps, which their patch of 5 by 6 holds.
  const ir::Kernel bound = ir::remove_dead_code(specialize(unbound, capabilities(), values));
  EXPECT_EQ(count_of(bound, ir::Op::loop), 0);
  EXPECT_EQ(count_of(bound, ir::Op::load), 30);

  const Array x = Array::random({1, 1, 5, 12}, f32, 3);
  const Array expected = average_pool(x, {{3, 3}, {2, 1}, {1, 1}, {1, 1}, {1, 1}});
  for (const ir::Kernel* kernel : {&unbound, &bound}) {
    std::vector<float> in(x.elements.begin(), x.elements.end()), out(36, NAN);
    launch(*device(), *kernel, {in, out}, values);
    EXPECT_LT(relative_error({expected.shape, {out.begin(), out.end()}}, expected), 1e-6);
  }
}

}  // namespace
}  // namespace treadle::testing

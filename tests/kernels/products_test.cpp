#include "reference/products.h"

#include <set>

#include "base/format.h"
#include "codegen/ptx/target.h"
#include "kernels/gemm/unstaged.h"
#include "kernels/matmul/matmul.h"
#include "ops/conv.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/views.h"
#include "support/graphs.h"
#include "support/ptxas.h"

namespace treadle::testing {
namespace {

using reference::Array;

TREADLE_DEVICE_SUITE(Products, GraphTest);

Array as_array(const Tensor& tensor) { return {tensor.shape(), to_doubles(tensor)}; }

ops::Value as_constant(const Tensor& tensor) {
  const std::string_view bytes(static_cast<const char*>(tensor.data()), tensor.bytes());
  return ops::constant(tensor.dtype(), {tensor.shape().begin(), tensor.shape().end()},
                       SharedBytes::adopt(std::string(bytes)));
}

double tolerance_for(DType dtype, bool tf32) {
  if (dtype == DType::bf16 || tf32) return 8e-3;
  return dtype == DType::f16 ? 1e-3 : dtype == DType::f32 ? 2e-5 : 1e-12;
}

Array swap_last_axes(const Array& x) {
  reference::Sizes axes;
  for (int64_t axis = 0; axis < std::ssize(x.shape); ++axis) axes.push_back(axis);
  std::swap(axes.end()[-1], axes.end()[-2]);
  return transpose(x, axes);
}

struct MatmulCase {
  DType dtype;
  Shape a;
  Shape b;
  std::string_view flags;  ///< a, b: stored transposed; c: b is a constant; s: symbolic sizes; t: tf32.

  bool has(char flag) const { return flags.find(flag) != std::string_view::npos; }
};

TEST_P(Products, PickedMatricesMatchFloat64) {
  const std::vector<int32_t> picks{2, 0, 9, -1, 1};
  std::mt19937 random(1);
  for (const MatmulCase& test :
       {MatmulCase{DType::f16, {5, 20, 72}, {3, 40, 72}, "bc"}, {DType::f32, {5, 1, 19}, {3, 19, 64}, ""}}) {
    const Tensor a = random_tensor(test.dtype, test.a, random);
    const Tensor b = random_tensor(test.dtype, test.b, random, 0.5);
    const Array stack = test.has('b') ? swap_last_axes(as_array(b)) : as_array(b);
    const Array picked = Array::tabulate({5, stack.shape[1], stack.shape[2]}, [&](reference::Sizes at) {
      at[0] = std::clamp(picks[at[0]], 0, 2);
      return stack[at];
    });
    const Array expected = reference::matmul(as_array(a), picked);
    const auto tracer = [&](std::span<const ops::Value> in) {
      const ops::Value right = test.has('c') ? as_constant(b) : in[1];
      return std::vector{ops::picked_matmul(in[0], test.has('b') ? ops::swap_axes(right, 1, 2) : right, in[2])};
    };
    for_each_variant("matmul", {a, b, Tensor(picks, {5})}, tracer, [&](const auto& out) {
      EXPECT_TRUE(is_close(out[0], expected.elements, tolerance_for(test.dtype, false)));
    });
    if (capabilities().slow_compiler && !is_full_run()) return;
  }
}

TEST(TilePlaces, StayInPatchesWhenNoWidthDividesThem) {
  constexpr int tiles = 2 * 5 * 19;
  const auto place = kernels::gemm::place_tile(sym::symbol("tile", 0), 2, 5, 19, 256);
  std::set<Shape> seen;
  for (int tile = 0; tile < tiles; ++tile) {
    const Shape at = sym::evaluate(sym::Shape{place.batch, place.m, place.n}, {{"tile", tile}});
    EXPECT_EQ(at[0], tile / 95);
    EXPECT_TRUE(at[1] >= 0 && at[1] < 5 && at[2] < 19);
    EXPECT_EQ(at[2] / 8, tile % 95 / 40);
    seen.insert(at);
  }
  EXPECT_EQ(seen.size(), tiles);
}

TEST_P(Products, MatmulWithAnEpilogueMatchesFloat64) {
  const std::vector<MatmulCase> cases{
      {DType::f16, {40, 328}, {328, 72}, "c"},         {DType::bf16, {300, 80}, {264, 80}, "b"},
      {DType::f16, {2, 1, 72, 40}, {3, 72, 104}, "a"}, {DType::f16, {2, 33, 19}, {2, 19, 45}, "s"},
      {DType::f32, {2, 67, 35}, {35, 41}, "cs"},       {DType::f32, {70, 44}, {44, 36}, "t"},
      {DType::f32, {8, 900}, {900, 12}, ""},           {DType::f64, {37, 21}, {50, 21}, "b"},
      {DType::f32, {1, 130}, {130, 50}, "c"},          {DType::f16, {9, 0}, {0, 16}, ""},
      {DType::f32, {3, 21, 40}, {3, 40, 96}, ""},      {DType::f16, {72, 150}, {72, 140}, "a"},
  };
  std::mt19937 random(1);
  for (const MatmulCase& test : cases) {
    if (test.dtype == DType::f64 && !capabilities().float64) continue;
    SCOPED_TRACE(formatted("{} {} {} {}", test.dtype, test.a, test.b, test.flags));
    const Tensor a = random_tensor(test.dtype, test.a, random);
    const Tensor b = random_tensor(test.dtype, test.b, random, 0.5);
    const Array product = reference::matmul(test.has('a') ? swap_last_axes(as_array(a)) : as_array(a),
                                            test.has('b') ? swap_last_axes(as_array(b)) : as_array(b));
    const Tensor residual = random_tensor(test.dtype, product.shape, random);
    const Array expected = zip(product, as_array(residual), [](double x, double y) { return std::max(x + y, -1.0); });
    const auto tracer = [&](std::span<const ops::Value> in) {
      const ops::Value right = test.has('c') ? as_constant(b) : in[1];
      const ops::Value result = ops::matmul(test.has('a') ? ops::swap_axes(in[0], -1, -2) : in[0],
                                            test.has('b') ? ops::swap_axes(right, -1, -2) : right);
      return std::vector{ops::maximum(ops::operator+(result, in[2]), -1)};
    };
    for_each_variant(
        "matmul", {a, b, residual}, tracer,
        [&](const auto& out) {
          EXPECT_TRUE(is_close(out[0], expected.elements, tolerance_for(test.dtype, test.has('t'))));
        },
        {.kernels = {.tf32 = test.has('t')}}, test.has('s') ? Sizes::symbolic : Sizes::fixed);
  }
}

TEST_P(Products, WarpgroupsShareAndKeepTheRightOperand) {
  if (!capabilities().warpgroup_mma) GTEST_SKIP() << "no warpgroup products";
  // An odd number of tiles, and more than run at once.
  const int64_t rows = 256 * capabilities().compute_units + 72;
  std::mt19937 random(3);
  const Tensor a = random_tensor(DType::f16, {rows, 136}, random);
  const Tensor b = random_tensor(DType::f16, {136, 200}, random, 0.5);
  const Array expected = reference::matmul(as_array(a), as_array(b));
  for (const bool is_constant : {false, true}) {
    for (const char* way : {"cluster=2,keeps_b=0", "cluster=1,keeps_b=1"}) {
      SCOPED_TRACE(way);
      graph::Options options{.poison = true};
      options.kernels.variants["matmul"] =
          formatted("wgmma:m=128,n=128,consumers=2,alternate=0,parts=1,resident=1,stages=3,{}", way);
      const auto tracer = [&](auto in) {
        return std::vector{ops::matmul(in[0], is_constant ? as_constant(b) : in[1])};
      };
      const Tensor product = make_function({a, b}, tracer, options)->run(std::vector{a, b})[0];
      EXPECT_TRUE(is_close(product, expected.elements, tolerance_for(DType::f16, false)));
    }
  }
}

TEST_P(Products, WarpgroupsRefuseAConfigurationThatDoesNotFit) {
  if (!capabilities().warpgroup_mma) GTEST_SKIP() << "no warpgroup products";
  std::mt19937 random(4);
  const std::vector operands{random_tensor(DType::f16, {70, 320}, random),
                             random_tensor(DType::f16, {320, 72}, random)};
  for (const char* settings :
       {"parts=2", "n=48", "m=96,consumers=1", "m=64,consumers=2,alternate=0", "stages=1", "consumers=1,alternate=1"}) {
    graph::Options options;
    options.kernels.variants["matmul"] = formatted("wgmma:{}", settings);
    const auto function =
        make_function(operands, [](auto in) { return std::vector{ops::matmul(in[0], in[1])}; }, options);
    EXPECT_THROW(function->run(operands), InvalidArgument) << settings;
  }
}

/// The kernel for a[m, k] times b[n, k], transposed.
ir::Kernel product_on_hopper(int64_t m, int64_t n, int64_t k) {
  const ir::Capabilities capabilities = ptx::capabilities_of(90);
  const kernels::Options options;
  kernels::Recipe recipe(capabilities, options, {});
  const auto input = [&](const sym::Shape& shape, const sym::AxisOrder& order) {
    return kernels::Input::from(recipe.scratch(DType::bf16, shape, order), shape, order);
  };
  const auto c = kernels::Output::to(input({m, n}, {0, 1}).strided.value(), {m, n}, {0, 1});
  kernels::matmul(recipe, {input({m, k}, {0, 1}), input({k, n}, {1, 0}), c});
  return recipe.passes().back().kernel.value();
}

TEST(ProductsOnHopper, RaggedTilesStoreWholeVectors) {
  const std::string ptx = assemble(product_on_hopper(3201, 3368, 864), 90).ptx;
  EXPECT_NE(ptx.find("st.global.v4"), std::string::npos);
  EXPECT_EQ(ptx.find("st.global.b16"), std::string::npos);
}

TEST(ProductsOnHopper, MisalignedLinesAreSharedByACluster) {
  EXPECT_EQ(product_on_hopper(3130, 3584, 744).launch.cluster_size, 2);
}

TEST(UnstagedProducts, SuitAllOfABucketOrNone) {
  const auto suits =
      kernels::gemm::suits_unstaged({1, sym::symbol("m", 1), 704, 256, DType::f16}, {.compute_units = 8});
  EXPECT_TRUE(sym::evaluate(suits, {{"m", 64}}));
  for (const int m : {65, 128}) EXPECT_FALSE(sym::evaluate(suits, {{"m", m}}));
}

TEST_P(Products, TowersRunSideBySideAndJoin) {
  constexpr int height = 4;
  std::mt19937 random(5);
  const Tensor x = random_tensor(DType::f32, {8, 32}, random);
  const std::array weights{random_tensor(DType::f32, {32, 32}, random, 0.3),
                           random_tensor(DType::f32, {32, 32}, random, 0.3)};
  std::array towers{as_array(x), as_array(x)};
  for (int floor = 0; floor < 2 * height; ++floor)
    towers[floor % 2] = reference::matmul(towers[floor % 2], as_array(weights[floor % 2]));
  const auto tracer = [&](std::span<const ops::Value> in) {
    std::array tops{in[0], in[0]};
    for (int floor = 0; floor < 2 * height; ++floor)
      tops[floor % 2] = ops::matmul(tops[floor % 2], as_constant(weights[floor % 2]));
    return std::vector{ops::operator-(tops[0], tops[1])};
  };
  const auto function = make_function({x}, tracer, {.poison = true});
  const Tensor on_device = x.to(Device(device_name()));
  // The later runs are replays.
  for (int run = 0; run < 4; ++run)
    EXPECT_TRUE(is_close(function->run({&on_device, 1})[0], zip(towers[0], towers[1], std::minus()).elements, 2e-5));
  if (capabilities().simd_loops) return;
  std::set<int64_t> offsets;
  const auto& places = function->plan_for(std::vector<Shape>{x.shape()})->memory.places;
  for (const auto& place : places) offsets.insert(place.offset);
  EXPECT_EQ(offsets.size(), places.size());
}

struct ConvCase {
  DType dtype;
  Shape x;
  Shape w;
  reference::ConvolutionWindow window;
  bool symbolic = false;
};

TEST_P(Products, ConvolutionMatchesFloat64) {
  const std::vector<ConvCase> cases{
      {DType::f16, {2, 40, 9, 7}, {24, 40, 3, 3}, {{1, 1}, {1, 1}, {1, 1}, {1, 1}}},
      {DType::f16, {2, 3, 17, 14}, {16, 3, 5, 4}, {{2, 2}, {1, 1}, {2, 1}, {2, 0}}},
      {DType::f16, {3, 24, 5, 6}, {40, 24, 1, 1}, {{1, 1}, {1, 1}, {0, 0}, {0, 0}}, true},
      {DType::bf16, {2, 128, 23}, {20, 64, 3}, {{2}, {3}, {4}, {1}}, true},
      {DType::f16, {1, 8, 4, 5, 6}, {8, 8, 2, 3, 2}, {{1, 2, 1}, {2, 1, 1}, {1, 0, 1}, {0, 1, 1}}},
      {DType::f32, {2, 6, 11, 10}, {14, 3, 3, 2}, {{2, 1}, {1, 2}, {0, 2}, {1, 1}}, true},
      {DType::f32, {2, 8, 7, 9}, {16, 1, 3, 3}, {{1, 2}, {1, 1}, {1, 1}, {1, 1}}},
      {DType::f32, {2, 48, 7, 9}, {48, 1, 3, 3}, {{1, 2}, {1, 1}, {1, 1}, {1, 1}}},
      {DType::f16, {2, 32, 11}, {32, 1, 4}, {{3}, {2}, {9}, {5}}, true},
  };
  std::mt19937 random(2);
  for (const ConvCase& test : cases) {
    SCOPED_TRACE(formatted("{} {} {}", test.dtype, test.x, test.w));
    const Tensor x = random_tensor(test.dtype, test.x, random);
    const Tensor w = random_tensor(test.dtype, test.w, random, 0.5);
    const reference::ConvolutionWindow& window = test.window;
    const ops::ConvOptions options{window.strides,
                                   window.dilations,
                                   {window.pads_before.begin(), window.pads_before.end()},
                                   {window.pads_after.begin(), window.pads_after.end()},
                                   test.x[1] / test.w[1]};
    const Array expected = convolve(as_array(x), as_array(w), window, options.groups);
    for_each_variant(
        "conv", {x}, [&](auto in) { return std::vector{ops::conv(in[0], as_constant(w), options)}; },
        [&](const auto& out) { EXPECT_TRUE(is_close(out[0], expected.elements, tolerance_for(test.dtype, false))); },
        {}, test.symbolic ? Sizes::symbolic : Sizes::fixed);
  }
}

}  // namespace
}  // namespace treadle::testing

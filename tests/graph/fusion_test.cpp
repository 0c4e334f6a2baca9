#include "base/format.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "support/graphs.h"

namespace treadle::ops {
namespace {

using testing::is_close;
using testing::random_tensor;
using testing::to_doubles;

TREADLE_DEVICE_SUITE(Fusion, testing::GraphTest);

/// Grows a graph of matrices by one operation. Values stay bounded, so that rounding cannot grow.
Value random_operation(const std::vector<Value>& pool, std::mt19937& random) {
  const auto recent = [&] { return pool[pool.size() - 1 - random() % std::min<size_t>(pool.size(), 4)]; };
  const Value x = recent();
  const auto axis = static_cast<int64_t>(random() % 2);
  const Expr size = x.shape()[axis];
  const auto partner = [&] {
    for (int attempt = 0; attempt < 20; ++attempt) {
      const Value& other = pool[random() % pool.size()];
      const auto fits = [&](int i) { return other.shape()[i] == x.shape()[i] || other.shape()[i] == 1; };
      if (fits(0) && fits(1)) return other;
    }
    return x;
  };
  const bool may_grow = evaluate(x.size(), hints().values()) < 400;
  switch (random() % 14) {
    case 0: return tanh(x * 2);
    case 1: return swap_axes(x, 0, 1);
    case 2: return reshape(x, {x.shape()[1], x.shape()[0]});
    case 3: return mean(x, {axis});
    case 4: return x - max(x, {axis});
    case 5: return softmax(x, {axis});
    case 6: return slice(x, axis, size - 1, (size + 1) / 2, -2);
    case 7: return may_grow ? pad(x, {1, 0}, {0, 2}) : x;
    case 8: return may_grow ? concat({x, -x, x}, axis) : x;
    case 9: return may_grow ? sin(matmul(x, swap_axes(x, 0, 1)) * 0.1) : x;
    case 10:
      return take(x, from_formula(DType::i64, {5}, [&](const Coordinates& at) { return at[0] * 7 % size; }), axis);
    case 11: return maximum(x, partner());
    default: return (x + partner()) * 0.5;
  }
}

std::vector<Value> random_graph(std::span<const Value> arguments, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Value> pool(arguments.begin(), arguments.end());
  for (int i = 0; i < 16; ++i) pool.push_back(random_operation(pool, random));
  return {pool.back(), pool[random() % pool.size()], pool[random() % pool.size()]};
}

TEST_P(Fusion, FusedRandomGraphsMatchUnfusedOnes) {
  const unsigned count = (testing::is_full_run() ? 8 : 1) * (device_name() == "cpu" ? 60 : 6);
  for (unsigned seed = 0; seed < count; ++seed) {
    SCOPED_TRACE(formatted("seed {}", seed));
    std::mt19937 random(seed);
    const std::vector inputs{random_tensor(DType::f32, {1, 12}, random), random_tensor(DType::f32, {7, 12}, random),
                             random_tensor(DType::f32, {7, 12}, random)};
    const auto tracer = [&](auto arguments) { return random_graph(arguments, seed); };
    const Sizes sizes = seed % 2 == 0 ? Sizes::fixed : Sizes::symbolic;
    const auto fused = make_function(inputs, tracer, {}, sizes)->run(inputs);
    const auto unfused = make_function(inputs, tracer, {.fuse = false}, sizes)->run(inputs);
    for (size_t i = 0; i < fused.size(); ++i)
      ASSERT_TRUE(is_close(fused[i], to_doubles(unfused[i]), 1e-4)) << "output " << i;
  }
}

size_t launches(graph::Function& function, const std::vector<Tensor>& arguments) {
  std::vector<treadle::Shape> shapes;
  for (const Tensor& argument : arguments) shapes.push_back(argument.shape());
  return function.plan_for(shapes)->plan->launches.size();
}

Value random_weights(DType dtype, const treadle::Shape& shape, unsigned seed) {
  std::mt19937 random(seed);
  const Tensor weights = random_tensor(dtype, shape, random);
  return constant(dtype, {shape.begin(), shape.end()},
                  SharedBytes::adopt({static_cast<const char*>(weights.data()), static_cast<size_t>(weights.bytes())}));
}

TEST_P(Fusion, ALayerAndItsNormTakeTwoKernels) {
  std::mt19937 random(1);
  const std::vector inputs{random_tensor(DType::f32, {2, 20, 96}, random)};
  const auto function = make_function(inputs, [](auto in) {
    const Value scaled_weights =
        random_weights(DType::f32, {96, 96}, 1) * sqrt(abs(random_weights(DType::f32, {96}, 2)));
    const Value sum = maximum(matmul(in[0], scaled_weights) + random_weights(DType::f32, {96}, 3), 0) + in[0];
    const Value centred = sum - mean(sum, {-1});
    return std::vector{centred / sqrt(mean(centred * centred, {-1}) + 1e-5)};
  });
  EXPECT_EQ(launches(*function, inputs), 2);
}

TEST_P(Fusion, SiblingProductsMergeAndKeepTheirValues) {
  std::mt19937 random(1);
  const std::vector inputs{random_tensor(DType::f16, {2, 20, 32}, random)};
  const auto tracer = [](auto in) {
    const auto layer = [&](int64_t width, unsigned seed) {
      return matmul(in[0], random_weights(DType::f16, {32, width}, seed)) +
             random_weights(DType::f16, {width}, seed + 1);
    };
    return std::vector{concat({layer(16, 1), layer(40, 3) / 3, layer(24, 5)}, -1)};
  };
  const auto fused = make_function(inputs, tracer);
  EXPECT_TRUE(is_close(fused->run(inputs)[0],
                       to_doubles(make_function(inputs, tracer, {.fuse = false})->run(inputs)[0]), 4e-3));
  if (!capabilities().matrix_shapes.empty()) {
    EXPECT_EQ(launches(*fused, inputs), 2);
  }
}

TEST_P(Fusion, LongChainsAndManyInputsAreCutToFit) {
  const std::vector<Tensor> inputs(40, Tensor(std::vector<int32_t>(100, 1), {100}));
  const auto function = make_function(inputs, [](auto in) {
    Value total = in[0];
    for (size_t i = 1; i < 600; ++i) total = total + in[i % in.size()];
    return std::vector{total};
  });
  EXPECT_EQ(function->run(inputs)[0].to_vector<int32_t>(), std::vector<int32_t>(100, 600));
}

}  // namespace
}  // namespace treadle::ops

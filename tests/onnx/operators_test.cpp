// What test directories cannot show: memory, work on the host, randomness and errors.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "onnx/proto.h"
#include "support/devices.h"
#include "support/errors.h"
#include "treadle/model.h"
#include "treadle/strings.h"

namespace treadle::testing::proto {
namespace {

constexpr int uint4_code = 21;

class OperatorTest : public DeviceTest {
 protected:
  Model load(const std::string& graph) const {
    const std::string file = model(graph) + opset("com.microsoft", 1);
    return Model::from_bytes(std::as_bytes(std::span(file)), {.device = device_name()});
  }

  /// The device memory that a model holds once it has run on each of `inputs`.
  int64_t bytes_held(const std::string& graph, const std::vector<Tensor>& inputs) const {
    const Device device(device_name());
    device.synchronize();
    // A block that earlier work left behind may be larger than what is asked for.
    device.release_memory();
    const int64_t before = device.statistics().bytes_in_use;
    const Model loaded = load(graph + output("y"));
    for (const Tensor& x : inputs) loaded.run({{"x", x}});
    device.synchronize();
    return device.statistics().bytes_in_use - before;
  }
};

TREADLE_DEVICE_SUITE(OnnxOperators, OperatorTest);

Tensor filled(const Shape& shape, float value) {
  return {std::vector<float>(std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()), value), shape};
}

TEST_P(OnnxOperators, QuantizedWeightsStayPacked) {
  constexpr int64_t depth = 512;
  constexpr int64_t columns = 256;
  constexpr int64_t count = depth * columns;
  const auto weights = [](int type, const Integers& shape, int64_t bytes) {
    return initializer("w", tensor(type, shape, field(9, std::string(bytes, '\x35'))));
  };
  const auto scales = [](const Integers& shape) {
    return initializer("s", float_tensor(shape, filled(shape, 0.5F).to_vector<float>()));
  };
  const std::string rows = input("x", f32, {"m", "512"});
  const std::string n_bits =
      node("MatMulNBits", {"x", "w", "s"}, {"y"},
           domain("com.microsoft") + attribute("K", depth) + attribute("N", columns) + attribute("block_size", 32));
  const std::string dequantize = node("DequantizeLinear", {"w", "s"}, {"real"});
  const std::string integer =
      node("DynamicQuantizeLinear", {"x"}, {"q", "scale", "zero"}) + node("MatMulInteger", {"q", "w", "zero"}, {"y"});
  const Tensor row = filled({1, depth}, 1);

  // Scales, and the few temporaries, may add half as much again. Plans for one row and for many share the weights.
  const std::string packed = rows + weights(u8, {columns, depth / 32, 16}, count / 2) + scales({count / 32}) + n_bits;
  const int64_t four_bits = bytes_held(packed, {row});
  EXPECT_LT(bytes_held(packed, {row, filled({17, depth}, 1)}), four_bits + count / 2 + count / 32 * 4);
  EXPECT_GE(four_bits, count / 2);
  EXPECT_LE(four_bits, count * 3 / 4);
  if (capabilities().slow_compiler && !is_full_run()) return;
  EXPECT_LE(bytes_held(rows + weights(i8, {depth, columns}, count) + integer, {row}), count * 3 / 2);
  EXPECT_LE(bytes_held(rows + weights(i8, {depth, columns}, count) + scales({columns}) + dequantize +
                           node("MatMul", {"x", "real"}, {"y"}),
                       {row}),
            count * 3 / 2);
  EXPECT_LE(bytes_held(input("x", i64, {"n"}) + weights(uint4_code, {depth, columns}, count / 2) + scales({columns}) +
                           dequantize + node("Gather", {"real", "x"}, {"y"}),
                       {Tensor(Integers{3, 1}, {2})}),
            count * 3 / 4);
}

TEST_P(OnnxOperators, StringsRunOnTheHostWithoutNewKernels) {
  const Model loaded = load(input("x", text, {"n"}) + node("StringConcat", {"x", "x"}, {"twice"}) +
                            node("StringSplit", {"twice"}, {"y", "counts"}, text_attribute("delimiter", "é")) +
                            output("y") + output("counts"));
  const auto run = [&](const Names& strings) {
    return loaded.run({{"x", string_tensor(strings, {std::ssize(strings)})}});
  };
  EXPECT_EQ(strings_of(run({"aéb", "c"}).at("y")), (Names{"a", "ba", "b", "cc", "", ""}));
  const DeviceStatistics before = loaded.device().statistics();
  EXPECT_EQ(run({"wéxéy", std::string("\0", 1), ""}).at("counts").to_vector<int64_t>(), (Integers{5, 1, 1}));
  const DeviceStatistics after = loaded.device().statistics();
  EXPECT_EQ(after.kernels_compiled + after.kernels_read_from_cache,
            before.kernels_compiled + before.kernels_read_from_cache);
  EXPECT_NE(loaded.inspect({{"x", string_tensor({"a"}, {1})}}).find("host: runs StringSplit node"), std::string::npos);
}

TEST_P(OnnxOperators, WrongStringsAreRefused) {
  const auto run = [&](const std::string& nodes, const Tensor& x) {
    load(input("x", text, {}) + nodes + output("y")).run({{"x", x}});
  };
  const Tensor word = string_tensor({"1x"}, {});
  EXPECT_ERROR(string_tensor({"a"}, {2}), InvalidArgument, "takes 2 strings, got 1");
  EXPECT_ERROR(run(node("Identity", {"x"}, {"y"}), Tensor::borrow(DType::string, {}, nullptr, nullptr)),
               InvalidArgument, "string_tensor");
  EXPECT_ERROR(run(node("Cast", {"x"}, {"y"}, attribute("to", int64_t{f32})), word), InvalidArgument,
               "cannot read '1x' as float32");
  EXPECT_ERROR(run(node("Neg", {"x"}, {"y"}), word), Unsupported, "does not take string");
  EXPECT_ERROR(run(node("RegexFullMatch", {"x"}, {"y"}, text_attribute("pattern", "a(")), word), InvalidArgument,
               "is wrong at byte 2");
  EXPECT_ERROR(run(initializer("n", integer_tensor({}, {1})) + node("Equal", {"x", "n"}, {"y"}), word), InvalidArgument,
               "must hold strings");
}

TEST_P(OnnxOperators, UnseededNumbersDifferInEveryRunNodeAndIteration) {
  const auto draw = [](const std::string& name) {
    return node("RandomUniform", {}, {name}, attribute("shape", Integers{4}));
  };
  const std::string body = input("i", i64, {}) + input("go", boolean, {}) + draw("a") + draw("b") +
                           node("Concat", {"a", "b"}, {"row"}, attribute("axis", 0)) + output("go") + output("row");
  // A short loop is unrolled, and a long one is not.
  for (const int64_t count : {2, 17}) {
    const Model loaded = load(initializer("n", integer_tensor({}, {count})) +
                              node("Loop", {"n", ""}, {"y"}, graph_attribute("body", body)) + output("y"));
    std::set<std::vector<float>> draws;
    for (int run = 0; run < 3; ++run) {
      const std::vector<float> numbers = loaded.run({}).at("y").to_vector<float>();
      for (size_t i = 0; i < numbers.size(); i += 4) draws.emplace(&numbers[i], &numbers[i] + 4);
    }
    EXPECT_EQ(std::ssize(draws), 3 * count * 2);
    if (capabilities().slow_compiler && !is_full_run()) break;
  }
}

TEST_P(OnnxOperators, DropoutTrainsRepeatablyFromASeed) {
  const Model loaded =
      load(input("x", f32, {"n"}) + initializer("ratio", float_tensor({}, {0.75F})) +
           initializer("trains", tensor(boolean, {}, field(9, std::string(1, '\1')))) +
           node("Dropout", {"x", "ratio", "trains"}, {"y", "mask"}, attribute("seed", 5)) +
           node("Cast", {"mask"}, {"kept"}, attribute("to", int64_t{f32})) + output("y") + output("kept"));
  const NamedTensors inputs{{"x", filled({4000}, 0.25F)}};
  const std::vector<float> y = loaded.run(inputs).at("y").to_vector<float>();
  EXPECT_EQ(y, loaded.run(inputs).at("kept").to_vector<float>());
  // Five standard deviations.
  EXPECT_NEAR(std::ranges::count(y, 1.0F), 1000, 137);
}

TEST_P(OnnxOperators, MultinomialFollowsItsWeights) {
  const Model loaded = load(input("x", f32, {"1", "4"}) +
                            node("Multinomial", {"x"}, {"y"}, attribute("sample_size", 4000)) + output("y"));
  const Tensor logits(std::vector<float>{100, -INFINITY, 100 + std::log(3.0F), -INFINITY}, {1, 4});
  const std::vector<int32_t> y = loaded.run({{"x", logits}}).at("y").to_vector<int32_t>();
  // Seven standard deviations.
  EXPECT_NEAR(std::ranges::count(y, 0), 1000, 192);
  EXPECT_EQ(std::ranges::count(y, 0) + std::ranges::count(y, 2), 4000);
}

}  // namespace
}  // namespace treadle::testing::proto

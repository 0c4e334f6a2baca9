// How often a model's plan is split, and how often it is made again.

#include <algorithm>
#include <numeric>

#include "onnx/proto.h"
#include "support/devices.h"
#include "treadle/model.h"

namespace treadle {
namespace {

using namespace testing::proto;

class SegmentsTest : public testing::DeviceTest {
 protected:
  using Reals = std::vector<float>;

  Model open(const std::string& graph) const {
    const std::string file = model(graph);
    return Model::from_bytes(std::as_bytes(std::span(file)), {.device = device_name()});
  }

  static Tensor list(const Reals& values) { return {values, {std::ssize(values)}}; }
  static Tensor single(int64_t value) { return {Integers{value}, {}}; }

  static int64_t host_reads(const Model& model, const NamedTensors& inputs) {
    const std::string plan = model.inspect(inputs);
    int64_t count = 0;
    for (size_t at = 0; (at = plan.find("host: reads", at)) != std::string::npos; ++at) ++count;
    return count;
  }

  int64_t kernels_so_far() const {
    const DeviceStatistics statistics = Device(device_name()).statistics();
    return statistics.kernels_compiled + statistics.kernels_read_from_cache;
  }
};

TREADLE_DEVICE_SUITE(Segments, SegmentsTest);

TEST_P(Segments, ABranchOnInputsCostsNoKernel) {
  const std::string scaled = node("Cast", {"rate"}, {"real"}, attribute("to", f32)) + node("Mul", {"x", "real"}, {"a"});
  const Model loaded = open(input("x", f32, {"n"}) + input("rate", i64, {}) + input("least", i64, {}) +
                            node("Greater", {"rate", "least"}, {"test"}) +
                            node("If", {"test"}, {"y"},
                                 graph_attribute("then_branch", scaled + output("a")) +
                                     graph_attribute("else_branch", node("Neg", {"x"}, {"b"}) + output("b"))) +
                            output("y"));
  for (const auto& [rate, least] : {std::pair(16, 8), {8, 16}, {1, 0}, {-3, -4}, {20, 9}, {0, 1}}) {
    const NamedTensors inputs{{"x", list({2})}, {"rate", single(rate)}, {"least", single(least)}};
    EXPECT_EQ(loaded.run(inputs).at("y").to_vector<float>().at(0), rate > least ? 2 * rate : -2);
    EXPECT_EQ(loaded.steps(inputs).size(), 1);
  }
}

TEST_P(Segments, RepeatedNodesAskOnce) {
  const auto positions = [](const std::string& name) {
    return node("Constant", {}, {name + "0"}, attribute("value_int", 2)) +
           node("Greater", {"x", name + "0"}, {name + "1"}) + node("NonZero", {name + "1"}, {name});
  };
  const Model loaded =
      open(input("x", i64, {"n"}) + positions("a") + positions("b") + node("Add", {"a", "b"}, {"y"}) + output("y"));
  const NamedTensors inputs{{"x", Tensor(Integers{5, 0, 3, 4}, {4})}};
  EXPECT_EQ(loaded.run(inputs).at("y").to_vector<int64_t>(), (Integers{0, 4, 6}));
  EXPECT_EQ(host_reads(loaded, inputs), 1);
}

TEST_P(Segments, RandomNodesAndThoseOfABranchAreNotShared) {
  const std::string negation = node("Neg", {"x"}, {"inner"}) + output("inner");
  const Model loaded = open(input("x", f32, {"1"}) + input("test", boolean, {}) +
                            node("RandomUniformLike", {"x"}, {"a"}) + node("RandomUniformLike", {"x"}, {"b"}) +
                            node("If", {"test"}, {"chosen"},
                                 graph_attribute("then_branch", negation) +
                                     graph_attribute("else_branch", node("Abs", {"x"}, {"c"}) + output("c"))) +
                            node("Neg", {"x"}, {"y"}) + output("a") + output("b") + output("y"));
  const bool no = false;
  const NamedTensors results = loaded.run({{"x", list({3})}, {"test", Tensor::from_bytes(DType::boolean, {}, &no, 1)}});
  EXPECT_NE(results.at("a").to_vector<float>(), results.at("b").to_vector<float>());
  EXPECT_EQ(results.at("y").to_vector<float>(), Reals{-3});
}

TEST_P(Segments, AFractionalResizeServesEverySize) {
  const Model loaded = open(input("x", f32, {"n"}) + initializer("scales", float_tensor({1}, {0.25})) +
                            node("Resize", {"x", "", "scales"}, {"y"}) + output("y"));
  int64_t after_first = 0;
  for (int length = 40; length < 60; length += 3) {
    Reals counting(length);
    std::iota(counting.begin(), counting.end(), 0);
    const Reals y = loaded.run({{"x", list(counting)}}).at("y").to_vector<float>();
    ASSERT_EQ(y.size(), length / 4);
    EXPECT_EQ(y.back(), length / 4 * 4 - 3);
    if (length == 40) after_first = kernels_so_far();
  }
  EXPECT_EQ(kernels_so_far(), after_first);
}

TEST_P(Segments, SuppressionTakesAnyNumberOfBoxesWithNoLimit) {
  const Model loaded =
      open(input("boxes", f32, {"1", "n", "4"}) + input("scores", f32, {"1", "1", "n"}) +
           initializer("most", integer_tensor({1}, {INT64_MAX})) + initializer("overlap", float_tensor({1}, {0.5})) +
           node("NonMaxSuppression", {"boxes", "scores", "most", "overlap"}, {"y"}) + output("y"));
  const NamedTensors results = loaded.run({{"boxes", Tensor(Reals{0, 0, 4, 4, 0, 0, 4, 5, 6, 6, 7, 7}, {1, 3, 4})},
                                           {"scores", Tensor(Reals{1, 3, 2}, {1, 1, 3})}});
  EXPECT_EQ(results.at("y").to_vector<int64_t>(), (Integers{0, 0, 1, 0, 0, 2}));
}

TEST_P(Segments, ScatteringWholeSlicesSortsOneIndexForEach) {
  const Model loaded = open(
      input("x", f32, {"2", "3"}) + input("at", i64, {"1", "n"}) + input("new", f32, {"2", "n"}) +
      node("Shape", {"new"}, {"shape"}) + node("Expand", {"at", "shape"}, {"all"}) +
      node("ScatterElements", {"x", "all", "new"}, {"y"}, attribute("axis", 1) + text_attribute("reduction", "add")) +
      output("y"));
  const NamedTensors inputs{{"x", Tensor(Reals{10, 20, 30, 40, 50, 60}, {2, 3})},
                            {"at", Tensor(Integers{-1, 0, 2}, {1, 3})},
                            {"new", Tensor(Reals{1, 2, 3, 4, 5, 6}, {2, 3})}};
  EXPECT_EQ(loaded.run(inputs).at("y").to_vector<float>(), (Reals{12, 20, 34, 45, 50, 70}));
  EXPECT_EQ(loaded.inspect(inputs).find("2*n]"), std::string::npos);
}

}  // namespace
}  // namespace treadle

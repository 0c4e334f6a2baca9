#include "treadle/model.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <thread>

#include <unistd.h>

#include "base/system.h"
#include "onnx/proto.h"
#include "onnx/registry.h"
#include "ops/elementwise.h"
#include "support/devices.h"
#include "support/errors.h"
#include "support/temporary_folder.h"
#include "treadle/check.h"
#include "treadle/io.h"

namespace treadle {
namespace {

using namespace testing::proto;
using Floats = std::vector<float>;

Tensor floats(const Floats& values) { return {values, {std::ssize(values)}}; }
Tensor integer(int64_t value) { return {Integers{value}, {}}; }

class ModelTest : public testing::DeviceTest {
 protected:
  Model load_file(const std::string& file, const std::map<std::string, int64_t>& dimensions = {}) const {
    return Model::from_bytes(std::as_bytes(std::span(file)), {.device = device_name(), .dimensions = dimensions});
  }
  Model load(const std::string& graph) const { return load_file(model(graph)); }

  int64_t kernels_made() const {
    const DeviceStatistics statistics = Device(device_name()).statistics();
    return statistics.kernels_compiled + statistics.kernels_read_from_cache;
  }
};

TREADLE_DEVICE_SUITE(OnnxModel, ModelTest);

const std::string negation = input("x", f32, {"n"}) + node("Neg", {"x"}, {"y"}) + output("y", f32, {"n"});

TEST_P(OnnxModel, DescribesItself) {
  const Model loaded = load_file(model(negation + input("w", f32, {}) + initializer("w", float_tensor({}, {1}))) +
                                     field(14, field(1, "key") + field(2, "value")),
                                 {{"n", 3}});
  EXPECT_TRUE(loaded.inputs().at(0).required);
  EXPECT_FALSE(loaded.inputs().at(1).required);
  EXPECT_EQ(loaded.outputs().at(0).shape->at(0).name, "n");
  EXPECT_EQ(loaded.inputs().at(0).shape->at(0).size, 3);
  EXPECT_EQ(loaded.metadata().properties.at("key"), "value");
  EXPECT_NE(loaded.inspect({{"x", floats({1, 2, 3})}}).find("Neg node"), std::string::npos);
}

TEST_P(OnnxModel, RefusesWrongInputsAndStillWorks) {
  const Model loaded = load_file(model(negation), {{"n", 2}});
  EXPECT_ERROR(loaded.run({}), InvalidArgument, "missing: 'x' (float32 [n])");
  EXPECT_ERROR(loaded.run({{"z", floats({1, 2})}}), InvalidArgument, "no input 'z'; it needs [x]");
  EXPECT_ERROR(loaded.run({{"x", integer(1)}}), InvalidArgument, "'x' must be float32, got int64");
  EXPECT_ERROR(loaded.run({{"x", floats({1, 2, 3})}}), InvalidArgument, "'x' must have shape [2], got [3]");
  EXPECT_ERROR(load_file(model(negation), {{"m", 2}}), InvalidArgument, "no input has a dimension named 'm'");
  EXPECT_EQ(loaded.run({{"x", floats({1, 2})}}).at("y").to_vector<float>(), (Floats{-1, -2}));
}

TEST_P(OnnxModel, RefusesWrongModels) {
  const std::string x = input("x", f32, {"1"});
  const auto run = [&](const std::string& graph) { load(x + graph).run({{"x", floats({1})}}); };
  const std::string branch = node("Inner", {"x"}, {"i"}) + output("i");
  EXPECT_ERROR(
      load(x + node("Outer", {"x"}, {"a"}) + node("TreeEnsemble", {"a"}, {"b"}, domain("ai.onnx.ml")) +
           node("If", {"b"}, {"y"}, graph_attribute("then_branch", branch) + graph_attribute("else_branch", branch))),
      Unsupported, "Inner, Outer, ai.onnx.ml:TreeEnsemble");
  EXPECT_ERROR(run(initializer("i", integer_tensor({}, {1})) + node("Add", {"x", "i"}, {"y"}) + output("y")),
               InvalidArgument, "Add node that makes 'y': add needs operands of one type, got float32 and int64");
  EXPECT_ERROR(run(node("Neg", {"x"}, {"y"}) + output("y", i64, {"1"})), InvalidArgument,
               "declared as int64 [1], but is float32");
  EXPECT_ERROR(run(node("Add", {"x"}, {"y"}) + output("y")), InvalidArgument, "input 1 is missing");
  EXPECT_ERROR(run(node("Softmax", {"x"}, {"y"}, text_attribute("axis", "last")) + output("y")), InvalidArgument,
               "'axis' must be an integer");
  EXPECT_ERROR(
      run(initializer("s", integer_tensor({2}, {1 << 22, 1 << 22})) + node("Expand", {"x", "s"}, {"y"}) + output("y")),
      OutOfMemory, "[4194304, 4194304]");
  const std::string endless = field(25, field(1, "F") + field(10, "own") + field(7, field(4, "F") + domain("own")));
  EXPECT_ERROR(load_file(model(node("F", {}, {}, domain("own"))) + endless), FileError, "nest deeper than the limit");
}

TEST_P(OnnxModel, ReportsAnIndexOutOfRange) {
  const Model loaded =
      load(input("x", f32, {"3"}) + input("i", i64, {}) + node("Gather", {"x", "i"}, {"y"}) + output("y"));
  const auto pick = [&](int64_t i) {
    return loaded.run({{"x", floats({5, 6, 7})}, {"i", integer(i)}}).at("y").to_vector<float>();
  };
  EXPECT_ERROR(pick(3), InvalidArgument, "Gather node that makes 'y': an index is out of range");
  EXPECT_EQ(pick(-1), Floats{7});
}

TEST_P(OnnxModel, OnlyWarnsOfWrongDeclaredShapes) {
  for (const std::string& wrong : {output("y", f32, {"7", "7"}), output("y") + intermediate("a", f32, {"7"})}) {
    ::testing::internal::CaptureStderr();
    const Model loaded = load(input("x", f32, {"2"}) + node("Neg", {"x"}, {"a"}) + node("Abs", {"a"}, {"y"}) + wrong);
    EXPECT_EQ(loaded.run({{"x", floats({1, -2})}}).at("y").to_vector<float>(), (Floats{1, 2}));
    EXPECT_NE(::testing::internal::GetCapturedStderr().find("but has the shape [2]"), std::string::npos);
  }
}

TEST_P(OnnxModel, RepeatedNamesDoNotForceEqualSizes) {
  for (const std::string& name : Names{"?", "n"}) {
    const Model loaded = load(input("a", f32, {name}) + input("b", f32, {name}) +
                              node("Concat", {"a", "b"}, {"y"}, attribute("axis", 0)) + output("y"));
    EXPECT_EQ(loaded.run({{"a", floats({1})}, {"b", floats({2})}}).at("y").to_vector<float>(), (Floats{1, 2}));
    EXPECT_EQ(loaded.run({{"a", floats({1})}, {"b", floats({2, 3})}}).at("y").to_vector<float>(), (Floats{1, 2, 3}));
  }
}

TEST_P(OnnxModel, LongLoopsShareTheirKernels) {
  const std::string body =
      input("i", i64, {}) + input("go", boolean, {}) + input("list", f32, {""}) + input("sum", f32, {"1"}) +
      node("Cast", {"i"}, {"real"}, attribute("to", f32)) + node("Add", {"sum", "real"}, {"next"}) +
      node("Concat", {"list", "next"}, {"longer"}, attribute("axis", 0)) + node("Less", {"next", "limit"}, {"more"}) +
      output("more") + output("longer") + output("next") + output("next");
  const Model loaded = load(input("x", f32, {"1"}) + input("limit", f32, {"1"}) +
                            node("Loop", {"", "", "x", "x"}, {"all", "last", "rows"}, graph_attribute("body", body)) +
                            output("all") + output("rows"));
  const auto expect_steps = [&](int steps) {
    Floats sums{0};
    for (int i = 0; i < steps; ++i) sums.push_back(sums.back() + static_cast<float>(i));
    const NamedTensors results = loaded.run({{"x", floats({0})}, {"limit", floats({sums.back()})}});
    EXPECT_EQ(results.at("all").to_vector<float>(), sums);
    EXPECT_EQ(results.at("rows").to_vector<float>(), Floats(sums.begin() + 1, sums.end()));
  };
  expect_steps(40);
  const int64_t before = kernels_made();
  expect_steps(60);
  EXPECT_EQ(kernels_made(), before);
}

TEST_P(OnnxModel, BranchesAndShapesFollowTheData) {
  const std::string found = node("NonZero", {"x"}, {"where"}) + node("Size", {"where"}, {"count"}) + output("count");
  const std::string other = node("Size", {"x"}, {"size"}) + node("Neg", {"size"}, {"minus"}) + output("minus");
  const Model loaded =
      load(input("x", f32, {"n"}) + initializer("zero", float_tensor({}, {0})) + node("ReduceSum", {"x"}, {"sum"}) +
           node("Greater", {"sum", "zero"}, {"test"}) +
           node("If", {"test"}, {"y"}, graph_attribute("then_branch", found) + graph_attribute("else_branch", other)) +
           output("y"));
  const auto answer = [&](const Floats& x) {
    return loaded.run({{"x", floats(x)}}).at("y").to_vector<int64_t>().at(0);
  };
  EXPECT_EQ(answer({1, 0, 2, 0}), 2);
  EXPECT_EQ(answer({1, 3, 2, 0}), 3);
  EXPECT_EQ(answer({-1, 0, 0, 0}), -4);
  EXPECT_EQ(answer({0, 0, 5, 0, 0}), 1);
}

TEST_P(OnnxModel, CallsFunctionsAndCustomOperators) {
  onnx::add_custom_operator("own:Triple",
                            {[](onnx::Call& call) { return onnx::Results{ops::operator*(call.input(0), 3)}; }});
  const std::string join = field(1, "a") + field(1, "a") + field(2, "b") + field(4, "Concat") +
                           field(5, field(1, "axis") + field(21, "along"));
  const std::string twice =
      field(25, field(1, "Twice") + field(10, "own") + field(4, "a") + field(5, "b") + field(7, join));
  const Model loaded =
      load_file(model(input("x", f32, {"1"}) + node("Triple", {"x"}, {"t"}, domain("own")) +
                      node("Twice", {"t"}, {"y"}, domain("own") + attribute("along", -1)) + output("y")) +
                twice + opset("own", 1));
  EXPECT_EQ(loaded.run({{"x", floats({2})}}).at("y").to_vector<float>(), (Floats{6, 6}));
}

TEST_P(OnnxModel, ServesManyThreads) {
  const Model loaded = load(negation);
  std::vector<std::jthread> threads;
  for (int size = 1; size <= 4; ++size) {
    threads.emplace_back([&, size] {
      for (int i = 0; i < 20; ++i)
        EXPECT_EQ(loaded.run({{"x", floats(Floats(size, i))}}).at("y").to_vector<float>(), Floats(size, -i));
    });
  }
}

TEST(OnnxModelDeathTest, RefusesAForkedProcess) {
  const std::string file = model(negation);
  const Model loaded = Model::from_bytes(std::as_bytes(std::span(file)), {.device = "cpu"});
  const auto is_refused = [&] {
    return testing::throws<Unsupported>([&] { loaded.run({{"x", floats({1})}}); }, "forked") &&
           testing::throws<Unsupported>([] { Device("cpu"); }, "forked");
  };
  EXPECT_EXIT(_exit(is_refused() ? 0 : 1), ::testing::ExitedWithCode(0), "");
}

TEST(OnnxCheck, FindsWrongAnswers) {
  const testing::TemporaryFolder folder;
  folder.write("model.onnx", model(negation));
  folder.write("test_data_set_0/input_0.pb", float_tensor({2}, {1, 2}));
  const auto check = [&] { return check_test_directory(folder.path(), {.device = "cpu"}); };
  EXPECT_EQ(check().status, CheckResult::Status::failed);
  folder.write("test_data_set_0/output_0.pb", float_tensor({2}, {-1, -2.5}));
  EXPECT_EQ(check().message, "test_data_set_0: output 'y': 1 of 2 values differ; at [1], expected -2.5, got -2");
  folder.write("data.json", "{\n\"atol\": 0.5,}");
  EXPECT_NE(check().message.find("data.json is not JSON: parse error at line 2"), std::string::npos);
  folder.write("data.json", "\xEF\xBB\xBF// Half precision\r\n{\"atol\": 0.5}");
  EXPECT_EQ(check().status, CheckResult::Status::passed);
  folder.write("test_data_set_0/output_0.pb", float_tensor({1, 2}, {-1, -2}));
  EXPECT_EQ(check().status, CheckResult::Status::failed);
}

TEST(TensorFiles, RoundTripAndNameTheFile) {
  const testing::TemporaryFolder folder;
  save_tensor(folder.path() + "/a.npy", floats({1, 2}).to("cpu"));
  EXPECT_EQ(load_tensor(folder.path() + "/a.npy").to_vector<float>(), (Floats{1, 2}));
  EXPECT_EQ(load_tensor(folder.write("b.pb", float_tensor({1}, {3}))).to_vector<float>(), Floats{3});
  EXPECT_EQ(load_tensors("tests/formats/data/compressed.npz").at("counting").shape(), (Shape{2, 3, 4}));
  EXPECT_ERROR(load_tensor(folder.write("c.npy", "text")), FileError, "c.npy: this is not a .npy");
  EXPECT_ERROR(Model::load(folder.write("d.onnx", model(negation).substr(0, 20)), {.device = "cpu"}), FileError,
               "d.onnx: the file is cut short");
}

}  // namespace
}  // namespace treadle

#include "ops/reduce.h"
#include "package/export/operator.h"
#include "reference/reduce.h"

namespace treadle::exporter {
namespace {

std::vector<graph::Value> compute_softmax(const Call& call) {
  const Symbols& symbols = call.symbols;
  return {ops::softmax(call.input("x", {symbols["leading"], symbols["columns"], symbols["trailing"]}), {1})};
}

std::vector<Regime> softmax_regimes() {
  using enum Regime::Devices;
  const Fact last_axis{"trailing", Fact::Kind::equals, 1};
  const Fact in_vectors{"columns", Fact::Kind::multiple_of, 4};
  return {
      {"rows_128_vec4", {last_axis, in_vectors}, {team_of(8, 128)}, large},
      {"rows_512_vec4", {last_axis, in_vectors}, {team_of(32, 512)}, large},
      {"rows_256", {last_axis}, {team_of(32, 256)}},
      {"rows_4096_vec4", {last_axis, in_vectors}, {team_of(256, 4096)}, large},
      {"rows_vec4", {last_axis, in_vectors}, {team_of(256)}},
      {"rows", {last_axis}, {team_of(256)}},
      {"strided", {}, {team_of(16)}},
      {.name = "serial", .picks = {{"serial"}}, .admits_empty = true},
  };
}

TestCase softmax_test(const reference::Sizes& shape, int axis, DType dtype, double limit = 4) {
  const reference::Array x = patterned(shape, shape.back(), limit);
  return {formatted("{}_axis{}_{}", shape_name(shape), axis, short_name(dtype)),
          Json::object({{"axis", axis}}),
          {{"x", dtype, x}},
          {{"y", dtype, softmax(x, {axis < 0 ? axis + std::ssize(shape) : axis})}},
          0.01};
}

BenchCase softmax_benchmark(const reference::Sizes& shape, int axis, DType dtype = DType::f32) {
  return {formatted("{}-{}-axis{}", short_name(dtype), shape_name(shape), axis),
          Json::object({{"axis", axis}}),
          {{"x", dtype, {shape}}},
          {{"y", dtype, {shape}}}};
}

}  // namespace

Operator softmax_operator() {
  using enum Parameter::Kind;
  return {.name = "Softmax",
          .since_version = 13,
          .dtypes = {DType::f32, DType::f16},
          .inputs = {{"x", "input"}},
          .outputs = {{"y", "output", "shapes.x"}},
          .attributes = Json::object({{"axis", Json::object({{"default", -1}})}}),
          .parameters = {{"leading", "outer(shapes.x, attrs.axis)", size, true},
                         {"columns", "dim(shapes.x, attrs.axis)", size},
                         {"trailing", "inner(shapes.x, attrs.axis)", size}},
          .contract = {"attrs.axis + ranks.x >= 0 and attrs.axis < ranks.x"},
          .compute = compute_softmax,
          .regimes = softmax_regimes(),
          .tests = {softmax_test({5, 44}, -1, DType::f32), softmax_test({3, 20}, 1, DType::f16),
                    softmax_test({1, 1100}, -1, DType::f32), softmax_test({2, 7}, -1, DType::f32, 256),
                    softmax_test({2, 19, 3}, 1, DType::f32), softmax_test({0, 3}, 0, DType::f32)},
          .benchmarks = {softmax_benchmark({16384, 512}, -1), softmax_benchmark({16384, 512}, -1, DType::f16),
                         softmax_benchmark({4096, 4096}, -1), softmax_benchmark({96, 197, 197}, -1),
                         softmax_benchmark({8, 21, 128, 128}, 1)}};
}

}  // namespace treadle::exporter

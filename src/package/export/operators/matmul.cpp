#include "ops/matmul.h"

#include "ops/views.h"
#include "package/export/operator.h"
#include "reference/products.h"

namespace treadle::exporter {
namespace {

/// Along which the operands' batches may differ. Where they agree, or B has one matrix, there may be any number.
constexpr int broadcast_axes = 4;

std::vector<Parameter> matmul_parameters() {
  using enum Parameter::Kind;
  std::vector<Parameter> parameters{
      {"a_batch", "prefix(shapes.a, ranks.a - 2)"},
      {"b_batch", "prefix(shapes.b, ranks.b - 2)"},
      {"y_batch", "broadcastShape(a_batch, b_batch)"},
      // One tall product fills its tiles better than many short ones.
      {"is_tall", "numel(b_batch) == 1"},
      {"batch", "1 if is_tall else numel(y_batch)", size},
      {"m", "(1 if ranks.a == 1 else dim(shapes.a, -2)) * (numel(y_batch) if is_tall else 1)", size},
      {"n", "1 if ranks.b == 1 else dim(shapes.b, -1)", size},
      {"k", "dim(shapes.a, -1)", size},
      {"broadcasts", "0 if is_tall or (numel(a_batch) == batch and numel(b_batch) == batch) else 1", flag},
      {"batch_axes", "y_batch | length", natural},
  };
  for (const char* operand : {"a", "b", "y"}) {
    for (int axis = 0; axis < broadcast_axes; ++axis) {
      parameters.push_back(
          {formatted("{}_size{}", operand, axis),
           formatted("dim(fill(1, {}) + {}_batch, {})", broadcast_axes, operand, axis - broadcast_axes), size});
    }
  }
  return parameters;
}

graph::Value matrices(const Call& call, std::string_view port, const sym::Expr& rows, const sym::Expr& columns) {
  if (call.symbols["broadcasts"] == 0) return call.input(port, {call.symbols["batch"], rows, columns});
  const auto shape_of = [&](std::string_view operand) {
    sym::Shape shape;
    for (int axis = 0; axis < broadcast_axes; ++axis)
      shape.push_back(call.symbols[formatted("{}_size{}", operand, axis)]);
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const sym::Shape own = shape_of(port);
  return ops::reindex(call.input(port, own), shape_of("y"), [&](sym::Coordinates at) {
    for (int axis = 0; axis < broadcast_axes; ++axis) at[axis] = at[axis] % own[axis];
    return at;
  });
}

std::vector<graph::Value> compute_matmul(const Call& call) {
  const Symbols& symbols = call.symbols;
  return {
      ops::matmul(matrices(call, "a", symbols["m"], symbols["k"]), matrices(call, "b", symbols["k"], symbols["n"]))};
}

std::vector<Regime> matmul_regimes() {
  using enum Fact::Kind;
  using enum Regime::Devices;
  const Fact dense{"broadcasts", equals, 0};
  const auto too_few_tiles = [](int side) {
    return formatted("min(m, n) * 2 <= {0} or batch * ceilDiv(m, {0}) * ceilDiv(n, {0}) < 96", side);
  };
  return {
      {"row_vector", {dense, {"m", equals, 1}}, {{"dot"}, team_of(16)}},
      {"column_vector", {dense, {"n", equals, 1}}, {{"dot"}, team_of(32)}},
      {"tile_128_vec4",
       {dense, {"n", multiple_of, 4}, {"k", multiple_of, 4}},
       {plain_product(128)},
       both,
       too_few_tiles(128)},
      {"tile_64_vec4",
       {dense, {"n", multiple_of, 4}, {"k", multiple_of, 4}},
       {plain_product(64)},
       both,
       too_few_tiles(64)},
      {.name = "tile_32", .facts = {dense}, .picks = {plain_product(32)}, .admits_empty = true},
      {.name = "broadcast",
       .facts = {{"broadcasts", equals, 1}, {"batch_axes", at_most, broadcast_axes}},
       .picks = {plain_product(32)},
       .devices = minimal,
       .admits_empty = true},
  };
}

TestCase matmul_test(const reference::Sizes& a_shape, const reference::Sizes& b_shape, DType dtype = DType::f32) {
  const reference::Array a = patterned(a_shape, 1);
  const reference::Array b = patterned(b_shape, 2);
  reference::Array y = matmul(a_shape.size() == 1 ? reference::Array{{1, a_shape[0]}, a.elements} : a,
                              b_shape.size() == 1 ? reference::Array{{b_shape[0], 1}, b.elements} : b);
  if (a_shape.size() == 1) y.shape.erase(y.shape.end() - 2);
  if (b_shape.size() == 1) y.shape.pop_back();
  return {formatted("{}_by_{}_{}", shape_name(a_shape), shape_name(b_shape), short_name(dtype)),
          Json::object(),
          {{"a", dtype, a}, {"b", dtype, b}},
          {{"y", dtype, y}}};
}

std::vector<TestCase> matmul_tests() {
  std::vector<TestCase> tests{matmul_test({2, 3, 5}, {5, 7}), matmul_test({131, 12}, {12, 4}),
                              matmul_test({2, 0}, {0, 3})};
  for (const DType dtype : {DType::f32, DType::f16}) {
    tests.insert(tests.end(), {matmul_test({70}, {70, 9}, dtype), matmul_test({2, 5, 70}, {70}, dtype),
                               matmul_test({2, 35, 20}, {2, 20, 4}, dtype), matmul_test({2, 1, 3, 4}, {3, 4, 2}, dtype),
                               matmul_test({1, 4}, {4, 132}, dtype)});
  }
  return tests;
}

BenchCase matmul_benchmark(int64_t batch, int64_t m, int64_t n, int64_t k, DType dtype = DType::f32) {
  return {formatted("{}-{}", short_name(dtype), shape_name({batch, m, n, k})),
          Json::object(),
          {{"a", dtype, {{batch, m, k}}}, {"b", dtype, {{batch, k, n}}}},
          {{"y", dtype, {{batch, m, n}}}},
          2 * batch * m * n * k};
}

}  // namespace

Operator matmul_operator() {
  return {.name = "MatMul",
          .since_version = 13,
          .dtypes = {DType::f32, DType::f16},
          .inputs = {{"a", "A"}, {"b", "B"}},
          .outputs = {{"y", "Y", "matmulShape(shapes.a, shapes.b)"}},
          .parameters = matmul_parameters(),
          .compute = compute_matmul,
          .regimes = matmul_regimes(),
          .stores_components = true,
          .tests = matmul_tests(),
          .benchmarks = {matmul_benchmark(1, 2048, 2048, 2048), matmul_benchmark(1, 2048, 2048, 2048, DType::f16),
                         matmul_benchmark(12, 196, 196, 64), matmul_benchmark(1, 197, 1001, 255),
                         matmul_benchmark(1, 1, 4096, 4096)}};
}

}  // namespace treadle::exporter

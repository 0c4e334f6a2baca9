#include "graph/rewrites/split_weights.h"

#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/views.h"
#include "support/errors.h"
#include "support/graphs.h"

namespace treadle::testing {
namespace {

using graph::split_weights;
using graph::Value;
using ops::operator+;
using ops::operator*;
using ops::operator/;
using Values = std::span<const Value>;

TREADLE_DEVICE_SUITE(SplitWeights, GraphTest);

/// Tells rows apart, and columns, and is exact in float32.
float entry(int64_t row, int64_t column) { return static_cast<float>(row * 32 + column % 31); }

Value table(int64_t rows, int64_t columns) {
  std::vector<float> first_row;
  for (int64_t column = 0; column < columns; ++column) first_row.push_back(entry(0, column));
  const auto elements = std::make_shared<std::vector<float>>(rows * columns);
  float* next = elements->data();
  for (int64_t row = 0; row < rows; ++row) {
    const float start = entry(row, 0);
    for (const float *from = first_row.data(), *end = from + columns; from != end;) *next++ = start + *from++;
  }
  return ops::constant(DType::f32, {rows, columns},
                       {{reinterpret_cast<const char*>(elements->data()), elements->size() * sizeof(float)}, elements});
}

std::vector<double> rows_of_table(const std::vector<int64_t>& indices, int64_t rows, int64_t columns) {
  std::vector<double> elements;
  for (const int64_t index : indices) {
    for (int64_t column = 0; column < columns; ++column) elements.push_back(entry((index + rows) % rows, column));
  }
  return elements;
}

TEST_P(SplitWeights, MorePiecesThanAKernelBinds) {
  const std::vector<int64_t> indices{0, 15, 16, 100, 199, -1, -200};
  const std::vector<Tensor> arguments{Tensor(indices, {std::ssize(indices)})};
  const auto function = make_function(arguments, [](Values given) {
    return split_weights({ops::take(table(200, 8), given[0], 0)}, {.max_buffer_bytes = 512});
  });
  EXPECT_TRUE(is_close(function->run(arguments)[0], rows_of_table(indices, 200, 8), 0));
  const std::vector<Tensor> wrong{Tensor(std::vector<int64_t>(indices.size(), 200), {std::ssize(indices)})};
  EXPECT_ERROR(function->run(wrong)[0].to_host(), InvalidArgument, "which has size 200");
}

TEST_P(SplitWeights, RowsLargerThanABuffer) {
  const std::vector<int64_t> indices{2, 0};
  const std::vector<Tensor> arguments{Tensor(indices, {2})};
  const auto function = make_function(arguments, [](Values given) {
    return split_weights({ops::take(table(3, 150), given[0], 0)}, {.max_buffer_bytes = 512});
  });
  EXPECT_TRUE(is_close(function->run(arguments)[0], rows_of_table(indices, 3, 150), 0));
}

/// GPT-2's embedding table, of 154 MB.
constexpr int64_t words = 50257;
constexpr int64_t features = 768;

TEST_P(SplitWeights, AnEmbeddingTableOverTheBindingLimit) {
  if (capabilities().max_buffer_bytes >= words * features * 4) GTEST_SKIP() << "no binding limit is that low";
  const std::vector<int64_t> indices{0, 25135, 25136, 43690, 43691, words - 1, -2};
  const std::vector<Tensor> arguments{Tensor(indices, {std::ssize(indices)})};
  const auto function = make_function(arguments, [](Values given) {
    const Value embeddings = table(words, features);
    return std::vector{ops::take(embeddings, given[0], 0), ops::take(embeddings * 2, given[0], 0) / 2};
  });
  for (const Tensor& output : function->run(arguments))
    EXPECT_TRUE(is_close(output, rows_of_table(indices, words, features), 0));
}

TEST_P(SplitWeights, AProductWithATableOverTheBindingLimit) {
  if (capabilities().max_buffer_bytes >= words * features * 4) GTEST_SKIP() << "no binding limit is that low";
  std::vector<float> hidden(features);
  hidden[5] = 2;
  hidden[700] = -1;
  const std::vector<Tensor> arguments{Tensor(hidden, {1, features})};
  const auto function = make_function(arguments, [](Values given) {
    return std::vector{ops::matmul(given[0], ops::swap_axes(table(words, features), 0, 1))};
  });
  std::vector<double> scores;
  for (int64_t word = 0; word < words; ++word) scores.push_back(2 * entry(word, 5) - entry(word, 700));
  EXPECT_TRUE(is_close(function->run(arguments)[0], scores, 0));
}

TEST_P(SplitWeights, ProductsWithEitherOperandInParts) {
  const std::vector<Tensor> arguments{Tensor(std::vector<float>{0, 0, 0, 1, 0, 0, 0, 0}, {1, 8})};
  const auto function = make_function(arguments, [](Values given) {
    const Value weight = table(40, 8);
    return split_weights(
        {ops::matmul(given[0], ops::swap_axes(weight, 0, 1)), ops::matmul(weight, ops::swap_axes(given[0], 0, 1))},
        {.max_buffer_bytes = 1024});
  });
  std::vector<double> column;
  for (int64_t row = 0; row < 40; ++row) column.push_back(entry(row, 3));
  for (const Tensor& output : function->run(arguments)) EXPECT_TRUE(is_close(output, column, 0));
}

TEST_P(SplitWeights, AnActivationOverTheLimitIsRefused) {
  if (capabilities().max_buffer_bytes >= words * features * 4) GTEST_SKIP() << "no binding limit is that low";
  const std::vector<Tensor> arguments{Tensor(std::vector<float>(features), {features})};
  const auto function = make_function(
      arguments, [](Values given) { return std::vector{ops::broadcast_to(given[0], {words, features}) + 1}; });
  EXPECT_ERROR(function->run(arguments), OutOfMemory, "holds at most 128");
}

}  // namespace
}  // namespace treadle::testing

#include <functional>
#include <random>

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/math.h"
#include "symbolic/hints.h"
#include "symbolic/shape.h"

namespace treadle::sym {

void PrintTo(const Expr& expr, std::ostream* out) { *out << to_string(expr); }

namespace {

TEST(Symbolic, FlatteningUndoesUnflattening) {
  const Expr n = symbol("n", 1);
  const Expr s = symbol("s", 1);
  for (const Shape& shape :
       {Shape{5, 7, 3, 64}, Shape{n, s, 12, 32}, Shape{n, 12, s, s}, Shape{n, 8, (s + 1) / 2, s + 2}}) {
    const Expr position = index_symbol("i", product(shape));
    EXPECT_EQ(flatten(unflatten(position, shape), shape), position) << formatted("{}", shape);
  }
}

TEST(Symbolic, UnflatteningUndoesFlattening) {
  const Expr s = symbol("s", 1);
  for (const Shape& shape : {Shape{5, 7, 3, 64}, Shape{symbol("n", 1), s, 12, 32}, Shape{4, 12, s, s}}) {
    const Coordinates coordinates = coordinate_symbols(shape, "c");
    EXPECT_EQ(unflatten(flatten(coordinates, shape), shape), coordinates);
  }
}

TEST(Symbolic, ElementsOfAVectorShareTheirRowAndGuard) {
  const Expr i = index_symbol("i", 100000);
  EXPECT_EQ((i * 8 + 5) / 96, i / 12);
  EXPECT_EQ((i * 8 + 5) % 96, i % 12 * 8 + 5);
  EXPECT_EQ(i * 8 + 5 < symbol("n") * 384, i * 8 < symbol("n") * 384);
}

TEST(Symbolic, OverflowIsAnError) { EXPECT_THROW(product(Shape{int64_t{1} << 40, int64_t{1} << 40}), InvalidArgument); }

TEST(Symbolic, BucketsGuardTheirRange) {
  Hints hints({{"n", 100}});
  EXPECT_EQ(hints.bucket(symbol("n")), 128);
  for (const int64_t n : {64, 65, 128, 129}) {
    const bool passes =
        std::ranges::all_of(hints.guards(), [&](const Condition& guard) { return evaluate(guard, {{"n", n}}); });
    EXPECT_EQ(passes, n > 64 && n <= 128);
  }
}

/// An expression, and the same arithmetic done plainly.
struct Sample {
  Expr expr;
  std::function<int64_t(const Bindings&)> value;
};

Sample leaf(const Expr& expr) {
  return {expr,
          [expr](const Bindings& values) { return expr.constant() ? *expr.constant() : values.at(name_of(expr)); }};
}

Sample random_sample(std::mt19937& random, int depth) {
  const Expr n = symbol("n", 1);
  const std::vector<Expr> leaves{
      n, index_symbol("i", n), index_symbol("j", 8), index_symbol("k", 50), -3, 1, 2, 4, 6, 8, 24};
  if (depth == 0) return leaf(leaves[random() % leaves.size()]);
  const Sample a = random_sample(random, depth - 1);
  Sample b = random_sample(random, static_cast<int>(random() % depth));
  const auto join = [&](const Expr& expr, auto plain) {
    return Sample{expr, [=](const Bindings& values) -> int64_t { return plain(a.value(values), b.value(values)); }};
  };
  const auto choice = random() % 13;
  while (choice >= 9 && range_of(b.expr).min < 1) b = random_sample(random, static_cast<int>(random() % 2));
  switch (choice) {
    case 0:
    case 1: return join(a.expr + b.expr, std::plus());
    case 2: return join(a.expr - b.expr, std::minus());
    case 3:
    case 4: return join(a.expr * b.expr, std::multiplies());
    case 5: return join(min(a.expr, b.expr), [](int64_t x, int64_t y) { return std::min(x, y); });
    case 6: return join(max(a.expr, b.expr), [](int64_t x, int64_t y) { return std::max(x, y); });
    case 7:
      return join((!(a.expr < b.expr || equal(a.expr, 2))).indicator(),
                  [](int64_t x, int64_t y) { return x >= y && x != 2; });
    case 8: return join(a.expr ^ b.expr, std::bit_xor());
    case 9:
    case 10: return join(a.expr / b.expr, floor_div);
    default: return join(a.expr % b.expr, floor_mod);
  }
}

TEST(Symbolic, SimplifyingKeepsValuesAndRanges) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    const Sample sample = random_sample(random, 4);
    const Expr expr = recombine(sample.expr);
    for (int point = 0; point < 8; ++point) {
      const auto n = static_cast<int64_t>(1 + random() % 12);
      const Bindings values{{"n", n}, {"i", random() % n}, {"j", random() % 8}, {"k", random() % 50}};
      const int64_t expected = sample.value(values);
      ASSERT_EQ(evaluate(expr, values), expected) << to_string(expr);
      ASSERT_EQ(evaluate(substitute(expr, {{"n", n}}), values), expected) << to_string(expr);
      ASSERT_TRUE(range_of(expr).min <= expected && expected <= range_of(expr).max) << to_string(expr);
    }
  }
}

}  // namespace
}  // namespace treadle::sym

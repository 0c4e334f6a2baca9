// An invocation makes a row of a product of sparse matrices, with a cursor in registers for each row that it merges.
#include <climits>

#include "kernels/pointwise/invocations.h"
#include "kernels/sparse/sparse.h"

namespace treadle::kernels::sparse {
namespace {

constexpr int exhausted = INT_MAX;

/// Walks the row of `b` that one entry of `a` scales.
class Cursor {
 public:
  Cursor(const Builder& k, const MergeProblem& problem, const Index& entry, const Condition& exists)
      : k_(k), b_(problem.b), scale_(problem.a.values.load(k, {entry}, exists)) {
    const Index row = problem.a.column(k, entry, exists);
    end_ = b_.start(k, row + 1, exists);
    place_ = k.variable(k.value(DType::i32, b_.start(k, row, exists)));
    head_ = k.variable(k.value(DType::i32, exhausted));
    look(true);
  }

  Value head() const { return head_.get(); }

  /// Moves on if it is at `column`, and gives the product there, or else zero.
  Number take(const Value& column) const {
    const Condition is_there = k_.condition(equal(head(), column));
    const Number product = scale_ * b_.values.load(k_, {place()}, is_there);
    place_.set(select(is_there, place_.get() + 1, place_.get()));
    look(is_there);
    return choose(is_there, product, b_.values.type().of(k_, 0));
  }

 private:
  Index place() const { return k_.index(place_.get(), b_.entries() + 1); }

  void look(const Condition& has_moved) const {
    const Condition has_entry = place() < end_;
    const Value next = select(has_entry, b_.indices.load(k_, {place()}, has_moved && has_entry), exhausted);
    head_.set(select(has_moved, next, head()));
  }

  const Builder& k_;
  const Rows& b_;
  Number scale_;
  Index end_;
  Variable place_;
  Variable head_;
};

/// Calls `use` for each entry of the row, in order, and gives their number.
Value merge_row(const Builder& k, const MergeProblem& problem, const Index& row,
                FunctionRef<void(const Value& position, const Value& column, const Number& sum)> use) {
  const Index begin = problem.a.start(k, row);
  std::vector<Cursor> cursors;
  for (int i = 0; i < problem.longest_row; ++i)
    cursors.emplace_back(k, problem, begin + i, begin + i < problem.a.start(k, row + 1));
  const Variable count = k.variable(k.value(DType::i32, 0));
  k.do_while([&] {
    Value column = k.value(DType::i32, exhausted);
    for (const Cursor& cursor : cursors) column = min(column, cursor.head());
    k.when(column < exhausted, [&] {
      Number sum = problem.b.values.type().of(k, 0);
      for (const Cursor& cursor : cursors) sum = sum + cursor.take(column);
      use(count.get(), column, sum);
      count.set(count.get() + 1);
    });
    return column < exhausted;
  });
  return count.get();
}

}  // namespace

void count_merged(Recipe& recipe, const MergeProblem& problem, const Output& lengths) {
  for_each_invocation(recipe, "sparse_count", {problem.a.count()}, [&](const Builder& k, const Coordinates& at) {
    lengths.store(k, at, merge_row(k, problem, at[0], [](const Value&, const Value&, const Number&) {}), true);
  });
}

void merge(Recipe& recipe, const MergeProblem& problem, const Input& offsets, const Output& indices,
           const NumberOutput& values) {
  for_each_invocation(recipe, "sparse_merge", {problem.a.count()}, [&](const Builder& k, const Coordinates& at) {
    const Value first = offsets.load(k, at, true);
    merge_row(k, problem, at[0], [&](const Value& position, const Value& column, const Number& sum) {
      const Index entry = k.index(first + position, indices.shape[0]);
      indices.store(k, {entry}, column, true);
      values.store(k, {entry}, sum);
    });
  });
}

}  // namespace treadle::kernels::sparse

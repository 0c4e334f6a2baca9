#include "kernels/triangular/triangular.h"

#include "kernels/family.h"
#include "kernels/pointwise/invocations.h"

namespace treadle::kernels {
namespace {

/// A real number, or the two parts of a complex one.
using Number = std::vector<Value>;

Number minus_product(const Number& total, const Number& a, const Number& b) {
  if (total.size() == 1) return {fma(-a[0], b[0], total[0])};
  return {fma(a[1], b[1], fma(-a[0], b[0], total[0])), fma(-a[1], b[0], fma(-a[0], b[1], total[1]))};
}

Number quotient(const Number& a, const Number& b) {
  if (a.size() == 1) return {a[0] / b[0]};
  // Scaled, so that the squares neither overflow nor underflow.
  const Value scale = max(abs(b[0]), abs(b[1]));
  const Value real = b[0] / scale;
  const Value imaginary = b[1] / scale;
  const Value divisor = (real * real + imaginary * imaginary) * scale;
  return {(a[0] * real + a[1] * imaginary) / divisor, (a[1] * real - a[0] * imaginary) / divisor};
}

/// An invocation solves for one column. Neighbours read the same element of `a`, and neighbouring ones of `b`.
void build_by_columns(Recipe& recipe, const SubstitutionProblem& problem, const Config&) {
  const Shape& shape = problem.b[0].shape;
  const size_t parts = problem.b.size();
  Shape columns = shape;
  columns.erase(columns.end() - 2);
  for_each_invocation(recipe, "substitute", columns, [&](const Builder& k, const Coordinates& column) {
    const auto at = [&](const Index& i, const Index& j) {
      Coordinates position(column.begin(), column.end() - 1);
      position.insert(position.end(), {i, j});
      return position;
    };
    const auto each_part = [&](FunctionRef<Value(size_t)> part_of) {
      return parts == 1 ? Number{part_of(0)} : Number{part_of(0), part_of(1)};
    };
    const auto load = [&](std::span<const Input> matrix, const Index& i, const Index& j) {
      return each_part([&](size_t part) { return matrix[part].load(k, at(i, j), true); });
    };
    const Buffer solved = k.local(compute_type(problem.b[0].dtype), SubstitutionProblem::most_rows * parts);
    k.loop(shape.end()[-2], [&](const Index& row) {
      std::vector<Variable> rest;
      for (const Value& part : load(problem.b, row, column.back())) rest.push_back(k.variable(part));
      const auto current = [&] { return each_part([&](size_t part) { return rest[part].get(); }); };
      k.loop(row, [&](const Index& earlier) {
        const Number known = each_part([&](size_t part) { return solved.load(earlier * parts + part); });
        const Number less = minus_product(current(), load(problem.a, row, earlier), known);
        for (size_t part = 0; part < parts; ++part) rest[part].set(less[part]);
      });
      const Number x = problem.has_unit_diagonal ? current() : quotient(current(), load(problem.a, row, row));
      for (size_t part = 0; part < parts; ++part) {
        solved.store(row * parts + part, x[part]);
        problem.x[part].store(k, at(row, column.back()), x[part], true);
      }
    });
  });
}

const Variant<SubstitutionProblem> by_columns{
    .name = "columns",
    .applies = [](const SubstitutionProblem&, const Capabilities&) -> Condition { return true; },
    .build = build_by_columns,
};

}  // namespace

void substitute_forwards(Recipe& recipe, const SubstitutionProblem& problem) {
  build_best(recipe, "triangular", problem, {&by_columns});
}

}  // namespace treadle::kernels

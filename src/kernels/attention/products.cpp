// Attention as two matrix products and a softmax, with the scores in memory. It serves any number of features.
#include <algorithm>

#include "kernels/attention/query_rows.h"
#include "kernels/matmul/matmul.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

template <class Item>
std::vector<Item> with_last_swapped(std::vector<Item> items) {
  std::swap(items.end()[-1], items.end()[-2]);
  return items;
}

Input transposed_keys(const Input& keys) {
  Input result = keys;
  result.shape = with_last_swapped(keys.shape);
  const AxisOrder renamed = with_last_swapped(sym::row_major_order(keys.shape.size()));
  for (int& axis : result.order) axis = renamed[axis];
  if (result.strided) result.strided->strides = with_last_swapped(keys.strided->strides);
  result.load = [&keys](const Builder& k, const Coordinates& at, const Condition& guard) {
    return keys.load(k, with_last_swapped(at), guard);
  };
  return result;
}

/// The problem's tensors as stacks of matrices, in which a group's heads share the rows of one.
class GroupedMatrices {
 public:
  explicit GroupedMatrices(const AttentionProblem& problem) : problem_(problem) {}

  Shape shape(const Index& columns) const {
    Shape sizes = problem_.key_batch_shape();
    sizes.insert(sizes.end(), {problem_.grouped_queries(), columns});
    return sizes;
  }
  AxisOrder order() const { return sym::row_major_order(problem_.keys.shape.size()); }

  /// For a position in any such stack, or in the values.
  QueryRows rows(const Builder& k, const Coordinates& at) const {
    const Index batch = sym::flatten(std::span(at).first(at.size() - 2), problem_.key_batch_shape());
    // Tiles may overhang the batch, and the rows read its length.
    return {k, problem_, problem_.lengths ? min(batch, sym::product(problem_.key_batch_shape()) - 1) : batch,
            problem_.options.group};
  }

  Input queries() const {
    const Input& own = problem_.queries;
    if (problem_.options.group == 1) return own;
    return {own.dtype,
            shape(own.shape.back()),
            order(),
            std::nullopt,
            own.constant,
            [&](const Builder& k, const Coordinates& at, const Condition& guard) {
              return own.load(k, ungrouped(at), guard);
            }};
  }

  /// Past the lengths they are zero, since no weight would cancel a NaN there.
  Input values() const {
    const Input& own = problem_.values;
    if (!problem_.lengths) return own;
    return {own.dtype,
            own.shape,
            own.order,
            std::nullopt,
            false,
            [&](const Builder& k, const Coordinates& at, const Condition& guard) {
              return own.load(k, at, guard && rows(k, at).has_key(at.end()[-2]));
            }};
  }

  Output result() const {
    const Output& own = problem_.result;
    if (problem_.options.group == 1) return own;
    return {.dtype = own.dtype,
            .shape = shape(own.shape.back()),
            .order = order(),
            .store = [&](const Builder& k, const Coordinates& at, const Value& value,
                         const Condition& guard) { own.store(k, ungrouped(at), value, guard); },
            .has_epilogue = true};
  }

 private:
  Coordinates ungrouped(Coordinates at) const {
    at.end()[-3] = at.end()[-3] * problem_.options.group + at.end()[-2] % problem_.options.group;
    at.end()[-2] = at.end()[-2] / problem_.options.group;
    return at;
  }

  const AttentionProblem& problem_;
};

void add_softmax(Recipe& recipe, const AttentionProblem& problem, const GroupedMatrices& matrices,
                 const Memory& products, const Memory& weights) {
  using Results = ReduceProblem::Results;
  const Index keys = problem.key_count();
  const Shape row_shape = matrices.shape(1);
  const auto score = [&](const Builder& k, const Index& row, const Index& key, Results, const Condition& guard) {
    // Where the guard fails the position may be out of range, so the bias is read at one that is not.
    const Coordinates at = sym::unflatten(min(row, sym::product(row_shape) - 1), row_shape);
    const QueryRows rows = matrices.rows(k, at);
    const bool masking = problem.options.causal || problem.lengths || (problem.bias && !guard.always());
    return rows.score(products.in(k).load(row * keys + key, guard), at.end()[-2], key, masking);
  };
  const auto weight = [&](const Builder& k, const Index& row, const Index& key, Results earlier,
                          const Condition& guard) {
    return softmax_weight(score(k, row, key, earlier, guard), earlier[0]);
  };
  reduce(recipe, {.rows = sym::product(row_shape),
                  .columns = keys,
                  .memory_dtype = weights.dtype,
                  .stages = {{Reducer::max, products.dtype, score}, {Reducer::sum, products.dtype, weight}},
                  .store_element = [&](const Builder& k, const Index& row, const Index& key, Results results,
                                       const Condition& guard) {
                    const Value factor = softmax_factor(results[1], problem.options);
                    weights.in(k).store(row * keys + key, weight(k, row, key, results, guard) * factor, guard);
                  }});
}

void build_products(Recipe& recipe, const AttentionProblem& given, const Config&) {
  const AttentionProblem problem = without_pages(given);
  const GroupedMatrices matrices(problem);
  const Shape shape = matrices.shape(problem.key_count());
  const Strided products = recipe.scratch(compute_type(problem.queries.dtype), shape, matrices.order());
  const Strided weights = recipe.scratch(problem.values.dtype, shape, matrices.order());
  const bool tf32 = recipe.options().tf32;
  if (problem.key_count() != 0) {
    matmul(recipe,
           {matrices.queries(), transposed_keys(problem.keys), Output::to(products, shape, matrices.order()), tf32});
    add_softmax(recipe, problem, matrices, products.memory, weights.memory);
  }
  matmul(recipe, {Input::from(weights, shape, matrices.order()), matrices.values(), matrices.result(), tf32});
}

}  // namespace

const Variant<AttentionProblem> products_attention{
    .name = "products",
    .applies = [](const AttentionProblem&, const Capabilities&) -> Condition { return true; },
    .build = build_products,
};

}  // namespace treadle::kernels

// Products in which an invocation has some columns of `y` to itself, so that its neighbours read along a row of `x`.
#include "kernels/pointwise/invocations.h"
#include "kernels/sparse/tiles.h"

namespace treadle::kernels::sparse {
namespace {

std::vector<Config> column_widths(const ProductProblem& problem, const Capabilities& capabilities, sym::Hints& hints) {
  const Index& columns = problem.x.shape()[1];
  const auto width = static_cast<int>(capabilities.max_vector_bytes / problem.x.type().bytes(1));
  if (width > 1 && hints.decide(is_multiple(columns, width))) return {{{"width", width}}, {{"width", 1}}};
  return {{{"width", 1}}};
}

void store_row(const Builder& k, const ProductProblem& problem, const Index& row, const Sums& sums) {
  sums.for_each([&](const Index& column, const Number& sum) { problem.y.store(k, {row, column}, sum); });
}

void build_rows(Recipe& recipe, const ProductProblem& problem, const Config& config) {
  const int width = config.at("width");
  const Shape jobs{problem.a.count(), problem.x.shape()[1] / width};
  for_each_invocation(recipe, "sparse_rows", jobs, [&](const Builder& k, const Coordinates& at) {
    const Sums sums(k, problem, at[1] * width, width);
    sums.add_entries(problem.a.start(k, at[0]), problem.a.start(k, at[0] + 1), 1, load_batch(recipe.capabilities()));
    store_row(k, problem, at[0], sums);
  });
}

void build_walk(Recipe& recipe, const ProductProblem& problem, const Config& config) {
  const int width = config.at("width");
  const Tiles tiles(recipe, problem, 1, 1);
  const Shape jobs{tiles.count(), problem.x.shape()[1] / width};
  for_each_invocation(recipe, "sparse_walk", jobs, [&](const Builder& k, const Coordinates& at) {
    const Tiles::Tile tile = tiles.at(k, at[0]);
    for_each_between(k, tile.first_row, tile.end_row, [&](const Index& row) {
      const Sums sums(k, problem, at[1] * width, width);
      if (problem.has_long_rows) {
        for_each_between(k, tiles.first_tile_of(k, row), at[0], [&](const Index& earlier) {
          sums.add([&](const Index& column) { return tiles.carry(k, earlier, column); });
        });
      }
      sums.add_entries(max(problem.a.start(k, row), tile.first_entry), problem.a.start(k, row + 1), 1,
                       load_batch(recipe.capabilities()));
      store_row(k, problem, row, sums);
    });
  });
}

const Variant<ProductProblem> rows_product{
    .name = "rows",
    .applies = [](const ProductProblem&, const Capabilities&) { return Condition(true); },
    .preferred = [](const ProductProblem& problem, const Capabilities&) { return Condition(!problem.has_long_rows); },
    .configurations = column_widths,
    .build = build_rows,
};

const Variant<ProductProblem> walk_product{
    .name = "walk",
    .applies = [](const ProductProblem&, const Capabilities&) { return Condition(true); },
    .configurations = column_widths,
    .build = build_walk,
};

}  // namespace

void multiply(Recipe& recipe, const ProductProblem& problem) {
  build_best(recipe, "sparse_product", problem, {&stream_product, &rows_product, &walk_product});
}

}  // namespace treadle::kernels::sparse

// Workgroups take tiles down one column after another. Each subtracts the products of the tiles to its left as they
// become ready, so the bulk of the work runs beside the chain of tiles along the diagonal. It is all done in float64.
//
// A tile is then finished a few columns at a time, without square roots: `w` is the factor with each column times its
// diagonal element, and `m` is the diagonal tile with each column divided by it.
#include "kernels/dense/cholesky_tiles.h"

#include <cmath>

#include "kernels/dense/matrix.h"
#include "kernels/fragments.h"
#include "kernels/gemm/pipeline.h"

namespace treadle::kernels::dense {
namespace {

using kernel::FragmentRole;
using kernel::MatrixShape;
using kernel::MemoryOrder;

constexpr int tile_side = 64;
constexpr int tile_stride = tile_side + 4;
constexpr int subgroup_rows = 16;
constexpr int tile_workgroup = tile_side / subgroup_rows * 32;
constexpr int step_columns = 8;
constexpr int step_stride = step_columns + 2;

std::optional<MatrixShape> double_shape(const Capabilities& capabilities) {
  return gemm::matrix_shape_for({.dtype = DType::f64}, capabilities);
}

gemm::SharedTiles::Layout operand_layout(const Config& config) {
  return {DType::f64, tile_side, config.at("depth"), config.at("stages"), true, 4};
}

std::vector<Config> fitting_pipelines(const Capabilities& capabilities) {
  const int64_t finishing = byte_size(DType::f64, tile_side * (2 * tile_stride + step_stride + 1));
  std::vector<Config> space{{{"depth", 32}, {"stages", 3}}, {{"depth", 16}, {"stages", 4}}};
  std::erase_if(space, [&](const Config& config) {
    return finishing + 2 * operand_layout(config).bytes() > capabilities.max_shared_bytes;
  });
  return space;
}

struct TiledFactor {
  const CholeskyProblem& problem;
  Index tiles;      ///< Along a side.
  Stack lower;      ///< In whole tiles. One on the diagonal holds `m`, and the reciprocals of the factor's diagonal.
  Memory progress;  ///< The tickets that have been taken, and then the finished tiles in each row of tiles.
};

class CholeskyTile {
 public:
  CholeskyTile(const Builder& k, const TiledFactor& factor)
      : k_(k),
        factor_(factor),
        shape_(*double_shape(k.assembler().capabilities())),
        sum_type_(ir::Type::fragment(shape_, FragmentRole::accumulator, k.subgroup_width())),
        size_(factor.problem.a.shape()[1]),
        notice_(k.shared(DType::i32, 1)),
        w_(k.shared(DType::f64, tile_side * tile_stride)),
        m_(k.shared(DType::f64, tile_side * tile_stride)),
        step_(k.shared(DType::f64, tile_side * step_stride)) {
    const Index& count = factor.lower.count;
    const Index ticket = k.index(announced([&] { return factor.progress.in(k).atomic(kernel::Atomic::add, 0, 1); }),
                                 count * factor.tiles * factor.tiles);
    matrix_ = ticket % count;
    column_ = ticket / count / factor.tiles;
    row_ = (ticket / count + column_) % factor.tiles;
  }

  void run(const Config& config) {
    k_.when(
        row_ < column_, [&] { store_result([&](const Index&, const Index&) { return k_.value(DType::f64, 0); }); },
        [&] {
          load_negated();
          add_products(config);
          k_.when(equal(row_, column_), [&] { finish_diagonal(); }, [&] { finish_below(); });
        });
  }

 private:
  /// What the first invocation finds.
  Value announced(FunctionRef<Value()> find) const {
    k_.when(equal(k_.local_index(), 0), [&] { notice_.store(0, find()); });
    k_.barrier();
    Value found = notice_.load(0);
    k_.barrier();
    return found;
  }

  Index progress_of(const Index& row) const { return 1 + matrix_ * factor_.tiles + row; }

  /// Waits until both rows have more than `known` finished tiles, and gives how many.
  Value await_tiles(const Index& one_row, const Index& other_row, const Value& known) const {
    return announced([&] {
      const Variable finished = k_.variable(k_.value(DType::i32, 0));
      k_.do_while([&] {
        const auto of = [&](const Index& row) {
          return factor_.progress.in(k_).load(progress_of(row), true, MemoryOrder::acquire);
        };
        finished.set(one_row == other_row ? of(one_row) : min(of(one_row), of(other_row)));
        return finished.get() <= known;
      });
      return finished.get();
    });
  }

  void for_each_pair(FunctionRef<void(const Index& i, const Index& j)> visit) const {
    k_.loop(4, [&](const Index& quarter) {
      for (int first = 0; first < tile_side * tile_side / 4; first += 2 * tile_workgroup) {
        const Index element = first + 2 * k_.local_index();
        visit(quarter * (tile_side / 4) + element / tile_side, element % tile_side);
      }
    });
  }

  void publish(FunctionRef<Value(const Index& i, const Index& j)> element) const {
    for_each_pair([&](const Index& i, const Index& j) {
      for (const Index& column : {j, j + 1})
        factor_.lower.in(k_, matrix_).store(row_ * tile_side + i, column_ * tile_side + column, {element(i, column)});
    });
    k_.barrier();
    factor_.progress.in(k_).store(progress_of(row_), column_ + 1, equal(k_.local_index(), 0), MemoryOrder::release);
  }

  void store_result(FunctionRef<Value(const Index& i, const Index& j)> element) const {
    for_each_pair([&](const Index& i, const Index& j) {
      for (const Index& column : {j, j + 1}) {
        const Coordinates at{matrix_, row_ * tile_side + i, column_ * tile_side + column};
        factor_.problem.lower.store(k_, at, {cast(element(i, column), factor_.problem.a.type().dtype)},
                                    at[1] < size_ && (is_multiple(size_, 2) ? at[2] / 2 * 2 : at[2]) < size_);
      }
    });
  }

  int across() const { return tile_side / shape_.n; }
  Index first_row(int fragment) const { return k_.subgroup_index() * subgroup_rows + fragment / across() * shape_.m; }
  int first_column(int fragment) const { return fragment % across() * shape_.n; }

  /// The matrix is padded with the identity.
  void load_negated() {
    for (int fragment = 0; fragment < subgroup_rows / shape_.m * across(); ++fragment) {
      sums_.push_back(k_.variable(make_fragment(sum_type_, [&](int element) {
        const ir::FragmentPosition at = ir::fragment_position(sum_type_, k_.lane_index(), element);
        const Index i = row_ * tile_side + first_row(fragment) + at.row;
        const Index j = column_ * tile_side + first_column(fragment) + at.column;
        const Value given = factor_.problem.a.load(k_, {matrix_, i, j}, i < size_ && j <= i).real;
        return -select(i >= size_ && equal(i, j), 1, cast(given, DType::f64));
      })));
    }
  }

  /// Adds a b^T to the columns of fragments that are still wanted, for operands that lie alike along their depth.
  void accumulate(const Buffer& a, const Buffer& b, const Index& first, int stride, int depth,
                  const Index& first_wanted) const {
    for (int done = 0; done < depth; done += shape_.k) {
      std::vector<Value> left;
      for (int fragment = 0; fragment < std::ssize(sums_); fragment += across())
        left.push_back(
            load_fragment(shape_, FragmentRole::a, a, first + done + first_row(fragment) * stride, stride, false));
      for (int column = 0; column < across(); ++column) {
        const Value right =
            load_fragment(shape_, FragmentRole::b, b, first + done + first_column(column) * stride, stride, true);
        k_.when(first_wanted < first_column(column) + shape_.n, [&] {
          for (size_t i = 0; i < left.size(); ++i)
            sums_[i * across() + column].set(mma(left[i], right, sums_[i * across() + column].get()));
        });
      }
    }
  }

  void add_products(const Config& config) const {
    const Variable added = k_.variable(k_.value(DType::i32, 0));
    k_.when(column_ > 0, [&] {
      k_.do_while([&] {
        const Index first = k_.index(added.get(), factor_.tiles);
        const Index end = k_.index(min(await_tiles(row_, column_, added.get()), column_), factor_.tiles);
        const Index depth = (end - first) * tile_side;
        const gemm::Source source =
            gemm::Source::in_memory(factor_.lower.memory, true, [&](const Index&, const Index& i, const Index& j) {
              return gemm::Source::Address{factor_.lower.place(matrix_, i, first * tile_side + j), true};
            });
        const gemm::SharedTiles::Layout layout = operand_layout(config);
        const gemm::SharedTiles a(k_, layout, source, {0, row_ * tile_side, factor_.lower.rows, depth});
        const gemm::SharedTiles b(k_, layout, source, {0, column_ * tile_side, factor_.lower.rows, depth});
        run_pipeline(k_, a, b, depth, [&](const Index&, const Index& stage) {
          accumulate(a.memory(), b.memory(), a.index(stage, 0, 0), layout.stride(), layout.depth, 0);
        });
        added.set(k_.value(DType::i32, end));
        return k_.value(DType::boolean, end < column_);
      });
    });
  }

  void take_columns(const Index& step) const {
    for (int candidate = 0; candidate < tile_side / step_columns; ++candidate) {
      k_.when(equal(step, candidate), [&] {
        for (int fragment = 0; fragment < std::ssize(sums_); ++fragment) {
          for (int element = 0; element < sum_type_.lanes; ++element) {
            const int64_t in_first_lane = sym::constant_of(ir::fragment_position(sum_type_, 0, element).column);
            if ((first_column(fragment) + in_first_lane) / step_columns != candidate) continue;
            const ir::FragmentPosition at = ir::fragment_position(sum_type_, k_.lane_index(), element);
            step_.store((first_row(fragment) + at.row) * step_stride + at.column % step_columns,
                        -sums_[fragment].get()[element]);
          }
        }
      });
    }
  }

  /// The step's block of `m`, below its diagonal, and the reciprocals of its pivots.
  struct Corner {
    std::array<std::array<Value, step_columns>, step_columns> m;
    std::array<Value, step_columns> reciprocals;
  };

  /// Every invocation does all of it, so that no column waits for a barrier.
  Corner factor_corner(const Index& first) const {
    Corner corner;
    std::array<std::array<Value, step_columns>, step_columns> w;
    for (int i = 0; i < step_columns; ++i) {
      for (int j = 0; j <= i; ++j) w[i][j] = step_.load((first + i) * step_stride + j);
    }
    for (int column = 0; column < step_columns; ++column) {
      corner.reciprocals[column] = 1 / w[column][column];
      for (int j = column + 1; j < step_columns; ++j) {
        corner.m[j][column] = w[j][column] * corner.reciprocals[column];
        for (int i = j; i < step_columns; ++i) w[i][j] = fma(-w[i][column], corner.m[j][column], w[i][j]);
      }
    }
    return corner;
  }

  Corner load_corner(const Index& first) const {
    Corner corner;
    for (int i = 0; i < step_columns; ++i) {
      for (int j = 0; j < i; ++j) corner.m[i][j] = m_.load((first + i) * tile_stride + first + j);
    }
    return corner;
  }

  /// Above the diagonal, it leaves numbers of no meaning.
  void eliminate(bool is_diagonal) const {
    const auto sync = [&] { is_diagonal ? k_.barrier() : k_.subgroup_barrier(); };
    const Index own = k_.subgroup_index() * subgroup_rows + k_.lane_index() % subgroup_rows;
    const Condition is_first_half = k_.lane_index() < subgroup_rows;
    k_.loop(tile_side / step_columns, [&](const Index& step) {
      const Index first = step * step_columns;
      take_columns(step);
      sync();
      std::array<Value, step_columns> row;
      for (int j = 0; j < step_columns; ++j) row[j] = step_.load(own * step_stride + j);
      const Corner corner = is_diagonal ? factor_corner(first) : load_corner(first);
      for (int column = 0; column < step_columns; ++column) {
        for (int j = column + 1; j < step_columns; ++j) row[j] = fma(-row[column], corner.m[j][column], row[j]);
        w_.store(own * tile_stride + first + column, row[column], is_first_half);
        if (is_diagonal)
          m_.store(own * tile_stride + first + column, row[column] * corner.reciprocals[column], !is_first_half);
      }
      sync();
      accumulate(w_, m_, first, tile_stride, step_columns, first + step_columns);
    });
    k_.barrier();
  }

  Value of_factor(const Index& i, const Index& j) const {
    return w_.load(i * tile_stride + j) * m_.load(j * tile_stride + j);
  }

  void finish_diagonal() const {
    eliminate(true);
    k_.when(k_.local_index() < tile_side, [&] {
      const Index place = k_.local_index() * (tile_stride + 1);
      const Value root = sqrt(select(w_.load(place) > 0, w_.load(place), NAN));
      w_.store(place, root);
      m_.store(place, 1 / root);
    });
    k_.barrier();
    publish([&](const Index& i, const Index& j) { return m_.load(i * tile_stride + j); });
    store_result([&](const Index& i, const Index& j) {
      return select(j < i, of_factor(i, j), select(equal(i, j), w_.load(i * tile_stride + j), 0));
    });
  }

  void finish_below() const {
    await_tiles(column_, column_, k_.value(DType::i32, column_));
    for_each_pair([&](const Index& i, const Index& j) {
      const Index from = factor_.lower.place(matrix_, column_ * tile_side + i, column_ * tile_side + j);
      k_.copy_async(m_, i * tile_stride + j, factor_.lower.memory.in(k_), from, 2);
    });
    k_.copy_commit();
    k_.copy_wait(0);
    k_.barrier();
    eliminate(false);
    const auto element = [&](const Index& i, const Index& j) { return of_factor(i, j); };
    publish(element);
    store_result(element);
  }

  const Builder& k_;
  const TiledFactor& factor_;
  MatrixShape shape_;
  ir::Type sum_type_;
  Index size_;
  Buffer notice_;
  Buffer w_;
  Buffer m_;
  Buffer step_;  ///< The columns at hand.
  Index matrix_;
  Index row_;  ///< In tiles, as is `column_`.
  Index column_;
  std::vector<Variable> sums_;  ///< The products less the matrix.
};

void build_tiled_cholesky(Recipe& recipe, const CholeskyProblem& problem, const Config& config) {
  const Index& count = problem.a.shape()[0];
  const Index tiles = ceil_div(problem.a.shape()[1], tile_side);
  const TiledFactor factor{
      problem, tiles,
      Stack::scratch(recipe, {DType::f64}, {count, tiles * tile_side, tiles * tile_side}, Stack::Order::by_rows),
      recipe.scratch(DType::i32, 1 + count * tiles)};
  recipe.zero(factor.progress);
  recipe.kernel("cholesky_tiles", {count * tiles * tiles, tile_workgroup},
                [&](const Builder& k) { CholeskyTile(k, factor).run(config); });
}

}  // namespace

const Variant<CholeskyProblem> tiled_cholesky{
    .name = "tiles",
    .applies = [](const CholeskyProblem& problem, const Capabilities& capabilities) -> Condition {
      return !problem.a.type().is_complex && capabilities.forward_progress && capabilities.async_copy &&
             capabilities.known_fragment_layout && double_shape(capabilities).has_value() &&
             !fitting_pipelines(capabilities).empty();
    },
    .configurations = [](const CholeskyProblem&, const Capabilities& capabilities,
                         sym::Hints&) { return fitting_pipelines(capabilities); },
    .build = build_tiled_cholesky,
};

}  // namespace treadle::kernels::dense

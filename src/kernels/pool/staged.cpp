// Pools the last two axes one after the other in one kernel. The columns' totals wait in shared memory.
#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/math.h"
#include "kernels/pool/tiling.h"

namespace treadle::kernels {
namespace {

/// The neighbouring columns that are read as one vector.
constexpr int staged_run = 4;

using Run = std::vector<Value>;

/// The totals of `count` neighbouring windows. Those that all overlap reduce what they share only once.
std::vector<Run> window_totals(Reducer reducer, const PoolAxis& along, int count, FunctionRef<Run(int step)> read) {
  const auto window = static_cast<int>(sym::constant_of(along.window));
  std::map<int64_t, Run> seen;
  const auto joined = [&](Run total, const Run& more) {
    for (size_t i = 0; i < total.size(); ++i) total[i] = combine(reducer, total[i], more[i]);
    return total.empty() ? more : total;
  };
  const auto tap = [&](int output, int number) {
    const int64_t step = sym::constant_of(output * along.stride + number * along.dilation);
    if (!seen.contains(step)) seen[step] = read(static_cast<int>(step));
    return seen[step];
  };
  std::vector<Run> totals(count);
  const int most_sharers = along.stride == 1 && along.dilation == 1 ? window : 1;
  for (int first = 0; first < count; first += most_sharers) {
    const int sharers = std::min(most_sharers, count - first);
    Run head;
    for (int number = sharers - 2; number >= 0; --number)
      totals[first + number] = head = joined(head, tap(first, number));
    Run rest;
    for (int number = sharers - 1; number < window + sharers - 1; ++number) {
      rest = joined(rest, tap(first, number));
      if (const int done = number - window + 1; done >= 0) totals[first + done] = joined(totals[first + done], rest);
    }
  }
  return totals;
}

/// The outputs of a workgroup, and the totals of its columns.
struct StagedShape {
  int height;
  int width;
  int tall;  ///< The neighbouring rows that an invocation takes on its way down the columns.
  int wide;  ///< The neighbouring columns that it takes on its way along the rows.
  int lead;  ///< The columns before the first window, which make the runs that are read aligned.
  int runs;  ///< In a row of totals.

  StagedShape(const PoolAxis& columns, const Config& config)
      : height(config.at("height")),
        width(config.at("width")),
        tall(config.at("tall")),
        wide(config.at("wide")),
        lead(static_cast<int>(-columns.pad_before.constant().value_or(0) & (staged_run - 1))),
        runs(static_cast<int>(ceil_div(lead + sym::constant_of(columns.span(width)), staged_run))) {}

  /// An odd number of runs puts neighbouring rows in different banks.
  int pitch() const { return (runs | 1) * staged_run; }
  int invocations() const { return static_cast<int>(std::min<int64_t>(round_up(height / tall * runs, 32), 256)); }
};

class StagedTile {
 public:
  StagedTile(const Builder& k, const PoolProblem& problem, const StagedShape& shape, Coordinates first)
      : k_(k),
        problem_(problem),
        rows_(problem.axes.end()[-2]),
        columns_(problem.axes.back()),
        shape_(shape),
        first_(std::move(first)),
        totals_(k.shared(problem.neutral(k).dtype(), shape.height * shape.pitch())) {}

  void pool_down_columns(bool has_interior_path) const {
    for_each_item(shape_.height / shape_.tall * shape_.runs, [&](const Index& item) {
      const Index row = item / shape_.runs * shape_.tall;
      const Index column = item % shape_.runs * staged_run;
      const Index top = rows_.tap(first_.end()[-2] + row, 0);
      const Index left = columns_.tap(first_.back(), 0) - shape_.lead + column;
      const auto pool = [&](const Condition& rows_are_inside) {
        pool_run(top, left, rows_are_inside, row * shape_.pitch() + column);
      };
      k_.when(
          has_interior_path && top >= 0 && top + rows_.span(shape_.tall) <= rows_.input, [&] { pool(true); },
          [&] { pool(false); });
    });
  }

  void pool_along_rows() const {
    const int stride = static_cast<int>(sym::constant_of(columns_.stride));
    // Neighbours whose windows start two runs apart would meet in the banks, so they take alternate rows.
    const int paired = shape_.wide * stride % (2 * staged_run) == 0 && shape_.height % 2 == 0 ? 2 : 1;
    const Shape items{shape_.height / paired, shape_.width / shape_.wide, paired};
    for_each_item(shape_.height * shape_.width / shape_.wide, [&](const Index& item) {
      const Coordinates place = sym::unflatten(item, items);
      const Index row = place[0] * paired + place[2];
      const Index column = place[1] * shape_.wide;
      Run line;
      const int64_t length = round_up(shape_.lead + sym::constant_of(columns_.span(shape_.wide)), staged_run);
      for (int i = 0; i < length; ++i) line.push_back(totals_.load(row * shape_.pitch() + column * stride + i));
      const std::vector<Run> totals = window_totals(problem_.reducer(), columns_, shape_.wide,
                                                    [&](int step) { return Run{line[shape_.lead + step]}; });
      Coordinates at = first_;
      at.end()[-2] += row;
      for (int i = 0; i < shape_.wide; ++i) {
        at.back() = first_.back() + column + i;
        problem_.write(k_, at, totals[i][0],
                       at.end()[-2] < rows_.output && within_runs(at.back(), columns_.output, staged_run));
      }
    });
  }

 private:
  /// One branch round all the loads of a run of columns lets them go out together.
  void pool_run(const Index& top, const Index& left, const Condition& rows_are_inside, const Index& to) const {
    const bool is_whole = is_multiple(left, staged_run) && is_multiple(columns_.input, staged_run);
    const auto store = [&](const std::vector<Run>& totals) {
      for (int row = 0; row < shape_.tall; ++row) {
        for (int i = 0; i < staged_run; ++i) totals_.store(to + row * shape_.pitch() + i, totals[row][i]);
      }
    };
    const auto read = [&](int step) {
      Coordinates tap = first_;
      tap.end()[-2] = top + step;
      Run run;
      for (int i = 0; i < staged_run; ++i) {
        tap.back() = left + i;
        run.push_back(problem_.read(k_, tap,
                                    (rows_are_inside || within(top + step, rows_.input)) &&
                                        (is_whole || within_runs(left + i, columns_.input, staged_run))));
      }
      return run;
    };
    k_.when(
        !is_whole || within(left, columns_.input),
        [&] { store(window_totals(problem_.reducer(), rows_, shape_.tall, read)); },
        [&] { store(std::vector(shape_.tall, Run(staged_run, problem_.neutral(k_)))); });
  }

  void for_each_item(int count, FunctionRef<void(const Index&)> body) const {
    k_.loop(ceil_div(count, shape_.invocations()), [&](const Index& turn) {
      const Index item = turn * shape_.invocations() + k_.local_index();
      k_.when(item < count, [&] { body(item); });
    });
  }

  const Builder& k_;
  const PoolProblem& problem_;
  const PoolAxis& rows_;
  const PoolAxis& columns_;
  StagedShape shape_;
  Coordinates first_;
  Buffer totals_;
};

void build_staged(Recipe& recipe, const PoolProblem& problem, const Config& config) {
  const StagedShape shape(problem.axes.back(), config);
  require(std::min({shape.height, shape.width, shape.tall, shape.wide}) > 0 && shape.height % shape.tall == 0 &&
              shape.width % shape.wide == 0 && shape.wide % staged_run == 0,
          "expected tall to divide height, wide to divide width, and 4 to divide wide, got {}",
          runtime::describe(config));
  Shape tiles = problem.output.shape;
  tiles.end()[-2] = ceil_div(tiles.end()[-2], shape.height);
  tiles.back() = ceil_div(tiles.back(), shape.width);
  recipe.kernel("pool_staged", {sym::product(tiles), shape.invocations()}, [&](const Builder& k) {
    Coordinates first = sym::unflatten(k.workgroup_index(), tiles);
    for (size_t i = 0; i < first.size(); ++i) first[i] = k.index(first[i], tiles[i]);
    first.end()[-2] *= shape.height;
    first.back() *= shape.width;
    const StagedTile tile(k, problem, shape, std::move(first));
    tile.pool_down_columns(!recipe.capabilities().slow_compiler);
    k.barrier();
    tile.pool_along_rows();
  });
}

std::vector<Config> staged_configurations(const PoolProblem& problem, const Capabilities& capabilities,
                                          sym::Hints& hints) {
  // Tiles of equal sides, of at most `most`.
  const auto side = [&](const PoolAxis& along, int64_t most, int multiple) {
    const int64_t size =
        std::max<int64_t>(along.output.constant() ? *along.output.constant() : hints.bucket(along.output), 1);
    return static_cast<int>(round_up(ceil_div(size, ceil_div(size, most / multiple * multiple)), multiple));
  };
  const int64_t room =
      std::min<int64_t>(capabilities.max_shared_bytes, 40 << 10) / byte_width(compute_type(problem.input.dtype));
  struct Limits {
    int width;
    int height;
    int tall;
    int wide;
  };
  std::vector<Limits> choices{{128, 8, 8, 4}, {128, 16, 8, 8}, {128, 32, 16, 8}, {128, 16, 16, 8}, {16, 16, 1, 4}};
  // A long window shares many rows between tiles, so those are as high as shared memory leaves enough of them running.
  if ((problem.axes.end()[-2].span(1) >= 16).always())
    std::swap(choices[0], choices[capabilities.max_shared_bytes > 64 << 10 ? 2 : 3]);
  if (capabilities.slow_compiler) choices = {{64, 16, 2, 4}, {32, 8, 1, 8}, choices.back()};
  std::vector<Config> space;
  for (const Limits& limits : choices) {
    Config config{{"height", 0},
                  {"width", side(problem.axes.back(), limits.width, limits.wide)},
                  {"tall", limits.tall},
                  {"wide", limits.wide}};
    const int64_t most = std::min<int64_t>(room / StagedShape(problem.axes.back(), config).pitch(), limits.height);
    if (most < limits.tall) continue;
    config["height"] = side(problem.axes.end()[-2], most, limits.tall);
    if (std::ranges::count(space, config) == 0) space.push_back(config);
  }
  return space;
}

}  // namespace

const Variant<PoolProblem> staged_pool{
    .name = "staged",
    .applies = [](const PoolProblem& problem, const Capabilities& capabilities) -> Condition {
      const auto is_short = [&](const PoolAxis& along) {
        const bool is_known = along.window.constant() && along.stride.constant() && along.dilation.constant();
        return along.window != 1 && is_known && (along.span(2) <= largest_patch(capabilities) / 4).always();
      };
      return !problem.finds_position() && !capabilities.simd_loops && problem.axes.size() >= 2 &&
             std::none_of(problem.axes.begin(), problem.axes.end() - 2, std::mem_fn(&PoolAxis::slides)) &&
             std::all_of(problem.axes.end() - 2, problem.axes.end(), is_short);
    },
    .preferred =
        [](const PoolProblem& problem, const Capabilities& capabilities) {
          const PoolAxis& columns = problem.axes.back();
          const auto is_broad = [](const PoolAxis& along) { return along.stride == 1 && (along.window >= 7).always(); };
          const bool beats_registers = std::all_of(problem.axes.end() - 2, problem.axes.end(), is_broad) &&
                                       is_multiple(columns.input, staged_run) &&
                                       is_multiple(columns.output, staged_run);
          return problem.rereads_much() && (beats_registers || !has_small_window(problem, capabilities));
        },
    .configurations = staged_configurations,
    .build = build_staged,
};

}  // namespace treadle::kernels

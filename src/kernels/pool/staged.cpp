// Pools the last two axes one after the other in one kernel. The rows' totals wait in shared memory.
#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/math.h"
#include "kernels/pool/tiling.h"

namespace treadle::kernels {
namespace {

constexpr int staged_workgroup = 256;
/// The neighbouring columns that an invocation takes.
constexpr int staged_run = 4;

using Run = std::vector<Value>;

/// The totals of `count` neighbouring windows. Where they all overlap, what they share is reduced once.
std::vector<Run> window_totals(Reducer reducer, const PoolAxis& along, int count, FunctionRef<Run(int step)> read) {
  const auto window = static_cast<int>(sym::constant_of(along.window));
  const auto joined = [&](Run total, const Run& more) {
    for (size_t i = 0; i < total.size(); ++i) total[i] = combine(reducer, total[i], more[i]);
    return total.empty() ? more : total;
  };
  std::vector<Run> totals(count);
  if (along.stride != 1 || along.dilation != 1 || count > window) {
    for (int output = 0; output < count; ++output) {
      for (int tap = 0; tap < window; ++tap) {
        const Index step = output * along.stride + tap * along.dilation;
        totals[output] = joined(totals[output], read(static_cast<int>(sym::constant_of(step))));
      }
    }
    return totals;
  }
  Run head;
  for (int step = count - 2; step >= 0; --step) totals[step] = head = joined(head, read(step));
  Run rest;
  for (int step = count - 1; step < window + count - 1; ++step) {
    rest = joined(rest, read(step));
    if (const int output = step - window + 1; output >= 0) totals[output] = joined(totals[output], rest);
  }
  return totals;
}

class StagedTile {
 public:
  StagedTile(const Builder& k, const PoolProblem& problem, const Config& config, Coordinates first)
      : k_(k),
        problem_(problem),
        rows_(problem.axes.end()[-2]),
        columns_(problem.axes.back()),
        height_(config.at("height")),
        width_(config.at("width")),
        tall_(config.at("tall")),
        first_(std::move(first)),
        totals_(k.shared(problem.neutral(k).dtype(), rows_.span(height_) * width_)) {}

  void pool_along_rows() const {
    const int aligned = static_cast<int>(std::gcd(staged_run * sym::constant_of(columns_.stride), 16));
    for_each_run(rows_.span(height_), [&](const Index& row, const Index& column) {
      Coordinates tap = first_;
      tap.end()[-2] = rows_.tap(first_.end()[-2], 0) + row;
      const std::vector<Run> totals = window_totals(problem_.reducer(), columns_, staged_run, [&](int step) {
        tap.back() = columns_.tap(first_.back() + column, 0) + step;
        const Condition inside = within(tap.end()[-2], rows_.input) && within_runs(tap.back(), columns_.input, aligned);
        return Run{problem_.read(k_, tap, inside)};
      });
      for (int i = 0; i < staged_run; ++i) totals_.store(row * width_ + column + i, totals[i][0]);
    });
  }

  void pool_down_columns() const {
    for_each_run(height_ / tall_, [&](const Index& group, const Index& column) {
      const std::vector<Run> totals = window_totals(problem_.reducer(), rows_, tall_, [&](int step) {
        Run run;
        for (int i = 0; i < staged_run; ++i)
          run.push_back(totals_.load((group * tall_ * rows_.stride + step) * width_ + column + i));
        return run;
      });
      Coordinates at = first_;
      for (int place = 0; place < tall_ * staged_run; ++place) {
        at.end()[-2] = first_.end()[-2] + group * tall_ + place / staged_run;
        at.back() = first_.back() + column + place % staged_run;
        problem_.write(k_, at, totals[place / staged_run][place % staged_run],
                       at.end()[-2] < rows_.output && within_runs(at.back(), columns_.output, staged_run));
      }
    });
  }

 private:
  void for_each_run(const Index& rows, FunctionRef<void(const Index& row, const Index& column)> body) const {
    const int runs = width_ / staged_run;
    k_.loop(ceil_div(rows * runs, staged_workgroup), [&](const Index& turn) {
      const Index item = turn * staged_workgroup + k_.local_index();
      k_.when(item < rows * runs, [&] { body(item / runs, item % runs * staged_run); });
    });
  }

  const Builder& k_;
  const PoolProblem& problem_;
  const PoolAxis& rows_;
  const PoolAxis& columns_;
  int height_;
  int width_;
  int tall_;  ///< The neighbouring rows of outputs that an invocation takes.
  Coordinates first_;
  Buffer totals_;
};

void build_staged(Recipe& recipe, const PoolProblem& problem, const Config& config) {
  const int height = config.at("height");
  const int width = config.at("width");
  require(
      std::min({height, width, config.at("tall")}) > 0 && height % config.at("tall") == 0 && width % staged_run == 0,
      "expected a height that is a multiple of tall, and a width that is one of 4, got {}", runtime::describe(config));
  Shape tiles = problem.output.shape;
  tiles.end()[-2] = ceil_div(tiles.end()[-2], height);
  tiles.back() = ceil_div(tiles.back(), width);
  recipe.kernel("pool_staged", {sym::product(tiles), staged_workgroup}, [&](const Builder& k) {
    Coordinates first = sym::unflatten(k.workgroup_index(), tiles);
    for (size_t i = 0; i < first.size(); ++i) first[i] = k.index(first[i], tiles[i]);
    first.end()[-2] *= height;
    first.back() *= width;
    const StagedTile tile(k, problem, config, std::move(first));
    tile.pool_along_rows();
    k.barrier();
    tile.pool_down_columns();
  });
}

std::vector<Config> staged_configurations(const PoolProblem& problem, const Capabilities& capabilities,
                                          sym::Hints& hints) {
  const PoolAxis& rows = problem.axes.end()[-2];
  // Tiles of equal sides, of at most `most`.
  const auto side = [&](const PoolAxis& along, int64_t most, int multiple) {
    const int64_t size =
        std::max<int64_t>(along.output.constant() ? *along.output.constant() : hints.bucket(along.output), 1);
    return static_cast<int>(round_up(ceil_div(size, ceil_div(size, most / multiple * multiple)), multiple));
  };
  const int64_t room =
      std::min<int64_t>(capabilities.max_shared_bytes, 40 << 10) / byte_width(compute_type(problem.input.dtype));
  const int tallest = capabilities.slow_compiler ? 2 : 8;
  std::vector<Config> space;
  for (const auto& [widest, tall] : {std::pair(64, tallest), {32, tallest}, {128, tallest / 2}, {16, 1}}) {
    const int width = side(problem.axes.back(), widest, staged_run);
    const int64_t most = (room / width - sym::constant_of(rows.span(1))) / sym::constant_of(rows.stride) + 1;
    if (most >= std::max(tall, 2))
      space.push_back({{"height", side(rows, most, tall)}, {"width", width}, {"tall", tall}});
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
    .preferred = [](const PoolProblem& problem, const Capabilities&) { return problem.rereads_much(); },
    .configurations = staged_configurations,
    .build = build_staged,
};

}  // namespace treadle::kernels

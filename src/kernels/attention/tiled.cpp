// Attention with ordinary arithmetic. A workgroup keeps its queries in shared memory, where blocks of keys and of
// values take turns. A team of neighbouring invocations owns a few rows; each member has some of their keys and their
// features.
#include <algorithm>
#include <numeric>

#include "base/math.h"
#include "ir/assembler.h"
#include "kernels/attention/share.h"
#include "kernels/reduce/reduce.h"

namespace treadle::kernels {
namespace {

/// Neighbours that are read as one vector.
constexpr int vector_run = 4;
using Run = std::array<Value, vector_run>;

Run load_run(const Buffer& buffer, const Index& first, const Condition& guard = true) {
  Run run;
  for (int i = 0; i < vector_run; ++i) run[i] = buffer.load(first + i, guard);
  return run;
}

struct TileSizes {
  int rows;
  int keys;
  int team;
  int own_rows;
  int key_features;    ///< In whole runs.
  int value_features;  ///< In whole runs, and the same number for each member of a team.

  TileSizes(const AttentionProblem& problem, const Config& config)
      : rows(config.at("queries")),
        keys(config.at("keys")),
        team(config.at("team")),
        own_rows(config.at("own")),
        key_features(static_cast<int>(round_up(sym::constant_of(problem.keys.shape.back()), vector_run))),
        value_features(static_cast<int>(round_up(sym::constant_of(problem.values.shape.back()), team))) {}

  int invocations() const { return rows / own_rows * team; }
  int own_keys() const { return keys / team; }
  int own_features() const { return value_features / team; }
  /// The padding puts neighbouring lines in other banks.
  int query_stride() const { return key_features + vector_run; }
  int token_stride() const { return std::max(key_features, value_features) + vector_run; }
  int weight_stride() const { return keys + vector_run; }

  bool fit(DType dtype, const Capabilities& capabilities) const {
    const int together = std::max(capabilities.subgroup_width, 1);
    // Two reductions for each row, of two rounds at most, go through shared memory if a team exceeds a subgroup.
    const int reductions = together < team ? 2 * own_rows * (invocations() / together * 9 / 8 + 8) : 0;
    const int elements = rows * (query_stride() + weight_stride()) + keys * token_stride() + reductions;
    const int registers = own_rows * own_features() + keys * (key_features + value_features) / invocations();
    return byte_size(compute_type(dtype), elements) <= capabilities.max_shared_bytes && registers <= 160 &&
           invocations() <= capabilities.max_workgroup_size;
  }
};

class TiledAttention {
 public:
  TiledAttention(const Builder& k, const Share& share, const TileSizes& sizes, const std::array<Strided, 3>& sources)
      : k_(k),
        share_(share),
        problem_(share.rows().problem()),
        sizes_(sizes),
        sources_(sources),
        dtype_(compute_type(problem_.queries.dtype)),
        member_(k.local_index() % sizes.team),
        queries_(k.shared(dtype_, sizes.rows * sizes.query_stride())),
        tokens_(k.shared(dtype_, sizes.keys * sizes.token_stride())),
        weights_(k.shared(dtype_, sizes.rows * sizes.weight_stride())),
        greatest_(variables(sizes.own_rows, hidden_score)),
        totals_(variables(sizes.own_rows, 0)),
        sums_(variables(sizes.own_rows * sizes.own_features(), 0)) {}

  void run() const {
    const QueryRows& rows = share_.rows();
    const Block queries{sizes_.rows, sizes_.key_features, sizes_.query_stride()};
    put(queries_, queries,
        fetch(queries, sources_[0], problem_.queries, rows.count() - share_.first_row(),
              [&](const Index& line, const Index& feature) { return rows.at(share_.first_row() + line, feature); }));
    k_.loop(ceil_div(share_.key_count(), sizes_.keys), [&](const Index& block) { take_block(block * sizes_.keys); });

    for (int i = 0; i < sizes_.own_rows; ++i) {
      const Value total = reduce_across(k_, Reducer::sum, totals_[i].get(), sizes_.team);
      for (int j = 0; j < sizes_.own_features(); ++j)
        share_.store(share_.first_row() + row(i), feature(j), sum(i, j).get(), greatest_[i].get(), total);
    }
  }

 private:
  struct Block {
    int lines;
    int features;
    int stride;
  };
  using Place = FunctionRef<Coordinates(const Index& line, const Index& feature)>;

  std::vector<Variable> variables(int count, double initial) const {
    std::vector<Variable> made(count);
    for (Variable& variable : made) variable = k_.variable(k_.value(dtype_, initial));
    return made;
  }

  Index row(int i) const { return k_.local_index() / sizes_.team + i * (sizes_.rows / sizes_.own_rows); }
  Index key(int j) const { return member_ + j * sizes_.team; }
  Index feature(int j) const {
    const int run = std::gcd(sizes_.own_features(), vector_run);
    return (member_ + j / run * sizes_.team) * run + j % run;
  }
  const Variable& sum(int i, int j) const { return sums_[i * sizes_.own_features() + j]; }

  void for_own_runs(const Block& block, FunctionRef<void(const Index&, const Index&, const Condition&)> visit) const {
    const int per_line = block.features / vector_run;
    for (int first = 0; first < block.lines * per_line; first += k_.workgroup_size()) {
      const Index run = k_.local_index() + first;
      visit(run / per_line, run % per_line * vector_run, run < block.lines * per_line);
    }
  }

  /// This invocation's part of a block, of which only `lines` exist.
  std::vector<Run> fetch(const Block& block, const Strided& source, const Input& input, const Index& lines,
                         Place place) const {
    std::vector<Run> runs;
    for_own_runs(block, [&](const Index& line, const Index& feature, const Condition& in_block) {
      runs.push_back(load_run(source.memory.in(k_), source.index(place(line, feature)),
                              in_block && line < lines && feature < input.shape.back()));
    });
    return runs;
  }

  void put(const Buffer& to, const Block& block, const std::vector<Run>& runs) const {
    auto run = runs.begin();
    for_own_runs(block, [&](const Index& line, const Index& feature, const Condition& in_block) {
      for (int i = 0; i < vector_run; ++i) to.store(line * block.stride + feature + i, (*run)[i], in_block);
      ++run;
    });
  }

  /// `offset` counts the share's keys before this block.
  void take_block(const Index& offset) const {
    const Block keys{sizes_.keys, sizes_.key_features, sizes_.token_stride()};
    const Block values{sizes_.keys, sizes_.value_features, sizes_.token_stride()};
    const Index first_key = share_.first_key() + offset;
    const auto place = [&](const Index& line, const Index& feature) {
      return problem_.key_at(k_, share_.rows().key_batch(), first_key + line, feature);
    };
    const std::vector<Run> key_runs = fetch(keys, sources_[1], problem_.keys, share_.key_count() - offset, place);
    const std::vector<Run> value_runs = fetch(values, sources_[2], problem_.values, share_.key_count() - offset, place);
    k_.barrier();
    put(tokens_, keys, key_runs);
    k_.barrier();
    weigh(multiply_by_keys(), first_key);
    k_.barrier();
    put(tokens_, values, value_runs);
    k_.barrier();
    add_values();
  }

  /// Calls `body` for each run of `count`, a few at a time in a loop.
  void for_each_run(int count, FunctionRef<void(const Index& first)> body) const {
    const int runs = count / vector_run;
    const int together = k_.assembler().capabilities().slow_compiler ? 1 : std::gcd(runs, 4);
    k_.loop(runs / together, [&](const Index& turn) {
      for (int i = 0; i < together; ++i) body((turn * together + i) * vector_run);
    });
  }

  std::vector<Variable> multiply_by_keys() const {
    const int own_keys = sizes_.own_keys();
    std::vector<Variable> products = variables(sizes_.own_rows * own_keys, 0);
    for_each_run(sizes_.key_features, [&](const Index& first) {
      std::vector<Run> keys(own_keys);
      for (int j = 0; j < own_keys; ++j) keys[j] = load_run(tokens_, key(j) * sizes_.token_stride() + first);
      for (int i = 0; i < sizes_.own_rows; ++i) {
        const Run query = load_run(queries_, row(i) * sizes_.query_stride() + first);
        for (int step = 0; step < vector_run * own_keys; ++step) {
          const Variable& product = products[i * own_keys + step % own_keys];
          product.set(fma(query[step / own_keys], keys[step % own_keys][step / own_keys], product.get()));
        }
      }
    });
    return products;
  }

  /// Writes the block's weights, and brings what was summed before to their scale.
  void weigh(const std::vector<Variable>& products, const Index& first_key) const {
    const QueryRows& rows = share_.rows();
    for (int i = 0; i < sizes_.own_rows; ++i) {
      std::vector<Value> scores;
      Value greatest = greatest_[i].get();
      for (int j = 0; j < sizes_.own_keys(); ++j) {
        scores.push_back(rows.score(products[i * sizes_.own_keys() + j].get(), share_.first_row() + row(i),
                                    first_key + key(j), rows.needs_masking(sizes_.keys)));
        greatest = max(greatest, scores.back());
      }
      greatest = reduce_across(k_, Reducer::max, greatest, sizes_.team);
      const Value earlier = softmax_weight(greatest_[i].get(), greatest);
      greatest_[i].set(greatest);
      totals_[i].set(totals_[i].get() * earlier);
      for (int j = 0; j < sizes_.own_features(); ++j) sum(i, j).set(sum(i, j).get() * earlier);
      for (int j = 0; j < sizes_.own_keys(); ++j) {
        const Value weight = softmax_weight(scores[j], greatest);
        weights_.store(row(i) * sizes_.weight_stride() + key(j), weight);
        totals_[i].set(totals_[i].get() + weight);
      }
    }
  }

  void add_values() const {
    for_each_run(sizes_.keys, [&](const Index& first) {
      std::vector<Run> weights(sizes_.own_rows);
      for (int i = 0; i < sizes_.own_rows; ++i)
        weights[i] = load_run(weights_, row(i) * sizes_.weight_stride() + first);
      for (int step = 0; step < vector_run; ++step) {
        for (int j = 0; j < sizes_.own_features(); ++j) {
          const Value value = tokens_.load((first + step) * sizes_.token_stride() + feature(j));
          for (int i = 0; i < sizes_.own_rows; ++i) sum(i, j).set(fma(weights[i][step], value, sum(i, j).get()));
        }
      }
    });
  }

  const Builder& k_;
  const Share& share_;
  const AttentionProblem& problem_;
  const TileSizes& sizes_;
  const std::array<Strided, 3>& sources_;
  DType dtype_;
  Index member_;
  Buffer queries_;
  Buffer tokens_;
  Buffer weights_;
  std::vector<Variable> greatest_;
  std::vector<Variable> totals_;  ///< Of this member's weights alone.
  std::vector<Variable> sums_;
};

/// The tiles that fit the device, the largest first.
std::vector<Config> fitting_tiles(const AttentionProblem& problem, const Capabilities& capabilities) {
  std::vector<Config> tiles;
  for (const auto& [rows, keys, team, own] : {std::array{64, 64, 16, 4},
                                              {64, 32, 16, 4},
                                              {32, 32, 16, 2},
                                              {16, 32, 16, 2},
                                              {16, 16, 8, 1},
                                              {8, 32, 16, 1},
                                              {4, 32, 32, 1},
                                              {4, 16, 16, 1}}) {
    Config tile{{"queries", rows}, {"keys", keys}, {"team", team}, {"own", own}};
    const bool is_slow_to_compile = capabilities.slow_compiler && keys > 16;
    if (!is_slow_to_compile && TileSizes(problem, tile).fit(problem.queries.dtype, capabilities))
      tiles.push_back(std::move(tile));
  }
  return tiles;
}

std::vector<Config> tiled_configurations(const AttentionProblem& problem, const Capabilities& capabilities,
                                         sym::Hints& hints) {
  std::vector<Config> tiles = fitting_tiles(problem, capabilities);
  const Index batch = sym::product(problem.key_batch_shape());
  const auto is_filled = [&](const Config& tile) {
    const int rows = tile.at("queries");
    const Index workgroups = batch * ceil_div(problem.grouped_queries(), rows);
    return rows <= 4 || hints.decide(problem.grouped_queries() > rows / 2 &&
                                     (rows <= 16 || workgroups >= capabilities.compute_units));
  };
  const auto best = std::min(std::ranges::find_if(tiles, is_filled), tiles.end() - 1);
  std::rotate(tiles.begin(), best, best + 1);
  std::vector<Config> space;
  for (const Config& tile : tiles) {
    const int resident = tile.at("queries") <= 8 ? 6 : 2;
    if (space.empty()) {
      add_with_parts(space, tile, problem, resident * capabilities.compute_units, hints);
    } else {
      space.emplace_back(tile).emplace("parts", space[0].at("parts"));
    }
  }
  return space;
}

void build_tiled(Recipe& recipe, const AttentionProblem& problem, const Config& config) {
  const TileSizes sizes(problem, config);
  const std::array sources{token_rows(recipe, problem.queries, vector_run),
                           token_rows(recipe, problem.keys, vector_run),
                           token_rows(recipe, problem.values, vector_run)};
  build_in_shares(recipe, problem, config, sizes.invocations(),
                  [&](const Builder& k, const Share& share) { TiledAttention(k, share, sizes, sources).run(); });
}

}  // namespace

const Variant<AttentionProblem> tiled_attention{
    .name = "tiled",
    .applies =
        [](const AttentionProblem& problem, const Capabilities& capabilities) {
          return (problem.has_features_up_to(256) && !fitting_tiles(problem, capabilities).empty()) &&
                 problem.key_count() > 0;
        },
    .preferred = [](const AttentionProblem& problem, const Capabilities& capabilities) -> Condition {
      if (capabilities.simd_loops) return false;
      // Matrix units outrun it, for as long as there are rows to fill them and the scores are few enough to store.
      const DType dtype = problem.queries.dtype;
      const bool has_units = bit_width(dtype) == 16 &&
                             std::ranges::count(capabilities.matrix_shapes, dtype, &kernel::MatrixShape::input) != 0;
      const Index scores = sym::product(problem.batch_shape()) * problem.query_count() * problem.key_count();
      return !has_units || problem.options.window > 0 || problem.grouped_queries() <= 16 ||
             !within(scores - (1 << 20), 1 << 25);
    },
    .configurations = tiled_configurations,
    .build = build_tiled,
};

}  // namespace treadle::kernels

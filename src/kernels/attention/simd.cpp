// Attention on a device with SIMD loops. A workgroup's rows meet a few panels of keys at a time, so their scores never
// leave the cache, and blocks that no row sees cost nothing.
#include "kernels/gemm/simd.h"

#include <algorithm>

#include "base/math.h"
#include "ir/simd.h"
#include "kernels/attention/cached.h"
#include "kernels/attention/share.h"
#include "kernels/pointwise/pointwise.h"

namespace treadle::kernels {
namespace {

struct SimdOperands {
  Strided queries;
  Memory keys;
  /// Of a panel of keys: where it starts, and how far apart its features are.
  std::function<Index(const Builder& k, const Index& key_batch, const Index& panel)> key_start;
  Index key_step;
  Strided values;
};

/// Whether each page is a panel of keys and a block of values as it lies.
bool reads_pages_in_place(const AttentionProblem& problem) {
  const std::optional<Strided>& keys = problem.keys.strided;
  const std::optional<Strided>& values = problem.values.strided;
  return problem.pages && problem.keys.dtype == DType::f32 && problem.keys.shape[2] == page_tokens && keys &&
         keys->strides[2] == 1 && values && values->is_aligned_along(3, page_tokens) &&
         is_multiple(problem.values.shape[3], page_tokens);
}

void trace_simd(const Builder& k, const Share& share, const SimdOperands& operands, const Config& config) {
  const QueryRows& rows = share.rows();
  const AttentionProblem& problem = rows.problem();
  const int width = config.at("width");
  const int keys = config.at("keys");
  const Index line = k.local_index() / width;
  const Index column = k.local_index() % width;
  const Index row = share.first_row() + line;
  const Condition has_row = row < rows.count();
  const Value zero = k.value(DType::f32, 0);

  const Buffer weights = k.shared(DType::f32, config.at("queries") * keys);
  const Variable greatest = k.variable(k.value(DType::f32, hidden_score));
  const Variable total = k.variable(zero);
  std::vector<Variable> sums(ceil_div(sym::constant_of(problem.values.shape.back()), width));
  for (Variable& sum : sums) sum = k.variable(zero);

  k.loop(ceil_div(share.key_count(), keys), [&](const Index& block) {
    const Index first_key = share.first_key() + block * keys;
    const Index count = min(share.key_count() - block * keys, keys);
    std::vector<Value> scores;
    Value most = greatest.get();
    for (int first = 0; first < keys; first += width) {
      const Index panel = min(first_key + first, problem.key_count() - 1) / width;
      const Value product =
          ir::dot(zero, problem.keys.shape.back(),
                  {operands.queries.memory.in(k), operands.queries.index(rows.at(row, 0))}, has_row && count > first,
                  {operands.keys.in(k), operands.key_start(k, rows.key_batch(), panel), operands.key_step}, width);
      scores.push_back(rows.score(product, row, first_key + first + column, rows.needs_masking(keys)));
      most = max(most, scores.back());
    }
    most = ir::reduce_lanes(most, ir::Op::max, width);
    const Value earlier = softmax_weight(greatest.get(), most);
    greatest.set(most);
    Value added = total.get() * earlier;
    for (size_t i = 0; i < scores.size(); ++i) {
      const Value weight = softmax_weight(scores[i], most);
      weights.store(line * keys + i * width + column, weight);
      added = added + weight;
    }
    total.set(added);
    k.barrier();
    const Strided& values = operands.values;
    for (size_t i = 0; i < sums.size(); ++i) {
      const Index start = values.index(problem.key_at(k, rows.key_batch(), first_key, i * width));
      sums[i].set(ir::dot(sums[i].get() * earlier, count, {weights, line * keys}, has_row,
                          {values.memory.in(k), start, values.strides.end()[-2]}, width));
    }
    k.barrier();
  });

  const Value whole = ir::reduce_lanes(total.get(), ir::Op::add, width);
  for (size_t i = 0; i < sums.size(); ++i) share.store(row, column + i * width, sums[i].get(), greatest.get(), whole);
}

std::vector<Config> simd_configurations(const AttentionProblem& problem, const Capabilities& capabilities,
                                        sym::Hints& hints) {
  const bool by_page = reads_pages_in_place(problem);
  const int width = by_page ? page_tokens : (problem.values.shape.back() <= 32).always() ? 32 : 64;
  const auto even_rows = [&](int64_t most) {
    const int64_t rows = std::max<int64_t>(
        problem.grouped_queries().constant().value_or(hints.bucket(min(problem.grouped_queries(), most))), 1);
    return static_cast<int>(ceil_div(rows, ceil_div(rows, most)));
  };
  const auto keys = static_cast<int>(round_up(hints.bucket(min(problem.key_count(), 128)), width));
  std::vector<Config> space;
  for (const auto& [queries, block] :
       {std::pair{even_rows(2048 / width), keys}, {even_rows(64), width}, {even_rows(64), 2 * keys}}) {
    add_with_parts(space, {{"queries", queries}, {"keys", by_page ? width : block}, {"width", width}}, problem,
                   capabilities.compute_units, hints);
  }
  return space;
}

SimdOperands operands_in_pages(const Strided& queries, const AttentionProblem& problem) {
  const Strided& keys = *problem.keys.strided;
  const auto start = [&](const Builder& k, const Index& key_batch, const Index& panel) {
    return keys.index(problem.key_at(k, key_batch, panel * problem.keys.shape[2], 0));
  };
  return {queries, keys.memory, start, keys.strides[3], *problem.values.strided};
}

SimdOperands packed_operands(Recipe& recipe, const Strided& queries, const AttentionProblem& problem, int width) {
  const gemm::Panels panels = gemm::pack_panels(
      recipe, {sym::product(problem.key_batch_shape()), 1, problem.key_count(), problem.keys.shape.back()}, width,
      [&](const Builder& k, const Index& batch, const Index& key, const Index& feature, const Condition& guard) {
        return problem.keys.load(k, problem.key_at(k, batch, key, feature), guard);
      });
  const auto start = [panels](const Builder&, const Index& key_batch, const Index& panel) {
    return panels.start(key_batch, panel);
  };
  return {queries, panels.memory, start, panels.step, token_rows(recipe, gemm::as_float32(problem.values), width)};
}

void build_simd(Recipe& recipe, const AttentionProblem& given, const Config& config) {
  const int width = config.at("width");
  const bool by_page = reads_pages_in_place(given) && width == page_tokens && config.at("keys") == page_tokens;
  const AttentionProblem problem = by_page ? given : without_pages(given);
  const Strided queries = token_rows(recipe, gemm::as_float32(problem.queries), 1);
  const SimdOperands operands =
      by_page ? operands_in_pages(queries, problem) : packed_operands(recipe, queries, problem, width);
  build_in_shares(recipe, problem, config, config.at("queries") * width,
                  [&](const Builder& k, const Share& share) { trace_simd(k, share, operands, config); });
}

}  // namespace

const Variant<AttentionProblem> simd_attention{
    .name = "simd",
    .applies =
        [](const AttentionProblem& problem, const Capabilities& capabilities) {
          return (gemm::has_simd_product(problem.queries.dtype, capabilities) && problem.has_features_up_to(256)) &&
                 problem.key_count() > 0;
        },
    .preferred =
        [](const AttentionProblem& problem, const Capabilities&) {
          // A single row does not repay packing the keys, unless there are blocks of them to skip.
          return problem.lengths.has_value() || problem.options.window > 0 || problem.grouped_queries() > 1;
        },
    .configurations = simd_configurations,
    .build = build_simd,
};

}  // namespace treadle::kernels

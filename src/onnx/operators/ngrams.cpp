#include <algorithm>
#include <unordered_map>

#include "kernels/scatter/scatter.h"
#include "onnx/operators/common.h"
#include "onnx/operators/text.h"
#include "ops/ordering.h"

namespace treadle::onnx {
namespace {

Value integer_list(const Integers& values) { return size_list({values.begin(), values.end()}); }

/// How often each of `grams`[gram, token] is in each of `rows`, with its tokens `stride` apart. It is [gram, row].
Value count_grams(const Value& rows, const Value& grams, int64_t length, int64_t stride) {
  const Shape shape{rows.shape()[0], rows.shape()[1] - (length - 1) * stride, length};
  const Value windows =
      reindex(rows, shape, [&](const Coordinates& at) { return Coordinates{at[0], at[1] + at[2] * stride}; });
  const Value found = min(cast(equal(windows, expand_dims(grams, {1, 2})), DType::f32), {3});
  return squeeze(sum(found, {2}), {2, 3});
}

/// Both as integers. The host gives each string of the pool a number, and all others -1.
std::pair<Value, Value> tokens_and_pool(const Call& call) {
  if (type_of(call, 0) != DType::string)
    return {cast(decoded(call, 0), DType::i64), integer_list(call.integers("pool_int64s"))};
  std::unordered_map<std::string_view, int64_t> numbers;
  Integers pool;
  for (const std::string_view text : call.texts("pool_strings"))
    pool.push_back(numbers.try_emplace(text, std::ssize(numbers)).first->second);
  const Value tokens = map_strings(call, DType::i64, [numbers](const std::string& text) {
    const auto found = numbers.find(text);
    return Scalar::from_integer(DType::i64, found != numbers.end() ? found->second : -1);
  });
  return {tokens, integer_list(pool)};
}

Value tf_idf(Call& call) {
  const auto [x, pool] = tokens_and_pool(call);
  require_rank(x, 1, 2, "the input");
  const Value rows = x.rank() == 1 ? expand_dims(x, {0}) : x;
  const Integers columns = call.integers("ngram_indexes");
  Integers starts = call.integers("ngram_counts");
  require(!columns.empty() && std::ranges::min(columns) >= 0 && !starts.empty(),
          "ngram_indexes or ngram_counts is missing or negative");
  starts.push_back(hints().fix(pool.size()));
  std::vector<Expr> sizes;
  for (size_t i = 1; i < starts.size(); ++i) sizes.push_back(Expr(starts[i]) - starts[i - 1]);

  std::vector<Value> counts;
  for (const Value& part : split(pool, sizes, 0)) {
    const int64_t length = std::ssize(counts) + 1;
    const Value grams = reshape(part, {-1, length});
    Value& count = counts.emplace_back(broadcast_to(scalar(DType::f32, 0), {grams.shape()[0], rows.shape()[0]}));
    if (length < call.integer("min_gram_length") || length > call.integer("max_gram_length")) continue;
    const int64_t most_skipped = length == 1 ? 0 : call.integer("max_skip_count");
    for (int64_t skip = 0; skip <= most_skipped && hints().decide(rows.shape()[1] > (length - 1) * (skip + 1));
         ++skip) {
      count = count + count_grams(rows, grams, length, skip + 1);
    }
  }
  const Expr width = Expr(std::ranges::max(columns)) + 1;
  Value y = swap_axes(scatter_rows(broadcast_to(scalar(DType::f32, 0), {width, rows.shape()[0]}), integer_list(columns),
                                   concat(counts, 0), kernels::Combine::add),
                      0, 1);
  enum : uint8_t { tf, idf, tfidf };
  const size_t mode = call.choice("mode", {"TF", "IDF", "TFIDF"});
  if (mode == idf) y = minimum(y, 1);
  if (mode != tf && call.has_attribute("weights")) y = y * float_list(call.reals("weights"));
  return x.rank() == 1 ? squeeze(y, {0}) : y;
}

}  // namespace

void add_ngrams(Registry& registry) { registry.add("TfIdfVectorizer", tf_idf, Codes::read); }

}  // namespace treadle::onnx

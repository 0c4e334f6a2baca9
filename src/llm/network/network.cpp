#include "llm/network/network.h"

#include <algorithm>

#include "base/math.h"
#include "llm/network/forward.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "runtime/array.h"
#include "treadle/distributed.h"

namespace treadle::llm {
namespace {

using namespace ops;

/// Each new token comes with its number, its position and its slot.
constexpr int64_t facts_of_a_token = 3;

/// Tables come in a few widths, so that a step meets the same sizes for a long time, and is replayed.
int64_t table_width(int64_t tokens) {
  int64_t pages = 16;
  while (pages * page_tokens < tokens) pages *= 4;
  return pages;
}

/// Prompts of more tokens are worth a plan that reads no pages, whose attention can be much faster.
constexpr int64_t short_prompt = 256;

Weights read_weights(ModelFiles& files, const LanguageModelOptions& options) {
  Checkpoint checkpoint(files);
  const bool is_cpu = options.device.context()->capabilities().simd_loops;
  const bool is_half = is_float(checkpoint.usual_type()) && bit_width(checkpoint.usual_type()) == 16;
  const DType dtype = options.dtype.value_or(is_half && !is_cpu ? checkpoint.usual_type() : DType::f32);
  require(dtype == DType::f32 || dtype == DType::f16 || dtype == DType::bf16,
          "a language model computes in float32, float16 or bfloat16, not {}", dtype);
  return {std::move(checkpoint), dtype, options.quantization, options.device.context()->capabilities()};
}

/// The first of the greatest in each row.
Value first_greatest(const Value& x) {
  const Value places = iota(DType::i32, x.shape(), 1);
  return reshape(min(where(equal(x, max(x, {1})), places, size_value(x.shape()[1] - 1, DType::i32)), {1}),
                 {x.shape()[0]});
}

}  // namespace

Network::Network(ModelFiles& files, const LanguageModelOptions& options)
    : device_(options.device),
      architecture_(files.read_json("config.json", Architecture::from)),
      share_(options.tensor_parallel ? architecture_.share_of(distributed::rank(), distributed::size())
                                     : architecture_.share_of(0, 1)),
      weights_(read_weights(files, options)),
      logits_(
          device_.context()->memory().allocate(std::min(byte_size(DType::f32, options.batch * architecture_.vocabulary),
                                                        device_.context()->capabilities().max_buffer_bytes))) {
  // A head that was trained on its own counts, whatever the configuration says.
  if (architecture_.ties_embeddings) {
    architecture_.ties_embeddings =
        !weights_.differ("lm_head.weight", architecture_.family == "gpt2" ? "wte.weight" : "embed_tokens.weight");
  }
}

int64_t Network::page_bytes() const {
  return byte_size(dtype(), 2 * share_.key_heads.count * page_tokens * architecture_.head_size);
}

void Network::allocate_cache(int64_t pages) {
  for (size_t layer = 0; layer < architecture_.layers.size(); ++layer)
    caches_.push_back(
        Tensor::empty(dtype(), {pages, 2, share_.key_heads.count, page_tokens * architecture_.head_size}, device_));
}

std::vector<Value> Network::trace(std::span<const Value> arguments, bool scores_all) const {
  // Kernels for a single row or token are much faster than those for a few.
  const auto or_one = [](const Expr& size) { return hints().decide(equal(size, 1)) ? Expr(1) : size; };
  const Expr rows = or_one(arguments[0].shape()[0]);
  const Expr tokens = or_one(arguments[0].shape()[1]);
  const Value facts = conform(arguments[0], {rows, tokens, facts_of_a_token}, "the tokens");
  const auto fact = [&](int which) { return reshape(slice(facts, 2, which, 1), {rows, tokens}); };
  const Value pages = conform(arguments[1], {rows, hints().fix(arguments[1].shape()[1])}, "the pages");
  const Value logits =
      forward(architecture_, share_, weights_, {fact(0), fact(1), fact(2), pages, arguments.subspan(2), scores_all});
  return {logits, first_greatest(logits)};
}

graph::Function& Network::function(bool scores_all) {
  std::optional<graph::Function>& made = functions_[scores_all ? 1 : 0];
  if (made) return *made;
  std::vector<graph::Parameter> parameters{{"tokens", DType::i32, {{"rows", "tokens", facts_of_a_token}}},
                                           {"pages", DType::i32, {{"rows", "pages"}}}};
  for (const Tensor& cache : caches_)
    parameters.push_back({"cache", dtype(), std::vector<graph::Dimension>(cache.shape().begin(), cache.shape().end())});
  return made.emplace(device_, std::move(parameters),
                      [this, scores_all](std::span<const Value> arguments) { return trace(arguments, scores_all); });
}

std::vector<treadle::Shape> Network::argument_shapes(int64_t rows, int64_t tokens, int64_t pages) const {
  std::vector<treadle::Shape> shapes{{rows, tokens, facts_of_a_token}, {rows, pages}};
  for (const Tensor& cache : caches_) shapes.push_back(cache.shape());
  return shapes;
}

Network::Result Network::run(const std::vector<Row>& rows, bool scores_all) {
  int64_t tokens = 0;
  int64_t longest = 0;
  for (const Row& row : rows) {
    tokens = std::max(tokens, std::ssize(row.tokens));
    longest = std::max(longest, row.first_position + std::ssize(row.tokens));
  }
  const auto starts = [&](const Row& row) { return row.first_position == 0 && std::ssize(row.tokens) == tokens; };
  const int64_t width = tokens > short_prompt && std::ranges::all_of(rows, starts) ? 0 : table_width(longest);
  std::vector<int32_t> facts;
  std::vector<int32_t> table(rows.size() * width);
  auto line = table.begin();
  for (const Row& row : rows) {
    for (int64_t i = std::ssize(row.tokens); i < tokens; ++i) facts.insert(facts.end(), {0, 0, -1});
    auto position = static_cast<int32_t>(row.first_position);
    for (const int32_t token : row.tokens) {
      // A draft model may have fewer spare tokens than the one that it serves.
      const int32_t known = token < architecture_.vocabulary ? token : 0;
      facts.insert(facts.end(),
                   {known, position, row.pages[position / page_tokens] * page_tokens + position % page_tokens});
      ++position;
    }
    std::copy_n(row.pages.begin(), std::min(ceil_div(position, page_tokens), width), line);
    line += width;
  }
  graph::Function& step = function(scores_all && tokens > 1);
  // Before the copy, which keeps a new plan's first launch from overlapping the packing of its weights.
  const auto plan = step.plan_for(argument_shapes(std::ssize(rows), tokens, width));
  // One block takes one copy, and has the address that the step before was recorded with.
  const int64_t facts_bytes = byte_size(DType::i32, std::ssize(facts));
  const int64_t table_start = round_up(facts_bytes, device::buffer_alignment);
  facts.resize(table_start / sizeof(int32_t));
  facts.insert(facts.end(), table.begin(), table.end());
  facts.push_back(0);  // An empty table lies inside it too.
  const runtime::Buffer block = device_.context()->upload(facts.data(), byte_size(DType::i32, std::ssize(facts)));
  const auto part = [&](treadle::Shape shape, int64_t start, int64_t bytes) {
    return Tensor({DType::i32, std::move(shape), device_.context(), {block.view.slice(start, bytes), block.lease}});
  };
  std::vector arguments{part({std::ssize(rows), tokens, facts_of_a_token}, 0, facts_bytes),
                        part({std::ssize(rows), width}, table_start, byte_size(DType::i32, std::ssize(table)))};
  arguments.insert(arguments.end(), caches_.begin(), caches_.end());
  const int64_t bytes = byte_size(DType::f32, std::ssize(rows) * architecture_.vocabulary);
  std::vector<runtime::Buffer> places;
  if (!scores_all && bytes <= logits_.view.bytes) places.push_back({logits_.view.slice(0, bytes), logits_.lease});
  const std::vector<Tensor> results = step.run(plan, arguments, places);
  return {results[0], results[1]};
}

void Network::prepare(int64_t rows, int64_t tokens, int64_t context) {
  function(false).plan_for(argument_shapes(rows, tokens, table_width(context)));
  if (tokens > short_prompt) function(false).plan_for(argument_shapes(rows, tokens, 0));
}

}  // namespace treadle::llm

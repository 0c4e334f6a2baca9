#pragma once

#include "graph/function.h"
#include "kernels/attention/cached.h"
#include "llm/network/architecture.h"
#include "llm/network/weights.h"

namespace treadle::llm {

using kernels::page_tokens;

/// A model's weights and its cache on a device. One thread uses it at a time.
class Network {
 public:
  /// New tokens of one sequence.
  struct Row {
    Tokens tokens;
    int64_t first_position = 0;
    std::span<const int32_t> pages;  ///< Enough for them, and for all that came before.
  };

  /// With a row for each scored token. Unless all are scored, the next run overwrites the logits.
  struct Result {
    Tensor logits;
    Tensor likeliest;
  };

  Network(ModelFiles& files, const LanguageModelOptions& options);

  const Architecture& architecture() const { return architecture_; }
  DType dtype() const { return weights_.dtype(); }
  /// For one layer.
  int64_t page_bytes() const;
  void allocate_cache(int64_t pages);

  /// Scores the last token of each row; or all, with shorter rows padded in front.
  Result run(const std::vector<Row>& rows, bool scores_all);
  /// Compiles for rows that end within `context`.
  void prepare(int64_t rows, int64_t tokens, int64_t context);

 private:
  std::vector<Value> trace(std::span<const Value> arguments, bool scores_all) const;
  graph::Function& function(bool scores_all);
  std::vector<treadle::Shape> argument_shapes(int64_t rows, int64_t tokens, int64_t pages) const;

  Device device_;
  Architecture architecture_;
  Share share_;
  Weights weights_;
  std::vector<Tensor> caches_;
  /// Serves every size of batch, each of which would otherwise leave a block of its own in the memory pool.
  runtime::Buffer logits_;
  std::array<std::optional<graph::Function>, 2> functions_;
};

}  // namespace treadle::llm

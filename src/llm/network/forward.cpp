// The transformers. Their residual stream is float32, and is [sequence * token, width].
#include "llm/network/forward.h"

#include <array>

#include "distributed/operations.h"
#include "llm/network/experts.h"
#include "ops/attention.h"
#include "ops/create.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/nn.h"
#include "ops/views.h"

namespace treadle::llm {
namespace {

using namespace ops;

class Transformer {
 public:
  Transformer(const Architecture& model, const Share& share, const Weights& weights, const ForwardInputs& inputs)
      : model_(model),
        share_(share),
        weights_(weights),
        inputs_(inputs),
        sequences_(inputs.tokens.shape()[0]),
        count_(inputs.tokens.shape()[1]) {}

  Value gpt2() const {
    const Value embeddings = weights_.matrix("wte.weight", model_.vocabulary, model_.width);
    Value x = look_up(embeddings, inputs_.tokens) +
              look_up(weights_.matrix("wpe.weight", model_.context, model_.width), inputs_.positions);
    for (size_t layer = 0; layer < model_.layers.size(); ++layer) {
      const std::string name = formatted("h.{}", layer);
      const graph::Origin origin(name);
      std::vector<Weights::Projection> thirds;
      for (int64_t i = 0; i < 3; ++i) {
        const Share::Range own{share_.heads.first + i * model_.heads, share_.heads.count};
        thirds.push_back({name + ".attn.c_attn", 3 * model_.width, own * model_.head_size});
      }
      const Value heads = as_heads(weights_.heads(layer_norm(x, name + ".ln_1"), thirds, true));
      x = needed_after(layer, x) + join_heads(attend(heads, layer), name + ".attn.c_proj", true);
      const Value hidden =
          weights_.linear(layer_norm(x, name + ".ln_2"), {name + ".mlp.c_fc", model_.hidden, share_.hidden}, true);
      x = x + to_width(activate(hidden), name + ".mlp.c_proj", model_.hidden, share_.hidden, true);
    }
    return logits(layer_norm(x, "ln_f"), embeddings);
  }

  Value llama() const {
    const Value embeddings = weights_.matrix("embed_tokens.weight", model_.vocabulary, model_.width);
    const auto shares = turns();
    Value x = look_up(embeddings, inputs_.tokens);
    for (size_t layer = 0; layer < model_.layers.size(); ++layer) {
      const std::string name = formatted("layers.{}", layer);
      const graph::Origin origin(name);
      const Value heads = project_heads(rms_norm(x, name + ".input_layernorm"), name + ".self_attn");
      const Value attended = attend(rotate(heads, shares), layer);
      x = needed_after(layer, x) + join_heads(attended, name + ".self_attn.o_proj");
      const Features normal = rms_norm(x, name + ".post_attention_layernorm");
      x = x + (model_.layers[layer].has_experts ? expert_layer(normal.rows, name) : gated_layer(normal, name + ".mlp"));
    }
    return logits(rms_norm(x, "norm"), embeddings);
  }

 private:
  Value look_up(const Value& table, const Value& rows) const {
    return widen(take(table, reshape(rows, {sequences_ * count_}), 0));
  }

  Value whole_of(const Value& partial) const {
    return share_.is_partial ? distributed::reduce_over_ranks(partial, distributed::Operation::sum) : partial;
  }

  /// Projects back into the residual stream.
  Value to_width(const Value& x, const std::string& name, int64_t inputs, Share::Range own,
                 bool is_transposed = false) const {
    return weights_.biased(whole_of(weights_.partial(x, name, model_.width, inputs, own, is_transposed)), name);
  }

  Value join_heads(const Value& x, const std::string& name, bool is_transposed = false) const {
    return to_width(x, name, model_.heads * model_.head_size, share_.heads * model_.head_size, is_transposed);
  }

  Features layer_norm(const Value& x, const std::string& name) const {
    return {scale_and_shift(standardize(x, {1}, model_.epsilon).value, weights_.exact(name + ".weight", {model_.width}),
                            weights_.exact(name + ".bias", {model_.width}))};
  }

  Features rms_norm(const Value& x, const std::string& name) const {
    const Value scale = weights_.exact(name + ".weight", {model_.width});
    return {cast(rms_standardize(x, {1}, model_.epsilon).value * scale, weights_.dtype()), x, scale, model_.epsilon};
  }

  Value activate(const Value& x) const {
    switch (model_.activation) {
      case Activation::gelu: return gelu(x);
      case Activation::gelu_tanh: return gelu_tanh(x);
      case Activation::relu: return relu(x);
      default: return x * sigmoid(x);
    }
  }

  Value as_heads(const Value& x) const {
    return reshape(x, {sequences_, count_, share_.heads.count + 2 * share_.key_heads.count, model_.head_size});
  }

  /// `changed` for the queries and the keys, and `heads` for the values.
  Value but_for_values(const Value& changed, const Value& heads) const {
    return where(iota(DType::i32, {heads.shape()[2], 1}, 0) < share_.heads.count + share_.key_heads.count, changed,
                 heads);
  }

  Value project_heads(const Features& x, const std::string& name) const {
    const int64_t size = model_.head_size;
    Value heads = as_heads(weights_.heads(x, {{name + ".q_proj", model_.heads * size, share_.heads * size},
                                              {name + ".k_proj", model_.key_heads * size, share_.key_heads * size},
                                              {name + ".v_proj", model_.key_heads * size, share_.key_heads * size}}));
    if (!model_.normalizes_heads) return heads;
    const Value scales =
        concat({broadcast_to(weights_.exact(name + ".q_norm.weight", {size}), {share_.heads.count, size}),
                broadcast_to(weights_.exact(name + ".k_norm.weight", {size}), {2 * share_.key_heads.count, size})},
               0);
    return but_for_values(rms_standardize(heads, {3}, model_.epsilon).value * scales, heads);
  }

  /// For each token and feature, the shares that the two features of its pair have in it.
  std::pair<Value, Value> turns() const {
    const auto& [frequencies, magnitude, reach] = model_.rotation;
    const std::string bytes(reinterpret_cast<const char*>(frequencies.data()), sizeof(float) * frequencies.size());
    const int64_t size = model_.head_size;
    const Value angles = cast(expand_dims(inputs_.positions, {2, 3}), DType::f32) *
                         constant(DType::f32, {2 * size}, SharedBytes::adopt(bytes + bytes + bytes + bytes));
    // One table takes one launch. Its quarters are cos, sin, -sin and cos.
    const Value quarter = iota(DType::i32, angles.shape(), 3) / (size / 2);
    const Value sines = sin(angles);
    const Value table = where(equal(quarter, 1), sines, where(equal(quarter, 2), -sines, cos(angles))) * magnitude;
    return {slice(table, 3, 0, size), slice(table, 3, size, size)};
  }

  /// Reading `heads` only through its pairs keeps all of this out of the product before, which would have to store it.
  Value rotate(const Value& heads, const std::pair<Value, Value>& shares) const {
    const auto of_pair = [&](int64_t start) {
      return reindex(heads, heads.shape(), [&](Coordinates at) {
        at[3] = at[3] % (model_.head_size / 2) + start;
        return at;
      });
    };
    const Value first = of_pair(0);
    const Value second = of_pair(model_.head_size / 2);
    const Value leads = iota(DType::i32, {model_.head_size}, 0) < model_.head_size / 2;
    return but_for_values(first * shares.first + second * shares.second, where(leads, first, second));
  }

  Value attend(const Value& heads, size_t layer) const {
    const Value lengths = reshape(slice(inputs_.positions, 1, count_ - 1, 1), {sequences_}) + 1;
    const Value attended =
        cached_attention(cast(heads, weights_.dtype()), {inputs_.caches[layer], inputs_.pages, lengths, inputs_.slots},
                         model_.layers[layer].scale, model_.layers[layer].window);
    return needed_after(
        layer, reshape(swap_axes(attended, 1, 2), {sequences_ * count_, share_.heads.count * model_.head_size}));
  }

  Value gated_layer(const Features& x, const std::string& name) const {
    const Weights::Projection gate{name + ".gate_proj", model_.hidden, share_.hidden};
    const Weights::Projection up{name + ".up_proj", model_.hidden, share_.hidden};
    Value hidden = model_.activation == Activation::silu ? weights_.gated(x, gate, up) : Value();
    if (!hidden) {
      const Value gates = cast(activate(weights_.linear(x, gate)), weights_.dtype());
      hidden = widen(gates) * weights_.linear(x, up);
    }
    return to_width(hidden, name + ".down_proj", model_.hidden, share_.hidden);
  }

  Value expert_layer(const Value& x, const std::string& layer) const {
    const Experts& experts = model_.experts;
    const bool is_mixtral = model_.family == "mixtral";
    const std::string name = layer + (is_mixtral ? ".block_sparse_moe" : ".mlp");
    const auto parts = is_mixtral ? std::array{"w1", "w3", "w2"} : std::array{"gate_proj", "up_proj", "down_proj"};
    const Value scores =
        matmul(widen(x), swap_axes(weights_.exact(name + ".gate.weight", {experts.count, model_.width}), 0, 1));
    return whole_of(mix_experts(x, scores, experts, [&](const Value& tiles, const Value& picks) {
      const auto project = [&](const Value& input, const char* part, bool is_back) {
        std::vector<Value> stack;
        for (int64_t i = 0; i < experts.count; ++i) {
          const Value matrix =
              weights_.matrix(formatted("{}.experts.{}.{}.weight", name, i, part),
                              is_back ? model_.width : experts.hidden, is_back ? experts.hidden : model_.width);
          stack.push_back(slice(matrix, is_back ? 1 : 0, share_.expert_hidden.first, share_.expert_hidden.count));
        }
        return weights_.picked(input, stack, picks);
      };
      const Value gate = activate(project(tiles, parts[0], false));
      return project(gate * project(tiles, parts[1], false), parts[2], true);
    }));
  }

  /// Past the last layer's attention, only the tokens that are scored matter.
  Value needed_after(size_t layer, const Value& x) const {
    if (inputs_.scores_all || count_ == 1 || layer + 1 < model_.layers.size()) return x;
    const Expr& width = x.shape()[1];
    return reshape(slice(reshape(x, {sequences_, count_, width}), 1, count_ - 1, 1), {sequences_, width});
  }

  Value logits(const Features& x, const Value& embeddings) const {
    const graph::Origin origin("lm_head");
    return weights_.logits(
        x, model_.ties_embeddings ? embeddings : weights_.matrix("lm_head.weight", model_.vocabulary, model_.width));
  }

  const Architecture& model_;
  const Share& share_;
  const Weights& weights_;
  const ForwardInputs& inputs_;
  Expr sequences_;
  Expr count_;
};

}  // namespace

Value forward(const Architecture& model, const Share& share, const Weights& weights, const ForwardInputs& inputs) {
  const Transformer transformer(model, share, weights, inputs);
  return model.family == "gpt2" ? transformer.gpt2() : transformer.llama();
}

}  // namespace treadle::llm

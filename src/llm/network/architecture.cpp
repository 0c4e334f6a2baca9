#include "llm/network/architecture.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "jinja/strings.h"

namespace treadle::llm {
namespace {

constexpr std::array families{"gpt2", "llama", "mistral", "mixtral", "qwen2", "qwen3", "qwen3_moe"};
constexpr int64_t most_layers = 1024;

int64_t size_in(const jinja::Fields& config, std::string_view key, std::optional<int64_t> fallback = {},
                int64_t most = 1 << 24) {
  const int64_t size = fallback ? config.get(key, *fallback) : config.get<int64_t>(key);
  require(size >= 1 && size <= most, "{} must be from 1 to {}, got {}", key, most, size);
  return size;
}

Activation activation_named(const std::string& name) {
  using enum Activation;
  static const std::map<std::string, Activation> known{{"silu", silu},          {"swish", silu},
                                                       {"gelu", gelu},          {"relu", relu},
                                                       {"gelu_new", gelu_tanh}, {"gelu_pytorch_tanh", gelu_tanh}};
  require<Unsupported>(known.contains(name), "the activation '{}' is not supported", jinja::excerpt(name));
  return known.at(name);
}

double usual_scale(const Architecture& model) { return 1 / std::sqrt(static_cast<double>(model.head_size)); }

void read_gpt2(const jinja::Fields& config, Architecture& model) {
  model.context = size_in(config, "n_positions");
  model.width = size_in(config, "n_embd");
  model.hidden = size_in(config, "n_inner", 4 * model.width);
  model.heads = model.key_heads = size_in(config, "n_head");
  require(model.width % model.heads == 0, "n_embd must be a multiple of n_head");
  model.head_size = model.width / model.heads;
  model.epsilon = config.get("layer_norm_epsilon", 1e-5);
  model.activation = activation_named(config.get<std::string>("activation_function", "gelu_new"));
  model.ties_embeddings = config.get("tie_word_embeddings", true);
  model.layers.resize(size_in(config, "n_layer", {}, most_layers));
  for (int i = 0; i < std::ssize(model.layers); ++i) {
    model.layers[i].scale = (config.get("scale_attn_weights", true) ? usual_scale(model) : 1) /
                            (config.get("scale_attn_by_inverse_layer_idx", false) ? i + 1 : 1);
  }
}

int64_t window_of(const jinja::Fields& config, const std::string& family, int64_t layer) {
  const auto kinds = config.all<std::string>("layer_types");
  const bool is_listed = layer < std::ssize(kinds);
  bool slides = family.starts_with("qwen") ? config.get("use_sliding_window", false) : family != "llama";
  if (family == "mistral" || family == "qwen2" || family == "qwen3") {
    slides &= is_listed ? kinds[layer] == "sliding_attention"
                        : family == "mistral" || layer >= config.get<int64_t>("max_window_layers", 28);
  }
  if (slides && config.has("sliding_window")) return size_in(config, "sliding_window", {}, INT32_MAX);
  // A null means no window, but a missing key the family's usual one.
  return slides && family != "mixtral" && !config.members().contains("sliding_window") ? 4096 : 0;
}

void read_experts(const jinja::Fields& config, Architecture& model) {
  const bool is_mixtral = model.family == "mixtral";
  Experts& experts = model.experts;
  experts.count = size_in(config, config.has("num_experts") ? "num_experts" : "num_local_experts", {}, 4096);
  experts.chosen = size_in(config, "num_experts_per_tok", {}, experts.count);
  experts.hidden = is_mixtral ? model.hidden : size_in(config, "moe_intermediate_size");
  experts.renormalizes = is_mixtral || config.get("norm_topk_prob", false);
  const auto dense = config.all<int64_t>("mlp_only_layers");
  for (int64_t i = 0; i < std::ssize(model.layers); ++i)
    model.layers[i].has_experts =
        std::ranges::count(dense, i) == 0 && (i + 1) % size_in(config, "decoder_sparse_step", 1) == 0;
}

void read_llama(const jinja::Fields& config, Architecture& model) {
  model.context = size_in(config, "max_position_embeddings");
  model.width = size_in(config, "hidden_size");
  model.hidden = size_in(config, "intermediate_size");
  model.heads = size_in(config, "num_attention_heads");
  model.key_heads = size_in(config, "num_key_value_heads", model.heads);
  require(model.heads % model.key_heads == 0, "num_attention_heads must be a multiple of num_key_value_heads");
  model.head_size = size_in(config, "head_dim", model.family == "qwen3" ? 128 : model.width / model.heads, 4096);
  model.epsilon = config.get("rms_norm_eps", model.family == "mixtral" ? 1e-5 : 1e-6);
  model.activation = activation_named(config.get<std::string>("hidden_act", "silu"));
  model.ties_embeddings = config.get("tie_word_embeddings", false);
  model.normalizes_heads = model.family.starts_with("qwen3");
  model.rotation = Rotation::from(config, model.head_size, model.context, model.family == "mixtral" ? 1e6 : 1e4);
  model.context = std::max(model.context, model.rotation.reach);
  for (int64_t i = 0; i < size_in(config, "num_hidden_layers", {}, most_layers); ++i)
    model.layers.push_back({usual_scale(model), window_of(config, model.family, i)});
  if (model.family == "mixtral" || model.family == "qwen3_moe") read_experts(config, model);
}

}  // namespace

Architecture Architecture::from(const jinja::Fields& config) {
  Architecture model{.family = config.get<std::string>("model_type")};
  require<Unsupported>(std::ranges::count(families, model.family) != 0,
                       "the architecture '{}' is not supported; {} are", jinja::excerpt(model.family), join(families));
  require<Unsupported>(!config.has("quantization_config"),
                       "checkpoints that are already quantised are not supported; load the original and quantise it");
  require<Unsupported>(config.get("is_causal", true), "attention that is not causal is not supported");
  model.vocabulary = size_in(config, "vocab_size");
  (model.family == "gpt2" ? read_gpt2 : read_llama)(config, model);
  return model;
}

Share Architecture::share_of(int rank, int ranks) const {
  const auto part_of = [&](int64_t size, std::string_view what) -> Share::Range {
    require<Unsupported>(size == 0 || size >= ranks, "the model's {} {} cannot be shared among {} ranks", size, what,
                         ranks);
    // Whole blocks keep rows aligned, and are quantised as they would be on one rank.
    constexpr int64_t block = 64;
    const int64_t step = size % block == 0 && size >= block * ranks ? block : 1;
    const auto bound = [&](int64_t number) { return size / step * number / ranks * step; };
    return {bound(rank), bound(rank + 1) - bound(rank)};
  };
  const Share::Range own_keys = part_of(key_heads, "heads of keys");
  return {ranks > 1, own_keys * (heads / key_heads), own_keys, part_of(hidden, "hidden features"),
          part_of(experts.hidden, "hidden features")};
}

}  // namespace treadle::llm

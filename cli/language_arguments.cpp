#include "language_arguments.h"

#include "treadle/distributed.h"

namespace treadle::cli {

void LanguageArguments::declare(Arguments& arguments) {
  arguments.text("model", "MODEL", source, "A folder, or a repository on Hugging Face's Hub as OWNER/NAME");
  arguments.choice("--dtype", {"auto", "f32", "f16", "bf16"}, dtype, "Of the weights and the cache");
  arguments.choice("--quantize", {"none", "int8", "int4"}, quantization, "Quantise the weights as they load");
  arguments.count("--context", context, "The most tokens in a prompt and its answer");
  arguments.count("--cache-tokens", cache_tokens, "The room for keys and values");
  arguments.count("--prefill-chunk", prefill_chunk, "The most tokens of prompts in one step");
  arguments.flag("--no-prefix-cache", no_prefix_cache, "Share nothing between prompts");
  arguments.text("--draft", "MODEL", draft_model, "Speculate with this smaller model");
  arguments.flag("--prompt-lookup", prompt_lookup, "Speculate with what followed the same words earlier");
  arguments.count("--guesses", guesses, "The tokens to speculate in each step; by default 4");
}

LanguageModel LanguageArguments::load(const CommonOptions& common) const {
  const std::map<std::string, std::optional<DType>> types{
      {"auto", std::nullopt}, {"f32", DType::f32}, {"f16", DType::f16}, {"bf16", DType::bf16}};
  const std::map<std::string, Quantization> quantizations{
      {"none", Quantization::none}, {"int8", Quantization::int8}, {"int4", Quantization::int4}};
  return LanguageModel::load(
      source, {.device = tensor_parallel ? distributed::local_device(common.device) : Device(common.device),
               .dtype = types.at(dtype),
               .quantization = quantizations.at(quantization),
               .context = context,
               .cache_tokens = cache_tokens,
               .batch = batch,
               .prefill_chunk = prefill_chunk,
               .shares_prefixes = !no_prefix_cache,
               .draft_model = draft_model,
               .prompt_lookup = prompt_lookup,
               .guesses = guesses,
               .on_download = progress_bar(),
               .tensor_parallel = tensor_parallel});
}

}  // namespace treadle::cli

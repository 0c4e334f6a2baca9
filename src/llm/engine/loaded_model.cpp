#include "llm/engine/loaded_model.h"

#include <algorithm>

#include "base/log.h"
#include "base/math.h"
#include "jinja/operators.h"
#include "llm/text/bpe.h"
#include "llm/text/tokenizer.h"
#include "treadle/distributed.h"

namespace treadle::llm {
namespace {

LanguageModelOptions checked(LanguageModelOptions options) {
  const auto check = [](std::string_view name, int64_t value, int64_t lowest, int64_t highest) {
    require(value >= lowest && value <= highest, "{} must be from {} to {}, got {}", name, lowest, highest, value);
  };
  check("context", options.context, 0, 1 << 24);
  check("cache_tokens", options.cache_tokens, 0, 1 << 30);
  check("batch", options.batch, 1, 1024);
  check("prefill_chunk", options.prefill_chunk, 0, 1 << 16);
  check("guesses", options.guesses, 1, 15);
  require(options.draft_model.empty() || !options.prompt_lookup, "choose a draft model or prompt look-up, not both");
  return options;
}

void warn_of_unsupported(const Fields& config) {
  const auto ignore = [](std::string_view key) {
    warn(formatted("{} in generation_config.json is not supported, and is ignored", key));
  };
  for (const char* key :
       {"bad_words_ids", "begin_suppress_tokens", "epsilon_cutoff", "eta_cutoff", "forced_bos_token_id",
        "forced_eos_token_id", "min_length", "min_new_tokens", "no_repeat_ngram_size", "penalty_alpha", "sequence_bias",
        "stop_strings", "suppress_tokens"}) {
    if (jinja::is_true(config[key])) ignore(key);
  }
  for (const char* key : {"num_beams", "typical_p"}) {
    if (config.get(key, 1.0) != 1) ignore(key);
  }
}

}  // namespace

LoadedModel::LoadedModel(ModelFiles& files, const LanguageModelOptions& given)
    : options(checked(given)), network(files, given), tokenizer(read_tokenizer(files)) {
  options.dtype = network.dtype();
  options.on_download = nullptr;
  if (!options.draft_model.empty()) {
    ModelFiles draft_files(options.draft_model, given.on_download);
    const int64_t size = read_tokenizer(draft_files).size();
    require(size == tokenizer.size(), "the draft model needs the same tokenizer, but has {} tokens and not {}", size,
            tokenizer.size());
    LanguageModelOptions whole = given;
    whole.tensor_parallel = false;
    draft = std::make_unique<Network>(draft_files, whole);
  }
  read_generation_config(files);
  choose_sizes();
  for (Network* each : {&network, draft.get()}) {
    if (each == nullptr) continue;
    with_context("the cache", [&] { each->allocate_cache(options.cache_tokens / page_tokens); });
    each->prepare(1, 1, 1);
  }
}

int64_t LoadedModel::page_bytes() const {
  const auto of = [](const Network& each) { return each.page_bytes() * std::ssize(each.architecture().layers); };
  return of(network) + (draft ? of(*draft) : 0);
}

int64_t LoadedModel::longest_answer(const Tokens& prompt, std::optional<int64_t> asked) const {
  const int64_t length = std::ssize(prompt);
  const int64_t own = max_tokens.value_or(max_length > length ? max_length - length : options.context);
  return asked.value_or(std::min(own, options.context - length));
}

int64_t LoadedModel::agreed(int64_t own) const {
  if (!options.tensor_parallel) return own;
  const Tensor proposal = Tensor(std::vector{own}, {1}).to(options.device);
  return distributed::all_reduce(proposal, distributed::Operation::min).to_vector<int64_t>()[0];
}

void LoadedModel::read_generation_config(ModelFiles& files) {
  const auto add_end_tokens = [&](const Fields& config) {
    for (const int64_t token : config.all<int64_t>("eos_token_id")) end_tokens.push_back(checked_token(token));
  };
  files.read_optional_json("generation_config.json", [&](const Fields& config) {
    sampling = Sampling::from(config).with({}, vocabulary());
    add_end_tokens(config);
    max_tokens = config.find<int64_t>("max_new_tokens");
    max_length = config.get<int64_t>("max_length", 0);
    require(max_tokens.value_or(1) >= 1, "max_new_tokens must be at least 1");
    warn_of_unsupported(config);
  });
  if (end_tokens.empty()) files.read_json("config.json", add_end_tokens);
  // Some chat models name the end of a turn only there.
  std::ranges::copy(end_tokens_of(files, tokenizer), std::back_inserter(end_tokens));
}

void LoadedModel::choose_sizes() {
  const ir::Capabilities& capabilities = options.device.context()->capabilities();
  const int64_t trained = std::min(network.architecture().context, (draft ? *draft : network).architecture().context);
  require(options.context <= trained, "the model takes a context of at most {} tokens, not {}", trained,
          options.context);
  const int64_t wanted_context = options.context > 0 ? options.context : trained;

  int64_t pages = ceil_div(options.cache_tokens, page_tokens);
  if (pages == 0) {
    const int64_t memory = options.device.info().memory_bytes;
    const int64_t affordable = (memory > 0 ? memory / 8 : int64_t{1} << 30) / page_bytes();
    const int64_t bindable = capabilities.max_buffer_bytes / network.page_bytes();
    pages = std::min({options.batch * ceil_div(wanted_context, page_tokens), affordable, bindable});
    pages = std::max<int64_t>({pages, ceil_div(options.context, page_tokens), 1});
  }
  options.cache_tokens = agreed(pages) * page_tokens;
  require(options.context <= options.cache_tokens, "a context of {} tokens does not fit a cache of {}", options.context,
          options.cache_tokens);
  options.context = std::min(wanted_context, options.cache_tokens);
  if (options.prefill_chunk == 0) options.prefill_chunk = agreed(capabilities.matrix_shapes.empty() ? 256 : 2048);
}

}  // namespace treadle::llm

#pragma once

#include <limits>
#include <map>
#include <optional>

#include "treadle/tensor.h"
#include "treadle/tokenizer.h"

namespace treadle {

namespace llm {
class Engine;
}

enum class Quantization : uint8_t {
  none,
  int8,  ///< With a scale for each output.
  int4,  ///< With a scale and an offset for each 64 inputs of an output.
};

/// A number that is 0 is chosen to suit the model and the device.
struct LanguageModelOptions {
  Device device = Device();
  /// Of the matrices and the cache: f32, f16 or bf16. By default f32 on the CPU, and elsewhere the checkpoint's.
  std::optional<DType> dtype;
  Quantization quantization = Quantization::none;
  /// The most tokens in a prompt and its answer.
  int64_t context = 0;
  /// The room for keys and values, which all generations share.
  int64_t cache_tokens = 0;
  /// The most generations that advance together. Others wait.
  int64_t batch = 64;
  /// The most tokens of prompts in one step.
  int64_t prefill_chunk = 0;
  /// Keeps the keys and values of finished work, for later prompts that start the same way.
  bool shares_prefixes = true;
  /// Guesses of the next tokens, which one step then checks. They come from a smaller model with the same tokenizer,
  /// or from what followed the same words earlier. They change the speed, and not the text.
  std::string draft_model;
  bool prompt_lookup = false;
  int64_t guesses = 4;
  DownloadProgress on_download;
  /// Each rank of treadle/distributed.h holds a share of every layer, and of the cache. All ranks must then make the
  /// same calls, from one thread, and get the same answers. A draft model is not shared out.
  bool tensor_parallel = false;
};

/// What is not set follows the model's generation_config.json.
struct GenerationOptions {
  /// By default `max_new_tokens` or `max_length`, or until the context is full.
  std::optional<int64_t> max_tokens;
  std::optional<double> temperature;  ///< 0 always takes the likeliest token.
  std::optional<int64_t> top_k;       ///< 0 is no limit.
  std::optional<double> top_p;
  std::optional<double> min_p;
  /// Shrinks the logit of each token of the prompt and the answer by this factor.
  std::optional<double> repetition_penalty;
  /// Subtracted from the logit of a token of the answer: once, and once for each time that it came.
  double presence_penalty = 0;
  double frequency_penalty = 0;
  std::map<int32_t, double> logit_bias;
  /// By default a new one each time.
  std::optional<uint64_t> seed;
  /// The text ends just before any of these.
  std::vector<std::string> stop;
  bool ignores_end = false;  ///< Goes on past the model's own end of text.
  /// Gives the log-probability of each token, and of so many of the likeliest, up to 64.
  std::optional<int64_t> logprobs;
};

enum class Finish : uint8_t { not_yet, stop, length, cancelled };

struct LikelyToken {
  int32_t token = 0;
  double logprob = 0;
};

/// From the model's own logits, before any penalty or temperature.
struct TokenScore {
  double logprob = 0;
  std::vector<LikelyToken> likeliest;
};

/// An answer, or a piece of one.
struct Completion {
  std::string text;  ///< Whole characters, without special tokens.
  Tokens tokens;     ///< With those that ended it.
  std::vector<TokenScore> scores;
  Finish finish = Finish::not_yet;
  int64_t cached_tokens = 0;  ///< Of the prompt, which did not have to be computed.
};

/// An answer that is being written. It advances while any thread waits for any generation of its model, and is
/// cancelled when its last copy goes.
class TREADLE_API Generation {
 public:
  /// What has come since the last call. It waits for a token or the end, but after `seconds` it may give nothing.
  Completion next(double seconds = std::numeric_limits<double>::infinity()) const;
  /// All the rest.
  Completion wait() const;
  void cancel() const;

 private:
  friend class LanguageModel;
  struct State;

  std::shared_ptr<State> state_;
};

struct BeamOptions {
  int64_t beams = 4;
  std::optional<int64_t> max_tokens;
  double length_penalty = 1;
};

struct Beam {
  Completion completion;
  double score = 0;  ///< Its log-probability, over its length to the power of the penalty.
};

struct LanguageModelStatistics {
  int64_t running = 0;
  int64_t waiting = 0;
  int64_t cache_bytes = 0;
  int64_t pages = 0;
  int64_t pages_in_use = 0;
  // These only grow.
  int64_t prompt_tokens = 0;
  int64_t cached_tokens = 0;
  int64_t generated_tokens = 0;
  int64_t guessed_tokens = 0;
  int64_t accepted_guesses = 0;
  int64_t preemptions = 0;  ///< A generation gave up its pages for want of room, and was computed again.
};

/// A Hugging Face language model on one device. Copies share it, any thread may use it, and generations that are under
/// way together are batched.
class TREADLE_API LanguageModel {
 public:
  /// `source` is as for `Tokenizer::load`. The weights stay mapped, and must not change while the model lives.
  static LanguageModel load(const std::string& source, const LanguageModelOptions& options = {});

  const Tokenizer& tokenizer() const;
  /// With all that was left open filled in.
  const LanguageModelOptions& options() const;
  LanguageModelStatistics statistics() const;

  /// Compiles for the common steps now: decoding any batch, and one prompt at a time, in contexts up to `tokens`.
  void prepare(int64_t tokens = 512) const;

  /// Checks its arguments and returns at once.
  Generation start(const Tokens& prompt, const GenerationOptions& options = {}) const;
  Completion generate(const Tokens& prompt, const GenerationOptions& options = {}) const {
    return start(prompt, options).wait();
  }

  /// The best first.
  std::vector<Beam> beam_search(const Tokens& prompt, const BeamOptions& options = {}) const;

  /// Float32 [token, vocabulary], on the device: for each token, the logits of the next.
  Tensor logits(const Tokens& tokens) const;

 private:
  explicit LanguageModel(std::shared_ptr<llm::Engine> engine) : engine_(std::move(engine)) {}

  std::shared_ptr<llm::Engine> engine_;
};

}  // namespace treadle

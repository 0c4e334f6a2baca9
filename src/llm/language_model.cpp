#include "treadle/language_model.h"

#include "base/fork.h"
#include "formats/utf8.h"
#include "llm/beam_search.h"
#include "llm/engine/engine.h"
#include "treadle/array.h"

namespace treadle {
namespace {

void check_prompt(const Tokens& prompt, const llm::LoadedModel& model, int64_t answer) {
  const int64_t context = model.options.context;
  require(!prompt.empty(), "the prompt has no tokens");
  require(answer <= context - std::ssize(prompt), "the context holds {} tokens, but the prompt has {}{}", context,
          prompt.size(), answer > 1 ? formatted(" and the answer may have {}", answer) : "");
  for (const int32_t token : prompt)
    require(token >= 0 && token < model.vocabulary(), "the prompt has token {}, but the model has only {}", token,
            model.vocabulary());
}

}  // namespace

struct Generation::State {
  State(std::shared_ptr<llm::Engine> engine, std::shared_ptr<llm::Sequence> sequence)
      : engine(std::move(engine)), sequence(std::move(sequence)) {
    this->engine->add(this->sequence);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { engine->cancel(*sequence); }

  std::shared_ptr<llm::Engine> engine;
  std::shared_ptr<llm::Sequence> sequence;
};

Completion Generation::next(double seconds) const {
  claim_process();
  return state_->engine->next(*state_->sequence, seconds);
}

Completion Generation::wait() const {
  Completion whole;
  while (whole.finish == Finish::not_yet) {
    Completion piece = next();
    llm::move_piece(piece, whole);
  }
  return whole;
}

void Generation::cancel() const { state_->engine->cancel(*state_->sequence); }

LanguageModel LanguageModel::load(const std::string& source, const LanguageModelOptions& options) {
  claim_process();
  llm::ModelFiles files(source, options.on_download);
  return LanguageModel(std::make_shared<llm::Engine>(files, options));
}

const Tokenizer& LanguageModel::tokenizer() const { return engine_->model().tokenizer; }
const LanguageModelOptions& LanguageModel::options() const { return engine_->model().options; }
LanguageModelStatistics LanguageModel::statistics() const { return engine_->statistics(); }

void LanguageModel::prepare(int64_t tokens) const {
  claim_process();
  engine_->prepare(tokens);
}

Generation LanguageModel::start(const Tokens& prompt, const GenerationOptions& options) const {
  constexpr size_t most_stops = 64;
  constexpr size_t longest_stop = 1024;
  const llm::LoadedModel& model = engine_->model();
  require(options.max_tokens.value_or(1) >= 1, "max_tokens must be at least 1, got {}", options.max_tokens.value_or(1));
  check_prompt(prompt, model, options.max_tokens.value_or(1));
  require(options.stop.size() <= most_stops, "there may be at most {} stop strings", most_stops);
  for (const std::string& stop : options.stop) {
    require(!stop.empty() && stop.size() <= longest_stop && formats::valid_utf8(stop) == stop,
            "a stop string must be 1 to {} bytes of UTF-8", longest_stop);
  }
  const int64_t longest = std::ssize(prompt) + model.longest_answer(prompt, options.max_tokens);
  llm::Sampling sampling = model.sampling.with(options, model.vocabulary());
  sampling.seed = static_cast<uint64_t>(model.agreed(static_cast<int64_t>(sampling.seed)));
  Generation generation;
  generation.state_ = std::make_shared<Generation::State>(
      engine_, std::make_shared<llm::Sequence>(prompt, longest, std::move(sampling),
                                               options.ignores_end ? Tokens() : model.end_tokens, options.stop));
  return generation;
}

std::vector<Beam> LanguageModel::beam_search(const Tokens& prompt, const BeamOptions& options) const {
  const llm::LoadedModel& model = engine_->model();
  check_prompt(prompt, model, options.max_tokens.value_or(1));
  BeamOptions bounded = options;
  bounded.max_tokens = model.longest_answer(prompt, options.max_tokens);
  return llm::search_beams(*this, prompt, bounded, model.end_tokens);
}

Tensor LanguageModel::logits(const Tokens& tokens) const {
  check_prompt(tokens, engine_->model(), 0);
  const auto sequence = std::make_shared<llm::Sequence>(tokens, std::ssize(tokens), llm::Sampling(), Tokens(),
                                                        std::vector<std::string>());
  std::vector<Tensor>& chunks = sequence->logits.emplace();
  Generation generation;
  generation.state_ = std::make_shared<Generation::State>(engine_, sequence);
  generation.wait();
  return chunks.size() == 1 ? chunks[0] : concat(chunks, 0);
}

}  // namespace treadle

#include "llm/beam_search.h"

#include <algorithm>
#include <cmath>

#include "formats/utf8.h"
#include "llm/engine/sampling.h"

namespace treadle::llm {
namespace {

struct Path {
  Tokens tokens;
  double logprob = 0;
};

/// Each path with each of its `count` likeliest next tokens, the likeliest first.
std::vector<Path> extensions_of(const LanguageModel& model, const Tokens& prompt, const std::vector<Path>& paths,
                                int64_t count) {
  std::vector<Generation> steps;
  for (const Path& path : paths) {
    Tokens whole = prompt;
    whole.insert(whole.end(), path.tokens.begin(), path.tokens.end());
    steps.push_back(
        model.start(whole, {.max_tokens = 1, .temperature = 0, .repetition_penalty = 1, .seed = 0, .logprobs = count}));
  }
  std::vector<Path> longer;
  for (size_t i = 0; i < paths.size(); ++i) {
    const Completion step = steps[i].wait();
    for (const auto& [token, logprob] : step.scores.at(0).likeliest) {
      longer.push_back({paths[i].tokens, paths[i].logprob + (std::isnan(logprob) ? -HUGE_VAL : logprob)});
      longer.back().tokens.push_back(token);
    }
  }
  std::ranges::stable_sort(longer, std::greater(), &Path::logprob);
  return longer;
}

Completion completion_of(const Tokens& tokens, bool has_ended, const Tokenizer& tokenizer) {
  std::string bytes;
  for (const int32_t token : std::span(tokens).first(tokens.size() - (has_ended ? 1 : 0))) {
    if (!tokenizer.is_special(token)) bytes += tokenizer.bytes_of(token);
  }
  return {.text = formats::valid_utf8(bytes), .tokens = tokens, .finish = has_ended ? Finish::stop : Finish::length};
}

}  // namespace

std::vector<Beam> search_beams(const LanguageModel& model, const Tokens& prompt, const BeamOptions& options,
                               const Tokens& end_tokens) {
  const int64_t beams = options.beams;
  const int64_t longest = options.max_tokens.value_or(model.options().context - std::ssize(prompt));
  require(beams >= 1 && beams <= most_logprobs / 2, "there may be 1 to {} beams, not {}", most_logprobs / 2, beams);
  require(longest >= 1, "max_tokens must be at least 1, got {}", longest);
  require(std::abs(options.length_penalty) <= 10, "length_penalty must be from -10 to 10, got {}",
          options.length_penalty);
  const auto score_of = [&](const Path& path) {
    return path.logprob / std::pow(path.tokens.size(), options.length_penalty);
  };

  std::vector<Beam> finished;
  std::vector<Path> paths(1);
  for (int64_t length = 1; length <= longest && !paths.empty(); ++length) {
    const std::vector<Path> longer =
        extensions_of(model, prompt, paths, std::min(beams + std::ssize(end_tokens), most_logprobs));
    paths.clear();
    for (int64_t rank = 0; rank < std::ssize(longer) && std::ssize(paths) < beams; ++rank) {
      const Path& path = longer[rank];
      const bool has_ended = std::ranges::count(end_tokens, path.tokens.back()) != 0;
      if (!has_ended) paths.push_back(path);
      if ((has_ended || length == longest) && rank < beams)
        finished.push_back({completion_of(path.tokens, has_ended, model.tokenizer()), score_of(path)});
    }
    std::ranges::stable_sort(finished, std::greater(), &Beam::score);
    if (std::ssize(finished) < beams) continue;
    finished.resize(beams);
    if (!paths.empty() && score_of(paths[0]) <= finished.back().score) break;
  }
  return finished;
}

}  // namespace treadle::llm

#include <chrono>
#include <cstdio>
#include <iostream>
#include <iterator>

#include "json.h"
#include "language_arguments.h"
#include "terminal.h"
#include "text.h"
#include "treadle/distributed.h"
#include "treadle/error.h"

namespace treadle::cli {
namespace {

struct GenerateArguments {
  LanguageArguments model;
  std::optional<std::string> prompt;
  std::string system;
  GenerationOptions options;
  int beams = 1;
  bool raw = false;
};

void write_out(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw FileError("cannot write to standard output");
}

Completion streamed(const Generation& generation, bool prints) {
  using Clock = std::chrono::steady_clock;
  Completion whole;
  Clock::time_point first;
  while (whole.finish == Finish::not_yet) {
    const Completion piece = generation.next();
    if (whole.tokens.empty()) first = Clock::now();
    if (prints) write_out(piece.text);
    whole.text += piece.text;
    whole.tokens.insert(whole.tokens.end(), piece.tokens.begin(), piece.tokens.end());
    whole.scores.insert(whole.scores.end(), piece.scores.begin(), piece.scores.end());
    whole.finish = piece.finish;
  }
  if (prints) write_out("\n");
  const double seconds = std::chrono::duration<double>(Clock::now() - first).count();
  if (whole.tokens.size() > 1 && is_terminal(stderr))
    std::fprintf(stderr, "[%zu tokens, %.1f a second]\n", whole.tokens.size(),
                 static_cast<double>(whole.tokens.size() - 1) / seconds);
  return whole;
}

void print_as_json(const Tokens& prompt, const Completion& completion) {
  std::vector<Json> tokens;
  std::vector<Json> logprobs;
  for (const int64_t token : completion.tokens) tokens.emplace_back(token);
  for (const TokenScore& score : completion.scores) logprobs.emplace_back(score.logprob);
  Json::object({{"text", completion.text},
                {"tokens", Json::array(tokens)},
                {"logprobs", Json::array(logprobs)},
                {"prompt_tokens", int64_t{std::ssize(prompt)}},
                {"finish_reason", completion.finish == Finish::length ? "length" : "stop"}})
      .print();
}

std::string answer(const LanguageModel& model, const Tokens& prompt, const GenerateArguments& given, bool json) {
  GenerationOptions options = given.options;
  if (json) options.logprobs = 0;
  const bool prints = !given.model.tensor_parallel || distributed::rank() == 0;
  const Completion completion = given.beams > 1
                                    ? model.beam_search(prompt, {given.beams, options.max_tokens}).at(0).completion
                                    : streamed(model.start(prompt, options), prints && !json);
  if (prints && json) print_as_json(prompt, completion);
  if (prints && !json && given.beams > 1) write_out(completion.text + "\n");
  return completion.text;
}

/// The next line that is not empty.
bool read_turn(std::string& line) {
  do {
    if (is_terminal(stdin)) std::fputs("> ", stderr);
    if (!std::getline(std::cin, line)) return false;
    if (line.ends_with('\r')) line.pop_back();
  } while (line.empty());
  return true;
}

Exit generate_text(GenerateArguments given, const CommonOptions& common) {
  given.model.batch = given.beams;
  if (given.model.tensor_parallel && given.prompt.value_or("-") == "-")
    throw InvalidArgument("--tensor-parallel needs the --prompt as an argument, since only one rank has the input");
  if (given.prompt == "-")
    given.prompt.emplace(std::istreambuf_iterator<char>(std::cin), std::istreambuf_iterator<char>());
  const LanguageModel model = given.model.load(common);
  const Tokenizer& tokenizer = model.tokenizer();
  const bool is_chat = tokenizer.has_chat_template() && !given.raw;
  if (!is_chat && (!given.prompt || !given.system.empty()))
    throw InvalidArgument("a chat needs a model with a chat template, and no --raw; give just a --prompt");

  std::vector<ChatMessage> messages;
  if (!given.system.empty()) messages.push_back({"system", given.system});
  const auto take_turn = [&](const std::string& text) {
    messages.push_back({"user", text});
    messages.push_back({"assistant", answer(model, is_chat ? tokenizer.encode_chat(messages) : tokenizer.encode(text),
                                            given, common.json)});
  };
  if (given.prompt) take_turn(*given.prompt);
  for (std::string line; !given.prompt && read_turn(line);) take_turn(line);
  return Exit::success;
}

}  // namespace

Action generate(Arguments& arguments) {
  const auto given = std::make_shared<GenerateArguments>();
  GenerationOptions& options = given->options;
  const auto real = [&](const char* name, auto& value, const char* help) {
    arguments.each(name, "X", [&value](const std::string& text) { value = parse_real(text); }, help);
  };
  const auto whole = [&](const char* name, auto& value, const char* help) {
    arguments.each(name, "N", [&value](const std::string& text) { value = parse_size(text); }, help);
  };
  arguments.each(
      "-p,--prompt", "TEXT", [given](const std::string& text) { given->prompt = text; },
      "What to answer, or - for standard input. Without it, each line of input is a turn of a chat");
  arguments.text("--system", "TEXT", given->system, "The system message of the chat");
  arguments.flag("--raw", given->raw, "Continue the prompt as it is, without the chat template");
  whole("-n,--max-tokens", options.max_tokens, "The longest answer; by default the model's, or a full context");
  real("-t,--temperature", options.temperature, "0 takes the likeliest token; by default the model's own");
  whole("--top-k", options.top_k, "Choose among so many of the likeliest");
  real("--top-p", options.top_p, "Choose among the likeliest that add up to this probability");
  real("--min-p", options.min_p, "Leave out tokens below this share of the likeliest's probability");
  real("--repetition-penalty", options.repetition_penalty, "Shrink the logits of earlier tokens by this factor");
  real("--presence-penalty", options.presence_penalty, "Subtract this from the logits of the answer's tokens");
  real("--frequency-penalty", options.frequency_penalty, "The same, for each time that they came");
  whole("--seed", options.seed, "By default a new one each time");
  arguments.each(
      "--stop", "TEXT", [given](const std::string& text) { given->options.stop.push_back(text); },
      "End just before this; may be repeated");
  arguments.count("--beams", given->beams, "Search with so many beams, in place of sampling");
  arguments.flag("--tensor-parallel", given->model.tensor_parallel, "Share the model among the processes of mpirun");
  given->model.declare(arguments);
  return [given](const CommonOptions& common) { return generate_text(*given, common); };
}

}  // namespace treadle::cli

#include "llm/server/reply.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <random>

#include "formats/utf8.h"
#include "llm/engine/sequence.h"

namespace treadle::llm {
namespace {

using jinja::List;
using jinja::Object;

/// How long a client that has left may go unnoticed.
constexpr double seconds_between_looks = 0.1;

std::string compact(const jinja::Value& value) { return to_json(value, {.item_separator = ",", .key_separator = ":"}); }
std::string event(std::string_view data) { return formatted("data: {}\n\n", data); }

/// JSON has no infinity, and this is what OpenAI sends in its place.
double finite(double logprob) { return std::isfinite(logprob) ? logprob : -9999; }

}  // namespace

http::Response json_response(const jinja::Value& body) { return {.body = compact(body)}; }

http::Response refusal(int status, std::string_view message, std::string_view code) {
  const char* const type = status >= 500   ? "server_error"
                           : status == 429 ? "rate_limit_error"
                                           : "invalid_request_error";
  const Object error{{"message", formats::valid_utf8(message)},
                     {"type", type},
                     {"param", nullptr},
                     {"code", code.empty() ? jinja::Value(nullptr) : code}};
  return {.status = status, .body = compact(Object{{"error", error}})};
}

Reply::Reply(const LanguageModel& model, const std::string& model_name, Order order)
    : tokenizer_(model.tokenizer()), order_(std::move(order)) {
  std::random_device entropy;
  heading_ = {
      {"id", formatted("{}cmpl-{:08x}{:08x}{:08x}", order_.is_chat ? "chat" : "", entropy(), entropy(), entropy())},
      {"object", !order_.is_chat  ? "text_completion"
                 : order_.streams ? "chat.completion.chunk"
                                  : "chat.completion"},
      {"created", std::time(nullptr)},
      {"model", model_name}};
  for (const Tokens& prompt : order_.prompts) {
    GenerationOptions options = order_.options;
    for (int64_t copy = 0; copy < order_.copies; ++copy) {
      answers_.push_back({model.start(prompt, options)});
      if (options.seed) ++*options.seed;
    }
  }
  receive(answers_[0], HUGE_VAL);
}

void Reply::receive(Answer& answer, double seconds) const {
  Completion piece = answer.generation.next(seconds);
  answer.tokens += std::ssize(piece.tokens);
  move_piece(piece, answer.unsent);
}

bool Reply::write(const http::Client& client) {
  try {
    if (!follow(client)) return false;
  } catch (const std::exception& error) {
    return order_.streams && client.send(event(refusal(500, error.what()).body));
  }
  if (order_.streams)
    return client.send((order_.streams_usage ? event(compact(document({}, true))) : "") + event("[DONE]"));
  List choices;
  for (size_t index = 0; index < answers_.size(); ++index) choices.push_back(take_choice(index));
  return client.send(compact(document(std::move(choices), true)));
}

bool Reply::follow(const http::Client& client) {
  while (true) {
    for (size_t index = 0; index < answers_.size(); ++index) {
      Answer& answer = answers_[index];
      if (answer.has_ended) continue;
      receive(answer, 0);
      answer.has_ended = answer.unsent.finish != Finish::not_yet;
      const bool has_news = answer.has_ended || !answer.unsent.text.empty();
      if (order_.streams && has_news && !client.send(event(compact(document({take_choice(index)}, false)))))
        return false;
    }
    const auto open = std::ranges::find(answers_, false, &Answer::has_ended);
    if (open == answers_.end()) return true;
    if (!client.is_there()) return false;
    receive(*open, seconds_between_looks);
  }
}

jinja::Value Reply::take_choice(size_t index) {
  Answer& answer = answers_[index];
  const Completion& piece = answer.unsent;
  Object choice{{"index", index}};
  if (order_.is_chat) {
    Object message;
    if (!std::exchange(answer.has_begun, true)) message.set("role", "assistant");
    message.set("content", piece.text);
    choice.set(order_.streams ? "delta" : "message", std::move(message));
  } else {
    choice.set("text", piece.text);
  }
  choice.set("logprobs", !order_.options.logprobs ? nullptr
                         : order_.is_chat         ? chat_logprobs(piece)
                                                  : text_logprobs(answer));
  choice.set("finish_reason", piece.finish == Finish::not_yet  ? jinja::Value(nullptr)
                              : piece.finish == Finish::length ? "length"
                                                               : "stop");
  answer.unsent = {.finish = piece.finish, .cached_tokens = piece.cached_tokens};
  return choice;
}

jinja::Value Reply::chat_logprobs(const Completion& piece) const {
  const auto entry = [&](int32_t token, double logprob) {
    const std::string_view bytes = tokenizer_.bytes_of(token);
    return Object{{"token", formats::valid_utf8(bytes)},
                  {"logprob", finite(logprob)},
                  {"bytes", jinja::Value::list_of(std::vector<uint8_t>(bytes.begin(), bytes.end()))}};
  };
  List content;
  for (size_t i = 0; i < piece.tokens.size(); ++i) {
    List likeliest;
    for (const auto& [token, logprob] : piece.scores[i].likeliest) likeliest.emplace_back(entry(token, logprob));
    Object chosen = entry(piece.tokens[i], piece.scores[i].logprob);
    chosen.set("top_logprobs", std::move(likeliest));
    content.emplace_back(std::move(chosen));
  }
  return Object{{"content", std::move(content)}};
}

jinja::Value Reply::text_logprobs(Answer& answer) const {
  const auto text_of = [&](int32_t token) { return formats::valid_utf8(tokenizer_.bytes_of(token)); };
  const Completion& piece = answer.unsent;
  List texts;
  List logprobs;
  List tops;
  List offsets;
  for (size_t i = 0; i < piece.tokens.size(); ++i) {
    Object top;
    for (const auto& [token, logprob] : piece.scores[i].likeliest) {
      if (!top.contains(text_of(token))) top.set(text_of(token), finite(logprob));
    }
    texts.emplace_back(text_of(piece.tokens[i]));
    logprobs.emplace_back(finite(piece.scores[i].logprob));
    tops.emplace_back(std::move(top));
    offsets.emplace_back(answer.characters);
    answer.characters += std::ssize(formats::from_utf8(texts.back().string()));
  }
  return Object{{"tokens", texts}, {"token_logprobs", logprobs}, {"top_logprobs", tops}, {"text_offset", offsets}};
}

jinja::Value Reply::document(List choices, bool has_usage) const {
  Object whole = heading_;
  whole.set("choices", std::move(choices));
  if (!has_usage) return whole;
  int64_t read = 0;
  int64_t cached = 0;
  int64_t written = 0;
  for (size_t i = 0; i < order_.prompts.size(); ++i) {
    read += std::ssize(order_.prompts[i]);
    cached += answers_[i * order_.copies].unsent.cached_tokens;
  }
  for (const Answer& answer : answers_) written += answer.tokens;
  whole.set("usage", Object{{"prompt_tokens", read},
                            {"completion_tokens", written},
                            {"total_tokens", read + written},
                            {"prompt_tokens_details", Object{{"cached_tokens", cached}}}});
  return whole;
}

}  // namespace treadle::llm

#include "llm/server/order.h"

#include <charconv>

#include "llm/text/bpe.h"

namespace treadle::llm {
namespace {

using jinja::Fields;

void refuse_what_is_not_served(const Fields& body) {
  const auto refuse = [](bool is_asked, std::string_view name) {
    require<Unsupported>(!is_asked, "{} is not supported", name);
  };
  for (const char* name : {"tools", "functions"}) refuse(!body.all<jinja::Value>(name).empty(), name);
  refuse(body.get("echo", false), "echo");
  refuse(!body.get<std::string>("suffix", "").empty(), "suffix");
  refuse(body.get<int64_t>("best_of", 1) > body.get<int64_t>("n", 1), "best_of");
  refuse(body.get("response_format", Fields()).get<std::string>("type", "text") != "text", "response_format");
}

ChatMessage message_from(const Fields& given) {
  ChatMessage message{given.get<std::string>("role")};
  if (message.role == "developer") message.role = "system";
  if (!given["content"].is_list()) return {message.role, given.get<std::string>("content")};
  for (const Fields& part : given.all<Fields>("content")) {
    require<Unsupported>(part.get<std::string>("type") == "text", "only text is supported, not {}",
                         part["type"].describe());
    message.content += (message.content.empty() ? "" : "\n") + part.get<std::string>("text");
  }
  return message;
}

Tokens chat_from(const Fields& body, const Tokenizer& tokenizer) {
  std::vector<ChatMessage> messages;
  for (const Fields& given : body.get<std::vector<Fields>>("messages"))
    messages.push_back(with_context(formatted("messages[{}]", messages.size()), [&] { return message_from(given); }));
  require(!messages.empty(), "messages is empty");
  return tokenizer.encode_chat(messages,
                               {.variables = to_json(body.get<jinja::Value>("chat_template_kwargs", jinja::Object()))});
}

/// A text or a list of tokens, or a list of either.
std::vector<Tokens> prompts_from(const jinja::Value& given, const Tokenizer& tokenizer) {
  const bool is_one = !given.is_list() || given.list().empty() || given.list()[0].is_number();
  std::vector<Tokens> prompts;
  for (const jinja::Value& prompt : is_one ? jinja::List{given} : given.list()) {
    if (!prompt.is_string() && !prompt.is_list()) prompt.refuse("a string or a list of tokens");
    prompts.push_back(prompt.is_string() ? tokenizer.encode(prompt.string()) : Tokens());
    if (prompt.is_string()) continue;
    for (const jinja::Value& token : prompt.list()) prompts.back().push_back(checked_token(token.integer()));
  }
  return prompts;
}

std::map<int32_t, double> biases_from(const Fields& given) {
  std::map<int32_t, double> biases;
  for (const auto& [key, bias] : given.members()) {
    const std::string& digits = key.string();
    int32_t token = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), token);
    if (error != std::errc() || end != digits.data() + digits.size()) key.refuse("a token's number");
    biases[token] = bias.number();
  }
  return biases;
}

GenerationOptions generation_options_from(const Fields& body, bool is_chat) {
  GenerationOptions options{
      .max_tokens = body.find<int64_t>(body.has("max_completion_tokens") ? "max_completion_tokens" : "max_tokens"),
      .temperature = body.find<double>("temperature"),
      .top_k = body.find<int64_t>("top_k"),
      .top_p = body.find<double>("top_p"),
      .min_p = body.find<double>("min_p"),
      .repetition_penalty = body.find<double>("repetition_penalty"),
      .presence_penalty = body.get("presence_penalty", 0.0),
      .frequency_penalty = body.get("frequency_penalty", 0.0),
      .logit_bias = with_context(
          "logit_bias", [&] { return body.has("logit_bias") ? biases_from(body["logit_bias"]) : biases_from({}); }),
      .seed = body.find<int64_t>("seed"),
      .stop = body.all<std::string>("stop"),
      .ignores_end = body.get("ignore_eos", false)};
  // Other servers take it for no limit.
  if (options.top_k == -1) options.top_k = 0;
  if (is_chat) {
    if (body.get("logprobs", false)) options.logprobs = body.get<int64_t>("top_logprobs", 0);
  } else {
    options.max_tokens = options.max_tokens.value_or(16);
    options.logprobs = body.find<int64_t>("logprobs");
  }
  return options;
}

}  // namespace

Order Order::from(const Fields& body, bool is_chat, const Tokenizer& tokenizer) {
  refuse_what_is_not_served(body);
  Order order{.is_chat = is_chat,
              .copies = body.get<int64_t>("n", 1),
              .options = generation_options_from(body, is_chat),
              .streams = body.get("stream", false),
              .streams_usage = body.get("stream_options", Fields()).get("include_usage", false)};
  require(order.copies >= 1 && order.copies <= 128, "n must be from 1 to 128, got {}", order.copies);
  if (is_chat) {
    order.prompts = {chat_from(body, tokenizer)};
  } else {
    const auto prompt = body.get<jinja::Value>("prompt");
    order.prompts = with_context("prompt", [&] { return prompts_from(prompt, tokenizer); });
  }
  return order;
}

}  // namespace treadle::llm

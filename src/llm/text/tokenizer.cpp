#include "llm/text/tokenizer.h"

#include "jinja/template.h"
#include "llm/text/codec.h"

namespace treadle {

struct Tokenizer::State {
  llm::Codec codec;
  /// It is parsed when it is used, so that a fault in it does not stop those who have no chat.
  std::optional<std::string> chat_template;
  jinja::Object token_names;  ///< Such as "eos_token", for the template.
};

namespace llm {
namespace {

void add_token_names(const Fields& config, jinja::Object& names) {
  for (const auto& [key, value] : config.members()) {
    if (!key.string().ends_with("_token") || names.contains(key.string())) continue;
    if (value.is_string()) names.set(key, value);
    if (value.is_object()) names.set(key, Fields(value).get<std::string>("content"));
  }
}

jinja::Object read_token_names(ModelFiles& files) {
  jinja::Object names;
  for (const char* file : {"tokenizer_config.json", "special_tokens_map.json"})
    files.read_optional_json(file, [&](const Fields& config) { add_token_names(config, names); });
  return names;
}

std::optional<std::string> read_chat_template(ModelFiles& files) {
  if (const auto file = files.find("chat_template.jinja")) return std::string(file->view);
  return files.read_optional_json("tokenizer_config.json", [](const Fields& config) -> std::optional<std::string> {
    if (!config["chat_template"].is_list()) return config.find<std::string>("chat_template");
    for (const Fields& named : config.all<Fields>("chat_template")) {
      if (named.get<std::string>("name") == "default") return named.get<std::string>("template");
    }
    return std::nullopt;
  });
}

}  // namespace

Tokenizer read_tokenizer(ModelFiles& files) {
  Codec codec = files.read_json("tokenizer.json", [](const Fields& description) { return Codec(description); });
  files.read_optional_json("tokenizer_config.json", [&](const Fields& config) {
    codec.add_later_tokens(config.get("added_tokens_decoder", Fields()));
  });
  return Tokenizer(std::make_shared<const Tokenizer::State>(
      Tokenizer::State{std::move(codec), read_chat_template(files), read_token_names(files)}));
}

Tokens end_tokens_of(ModelFiles& files, const Tokenizer& tokenizer) {
  const auto name = Fields(read_token_names(files)).get<std::string>("eos_token", "");
  const Tokens tokens = tokenizer.encode(name, false);
  return tokens.size() == 1 ? tokens : Tokens();
}

}  // namespace llm

Tokenizer Tokenizer::load(const std::string& source, const DownloadProgress& on_download) {
  llm::ModelFiles files(source, on_download);
  return llm::read_tokenizer(files);
}

int64_t Tokenizer::size() const { return state_->codec.size(); }

Tokens Tokenizer::encode(std::string_view text, bool add_special_tokens) const {
  return state_->codec.encode(text, add_special_tokens);
}

std::string Tokenizer::decode(std::span<const int32_t> tokens, bool skip_special_tokens) const {
  return state_->codec.decode(tokens, skip_special_tokens);
}

std::string_view Tokenizer::bytes_of(int32_t token) const { return state_->codec.bytes_of(token); }
bool Tokenizer::is_special(int32_t token) const { return state_->codec.is_special(token); }
bool Tokenizer::has_chat_template() const { return state_->chat_template.has_value(); }

std::string Tokenizer::render_chat(const std::vector<ChatMessage>& messages, const ChatOptions& options) const {
  const std::optional<std::string>& source = state_->chat_template;
  if (!source) fail<Unsupported>("this model has no chat template; give it a plain prompt");
  jinja::List turns;
  for (const auto& [role, content] : messages) turns.emplace_back(jinja::Object{{"role", role}, {"content", content}});
  jinja::Object variables = state_->token_names;
  variables.set("tools", nullptr);
  variables.set("documents", nullptr);
  const llm::Fields more = with_context("the chat's variables", [&] { return llm::Fields::parse(options.variables); });
  for (const auto& [name, value] : more.members()) variables.set(name, value);
  variables.set("messages", std::move(turns));
  variables.set("add_generation_prompt", options.add_generation_prompt);
  return jinja::Template(*source, "chat template").render(std::move(variables));
}

}  // namespace treadle

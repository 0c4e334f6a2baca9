#pragma once

#include "llm/server/http.h"
#include "llm/server/order.h"

namespace treadle::llm {

/// An error in OpenAI's form.
http::Response refusal(int status, std::string_view message, std::string_view code = "");
http::Response json_response(const jinja::Value& body);

/// The answers to an order, which are cancelled when it goes.
class Reply {
 public:
  /// Starts them, and waits for the first token, so that a fault until then can still have a status of its own.
  Reply(const LanguageModel& model, const std::string& model_name, Order order);

  /// Returns false if the client left, or could not be told of a fault.
  bool write(const http::Client& client);

 private:
  struct Answer {
    Generation generation;
    Completion unsent;
    int64_t tokens = 0;
    int64_t characters = 0;  ///< Of the tokens that have been sent.
    bool has_begun = false;
    bool has_ended = false;
  };

  bool follow(const http::Client& client);
  void receive(Answer& answer, double seconds) const;
  jinja::Value take_choice(size_t index);
  jinja::Value chat_logprobs(const Completion& piece) const;
  jinja::Value text_logprobs(Answer& answer) const;
  jinja::Value document(jinja::List choices, bool has_usage) const;

  Tokenizer tokenizer_;
  Order order_;
  jinja::Object heading_;
  std::vector<Answer> answers_;
};

}  // namespace treadle::llm

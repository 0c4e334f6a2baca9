#pragma once

#include "treadle/language_model.h"

namespace treadle {

struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 8000;  ///< 0 takes any that is free.
  std::string model_name = "model";
  /// If there is one, every route but /health needs it as a bearer token.
  std::string api_key;
  /// The answers that may wait for a place in the batch. A request for more is refused.
  int64_t queue = 64;
};

/// Serves a model over OpenAI's HTTP interface, on threads of its own, from when it is made.
class TREADLE_API Server {
 public:
  explicit Server(const LanguageModel& model, const ServerOptions& options = {});
  /// Refuses new requests, and waits until those that it took are answered.
  ~Server();

  int port() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace treadle

#include "treadle/language_model.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "cancellation.h"
#include "treadle/server.h"

namespace treadle::python {
namespace {

std::string bytes_in(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

template <class Work>
auto interruptibly(const Work& work) {
  const Interruptible released;
  return work();
}

nb::tuple completion_row(const Completion& completion) {
  nb::list scores;
  for (const TokenScore& score : completion.scores) {
    nb::dict likeliest;
    for (const auto& [token, logprob] : score.likeliest) likeliest[nb::int_(token)] = logprob;
    scores.append(nb::make_tuple(score.logprob, likeliest));
  }
  return nb::make_tuple(completion.text, completion.tokens, scores, static_cast<int>(completion.finish),
                        completion.cached_tokens);
}

void bind_tokenizer(nb::module_& module) {
  using Turns = std::vector<std::pair<std::string, std::string>>;
  nb::class_<Tokenizer>(module, "Tokenizer")
      .def_static(
          "load",
          [](const nb::bytes& given) {
            return interruptibly([source = bytes_in(given)] { return Tokenizer::load(source, progress_bar()); });
          })
      .def("size", &Tokenizer::size)
      .def("encode",
           [](const Tokenizer& tokenizer, const nb::bytes& text, bool adds) {
             return interruptibly([&, bytes = bytes_in(text)] { return tokenizer.encode(bytes, adds); });
           })
      .def("decode",
           [](const Tokenizer& tokenizer, const Tokens& tokens, bool skips) { return tokenizer.decode(tokens, skips); })
      .def("bytes_of",
           [](const Tokenizer& tokenizer, int32_t token) {
             return nb::bytes(tokenizer.bytes_of(token).data(), tokenizer.bytes_of(token).size());
           })
      .def("has_chat_template", &Tokenizer::has_chat_template)
      .def(
          "render_chat",
          [](const Tokenizer& tokenizer, const Turns& turns, bool adds, const std::string& variables) {
            std::vector<ChatMessage> messages;
            for (const auto& [role, content] : turns) messages.push_back({role, content});
            return tokenizer.render_chat(messages, {adds, variables});
          },
          WithoutGil());
}

void bind_language_options(nb::module_& module) {
  using Loading = LanguageModelOptions;
  nb::class_<Loading>(module, "LanguageModelOptions")
      .def(
          "__init__",
          [](Loading* options, const Device& device, const std::optional<std::string>& dtype, int quantization,
             const nb::bytes& draft) {
            new (options) Loading{.device = device,
                                  .dtype = dtype ? std::optional(dtype_named(*dtype)) : std::nullopt,
                                  .quantization = static_cast<Quantization>(quantization),
                                  .draft_model = bytes_in(draft),
                                  .on_download = progress_bar()};
          },
          nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def_prop_ro("dtype", [](const Loading& options) { return to_string(options.dtype.value_or(DType::f32)); })
      .def_rw("context", &Loading::context)
      .def_rw("cache_tokens", &Loading::cache_tokens)
      .def_rw("batch", &Loading::batch)
      .def_rw("prefill_chunk", &Loading::prefill_chunk)
      .def_rw("shares_prefixes", &Loading::shares_prefixes)
      .def_rw("prompt_lookup", &Loading::prompt_lookup)
      .def_rw("tensor_parallel", &Loading::tensor_parallel)
      .def_rw("guesses", &Loading::guesses);

  nb::class_<GenerationOptions>(module, "GenerationOptions")
      .def(nb::init<>())
      .def_rw("max_tokens", &GenerationOptions::max_tokens)
      .def_rw("temperature", &GenerationOptions::temperature)
      .def_rw("top_k", &GenerationOptions::top_k)
      .def_rw("top_p", &GenerationOptions::top_p)
      .def_rw("min_p", &GenerationOptions::min_p)
      .def_rw("repetition_penalty", &GenerationOptions::repetition_penalty)
      .def_rw("presence_penalty", &GenerationOptions::presence_penalty)
      .def_rw("frequency_penalty", &GenerationOptions::frequency_penalty)
      .def_rw("logit_bias", &GenerationOptions::logit_bias)
      .def_rw("seed", &GenerationOptions::seed)
      .def_rw("stop", &GenerationOptions::stop)
      .def_rw("ignore_eos", &GenerationOptions::ignores_end)
      .def_rw("logprobs", &GenerationOptions::logprobs);
}

nb::list beam_rows(const LanguageModel& model, const Tokens& prompt, int64_t beams, std::optional<int64_t> max_tokens,
                   double length_penalty) {
  nb::list rows;
  for (const Beam& beam : interruptibly([&] { return model.beam_search(prompt, {beams, max_tokens, length_penalty}); }))
    rows.append(nb::make_tuple(completion_row(beam.completion), beam.score));
  return rows;
}

std::vector<int64_t> statistics_row(const LanguageModel& model) {
  const LanguageModelStatistics now = model.statistics();
  return {now.running,        now.waiting,          now.cache_bytes,   now.pages,
          now.pages_in_use,   now.prompt_tokens,    now.cached_tokens, now.generated_tokens,
          now.guessed_tokens, now.accepted_guesses, now.preemptions};
}

/// Closing waits for requests, which must not be done with the interpreter held.
struct ClosableServer {
  std::unique_ptr<Server> server;
  int port;
};

}  // namespace

void bind_language_model(nb::module_& module) {
  bind_tokenizer(module);
  bind_language_options(module);

  nb::class_<Generation>(module, "Generation")
      .def("next",
           [](const Generation& generation, double seconds) {
             return completion_row(interruptibly([&] { return generation.next(seconds); }));
           })
      .def(
          "wait",
          [](const Generation& generation) { return completion_row(interruptibly([&] { return generation.wait(); })); })
      .def("cancel", &Generation::cancel, WithoutGil());

  nb::class_<LanguageModel>(module, "LanguageModel")
      .def_static(
          "load",
          [](const nb::bytes& given, const LanguageModelOptions& options) {
            return interruptibly([&, source = bytes_in(given)] { return LanguageModel::load(source, options); });
          })
      .def("tokenizer", &LanguageModel::tokenizer, nb::rv_policy::copy)
      .def("options", &LanguageModel::options, nb::rv_policy::copy)
      .def("statistics", statistics_row, WithoutGil())
      .def("prepare", [](const LanguageModel& model, int64_t tokens) { interruptibly([&] { model.prepare(tokens); }); })
      .def("start", &LanguageModel::start, WithoutGil())
      .def("beam_search", beam_rows, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("logits", [](const LanguageModel& model, const Tokens& tokens) {
        return interruptibly([&] { return model.logits(tokens); });
      });

  nb::class_<ClosableServer>(module, "Server")
      .def("__init__",
           [](ClosableServer* made, const LanguageModel& model, const std::string& host, int port,
              const std::string& name, const std::string& api_key, int64_t queue) {
             auto server = std::make_unique<Server>(model, ServerOptions{host, port, name, api_key, queue});
             const int bound = server->port();
             new (made) ClosableServer{std::move(server), bound};
           })
      .def_ro("port", &ClosableServer::port)
      .def("close", [](ClosableServer& closable) {
        std::unique_ptr<Server> server = std::move(closable.server);
        const nb::gil_scoped_release released;
        server.reset();
      });
}

}  // namespace treadle::python

#include "llm/server/metrics.h"

#include "base/format.h"

namespace treadle::llm {

std::string metrics_page(const LanguageModel& model, const std::map<int, int64_t>& responses) {
  std::string page;
  const auto describe = [&](std::string_view name, std::string_view help) {
    page += formatted("# HELP treadle_{0} {1}\n# TYPE treadle_{0} {2}\n", name, help,
                      name.ends_with("_total") ? "counter" : "gauge");
  };
  const auto add = [&](std::string_view name, int64_t value, std::string_view help) {
    describe(name, help);
    page += formatted("treadle_{} {}\n", name, value);
  };
  const LanguageModelStatistics now = model.statistics();
  add("generations_running", now.running, "Answers in the batch.");
  add("generations_waiting", now.waiting, "Answers that wait for a place in the batch, or for pages.");
  add("cache_pages", now.pages, "Pages of the key-value cache.");
  add("cache_pages_in_use", now.pages_in_use, "Pages that an answer holds.");
  add("device_bytes_in_use", model.options().device.statistics().bytes_in_use, "Memory on the device.");
  add("prompt_tokens_total", now.prompt_tokens, "Tokens of prompts.");
  add("cached_tokens_total", now.cached_tokens, "Tokens of prompts that were found in the cache.");
  add("generated_tokens_total", now.generated_tokens, "Tokens of answers.");
  add("guessed_tokens_total", now.guessed_tokens, "Tokens that speculation guessed.");
  add("accepted_guesses_total", now.accepted_guesses, "Guesses that were right.");
  add("preemptions_total", now.preemptions, "Times that an answer gave up its pages.");
  describe("responses_total", "Responses, by HTTP status.");
  for (const auto& [status, count] : responses)
    page += formatted("treadle_responses_total{{status=\"{}\"}} {}\n", status, count);
  return page;
}

}  // namespace treadle::llm

#pragma once

#include "treadle/language_model.h"

namespace treadle::llm {

/// In Prometheus's text format. `responses` counts them by status.
std::string metrics_page(const LanguageModel& model, const std::map<int, int64_t>& responses);

}  // namespace treadle::llm

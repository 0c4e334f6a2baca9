#pragma once

#include "treadle/language_model.h"

namespace treadle::llm {

/// Each beam's step is a generation of one token, which finds all but its last page in the cache of prefixes.
std::vector<Beam> search_beams(const LanguageModel& model, const Tokens& prompt, const BeamOptions& options,
                               const Tokens& end_tokens);

}  // namespace treadle::llm

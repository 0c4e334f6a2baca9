#pragma once

#include "llm/files.h"
#include "treadle/tokenizer.h"

namespace treadle::llm {

Tokenizer read_tokenizer(ModelFiles& files);

/// The tokens with which tokenizer_config.json says that a text ends.
Tokens end_tokens_of(ModelFiles& files, const Tokenizer& tokenizer);

}  // namespace treadle::llm

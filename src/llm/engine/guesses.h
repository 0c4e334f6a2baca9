#pragma once

#include "llm/network/network.h"

// Guesses at a sequence's next tokens. A wrong one costs only time.
namespace treadle::llm {

/// If the last few of `tokens` came before, `count` tokens that repeat what has happened since.
Tokens look_up_ending(std::span<const int32_t> tokens, int64_t count);

/// What `draft` writes after each row, which ends with its sequence's last token. The rows have pages for their counts.
std::vector<Tokens> draft_guesses(Network& draft, std::vector<Network::Row> rows, const std::vector<int64_t>& counts);

}  // namespace treadle::llm

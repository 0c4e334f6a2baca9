#pragma once

#include "command.h"
#include "treadle/language_model.h"

namespace treadle::cli {

/// The arguments that say which language model to load, and how.
struct LanguageArguments {
  void declare(Arguments& arguments);
  LanguageModel load(const CommonOptions& common) const;

  std::string source;
  std::string dtype = "auto";
  std::string quantization = "none";
  std::string draft_model;
  int context = 0;
  int cache_tokens = 0;
  int batch = 64;
  int prefill_chunk = 0;
  int guesses = 4;
  bool prompt_lookup = false;
  bool tensor_parallel = false;
  bool no_prefix_cache = false;
};

}  // namespace treadle::cli

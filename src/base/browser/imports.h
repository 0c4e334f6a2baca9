#pragma once

#include <cstdlib>
#include <memory>
#include <optional>
#include <string>

/// Declares a function that web/src supplies. Some wait, by suspending the whole module while the page goes on.
#define TREADLE_IMPORT(group, name) __attribute__((import_module(#group), import_name(#name))) name

namespace treadle {

/// Text from an import is null, or the caller's to free.
inline std::optional<std::string> take_text(char* text) {
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
}

}  // namespace treadle

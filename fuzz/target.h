#pragma once

#include <cstdint>
#include <string_view>

#include "treadle/error.h"

namespace treadle::fuzz {

/// Each target defines it.
void try_input(std::string_view input);

/// Bad input may be refused, but never as a bug of ours or with an exception that is not ours.
template <class Body>
void may_refuse(const Body& body) {
  try {
    body();
  } catch (const InternalError&) {
    throw;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace treadle::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  treadle::fuzz::may_refuse([&] { treadle::fuzz::try_input({reinterpret_cast<const char*>(data), size}); });
  return 0;
}

#pragma once

#include <optional>
#include <string>

#include "treadle/cancel.h"
#include "treadle/function_ref.h"

namespace treadle::package {

/// The message of the error that `body` throws, if it throws one that later cases can outlive.
inline std::optional<std::string> failure_of(FunctionRef<void()> body) {
  try {
    body();
  } catch (const DeviceLost&) {
    throw;
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  }
  return std::nullopt;
}

}  // namespace treadle::package

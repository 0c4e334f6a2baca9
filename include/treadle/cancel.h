#pragma once

#include <functional>

#include "treadle/error.h"

namespace treadle {

class TREADLE_API Cancelled : public Error {
  using Error::Error;
};

/// While one lives, its thread's downloads, compilations and runs keep asking `is_cancelled`, and throw `Cancelled`
/// once it says so. It is asked often, so it must be cheap. Work that a GPU has been given still finishes.
class TREADLE_API CancellationScope {
 public:
  explicit CancellationScope(std::function<bool()> is_cancelled);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

  /// Asks each of this thread's scopes. Call it from long work of your own.
  static void check();

 private:
  std::function<bool()> is_cancelled_;
  const CancellationScope* outer_;
};

}  // namespace treadle

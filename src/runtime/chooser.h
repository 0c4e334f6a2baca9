#pragma once

#include <functional>
#include <utility>

#include "runtime/variant.h"

namespace treadle::runtime {

/// Takes the arguments of `choose`. It must see to it that the variant applies, as by adding a guard.
using Chooser = std::function<Choice(std::string_view family, std::span<const Offer> offers,
                                     FunctionRef<std::vector<Config>(size_t)> configurations, sym::Hints& hints)>;

/// While it lives, its chooser makes every choice of variant on this thread.
class ChooserScope {
 public:
  explicit ChooserScope(Chooser chooser) : chooser_(std::move(chooser)), outer_(std::exchange(innermost, &chooser_)) {}
  ChooserScope(const ChooserScope&) = delete;
  ChooserScope& operator=(const ChooserScope&) = delete;
  ~ChooserScope() { innermost = outer_; }

  static const Chooser* current() { return innermost; }

 private:
  static inline thread_local const Chooser* innermost = nullptr;

  Chooser chooser_;
  const Chooser* outer_;
};

}  // namespace treadle::runtime

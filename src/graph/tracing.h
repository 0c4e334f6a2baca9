#pragma once

#include <memory>
#include <string>

#include "symbolic/hints.h"

// What operations may know of the trace that they are part of, on this thread.
namespace treadle::graph {

/// The hints of the innermost `HintScope`. Outside of any there are none, and sizes must be constants.
sym::Hints& hints();

class HintScope {
 public:
  explicit HintScope(sym::Hints& hints);
  HintScope(const HintScope&) = delete;
  HintScope& operator=(const HintScope&) = delete;
  ~HintScope();

 private:
  sym::Hints* outer_;
};

/// While it lives, new nodes carry this label, such as the name of a model's node, into plans and errors.
class Origin {
 public:
  explicit Origin(std::string label) : Origin(std::make_shared<const std::string>(std::move(label))) {}
  explicit Origin(std::shared_ptr<const std::string> label);
  Origin(const Origin&) = delete;
  Origin& operator=(const Origin&) = delete;
  ~Origin();

  static const std::shared_ptr<const std::string>& current();

 private:
  std::shared_ptr<const std::string> outer_;
};

/// While one lives, what is built will be differentiated, or is a gradient. Its nodes carry a stage, and run in the
/// order of their stages: each part of a backward pass then frees what it read before the next one starts.
class Differentiation {
 public:
  Differentiation();
  Differentiation(const Differentiation&) = delete;
  Differentiation& operator=(const Differentiation&) = delete;
  ~Differentiation();

  /// How many are alive.
  static int depth();
  /// 0 outside of any.
  static int64_t stage();
  static void start_stage();
};

}  // namespace treadle::graph

#pragma once

#include "jinja/runtime.h"
#include "jinja/syntax.h"

namespace treadle::jinja {

/// Computes expressions.
class Evaluator {
 public:
  Evaluator(Runtime& runtime, const Scope& scope) : runtime(runtime), scope(&scope) {}

  /// One step and one more level of recursion, for as long as it lives.
  class Step {
   public:
    explicit Step(Evaluator& evaluator);
    Step(const Step&) = delete;
    Step& operator=(const Step&) = delete;
    ~Step() { --depth_; }

   private:
    int& depth_;
  };

  Value evaluate(const Node& node);
  /// `extra` are further named arguments.
  Value call(const Node& node, Object extra = {});

  Runtime& runtime;
  const Scope* scope;
  Value captured;  ///< What a `captured` node stands for.
  int line = 0;    ///< Of what is being done, so that an error can be placed.

 private:
  List operands_of(const Node& node);
  Arguments arguments_of(const Node& node);
  Value variable(const std::string& name) const;
  Value object(const Node& node);
  Value fold(const Node& node);
  Value chain(const Node& node);
  Value builtin(const Node& node);
  Value strict(const Node& node);

  int depth_ = 0;
};

}  // namespace treadle::jinja

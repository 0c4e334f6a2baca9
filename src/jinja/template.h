#pragma once

#include <set>

#include "jinja/options.h"
#include "jinja/renderer.h"

/// Jinja, for kernel packages and chat templates. Parsed templates and expressions never change, so any thread may use
/// them. Mistakes in them, and going past a limit, throw `InvalidArgument`.
namespace treadle::jinja {

using Names = std::set<std::string, std::less<>>;

class Template {
 public:
  /// Names a line of the source for an error, such as "main.jinja:3".
  using Locator = std::function<std::string(int line)>;

  Template(std::string_view source, const std::string& name, const Options& options = {});
  Template(std::string_view source, Locator locate, const Options& options);

  std::string render(Object variables, const Limits& limits = {}) const;
  Rendering render(Runtime& runtime, const Scope& scope) const;

  /// Whether the word is in any of its tags. If not, no variable of that name matters to it.
  bool mentions(std::string_view name) const { return words_.contains(name); }

 private:
  Locator locate_;
  Dialect dialect_;
  Names words_;
  Body body_;
};

/// What may stand between `{{` and `}}`.
class Expression {
 public:
  Expression(std::string_view source, Dialect dialect);

  /// In JavaScript, a whole number leaves as an integer.
  Value evaluate(Runtime& runtime, const Scope& scope) const;

  const Names& variables() const { return variables_; }
  /// Without those that it only tests with `is defined` or `is undefined`, and Jinja's own functions.
  const Names& needed_variables() const { return needed_variables_; }

 private:
  void collect_variables(const Node& node, bool is_needed);

  Dialect dialect_;
  Node root_;
  Names variables_;
  Names needed_variables_;
};

}  // namespace treadle::jinja

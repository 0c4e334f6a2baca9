#pragma once

#include "jinja/evaluator.h"

namespace treadle::jinja {

struct Rendering {
  std::string text;
  /// For each line of the text, the template's line that wrote its first visible character; 0 for a blank one. What a
  /// macro gives counts as written by its caller.
  std::vector<int> lines;
};

/// The special names that a template uses anywhere. What it never mentions is not set up.
struct SpecialNames {
  bool loop = false;
  bool extra_arguments = false;
};

Rendering render_statements(Evaluator& evaluator, const Body& body, SpecialNames names);

}  // namespace treadle::jinja

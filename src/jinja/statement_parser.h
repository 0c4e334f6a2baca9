#pragma once

#include "jinja/expression_parser.h"

namespace treadle::jinja {

/// All of a template's statements.
Body parse_statements(ExpressionParser& parser);

}  // namespace treadle::jinja

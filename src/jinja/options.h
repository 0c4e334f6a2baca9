#pragma once

#include "jinja/runtime.h"

namespace treadle::jinja {

/// The defaults are those of Hugging Face's chat templates.
struct Options {
  Dialect dialect = Dialect::python;
  bool trim_blocks = true;    ///< Drops the newline after a statement or a comment.
  bool lstrip_blocks = true;  ///< Drops the indentation before one.
  bool keep_trailing_newline = false;
};

}  // namespace treadle::jinja

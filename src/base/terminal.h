#pragma once

namespace treadle {

/// The width of standard error, or 0 if it is no terminal.
int error_terminal_columns();

}  // namespace treadle

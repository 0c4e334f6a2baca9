#include "base/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

namespace treadle {

int error_terminal_columns() {
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0) return 0;
  return window.ws_col > 0 ? window.ws_col : 80;
}

}  // namespace treadle

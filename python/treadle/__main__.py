"""The `treadle` command, which the wheel carries inside the package."""

import os
import sys
from pathlib import Path

from treadle import _native


def main() -> None:
    program = Path(_native.__file__).parent / "bin/treadle"
    os.execv(program, ["treadle", *sys.argv[1:]])


if __name__ == "__main__":
    main()

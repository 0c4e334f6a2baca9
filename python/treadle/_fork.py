"""Drivers and thread pools do not survive `fork`, so a child that used them would hang or crash."""

import os

from treadle._errors import Unsupported

_owner: int | None = None


def claim_process() -> None:
    """Call before using a device."""
    global _owner
    if _owner is None:
        _owner = os.getpid()
    elif _owner != os.getpid():
        raise Unsupported(
            "this process was forked from one that had already used Treadle; "
            "use multiprocessing's 'spawn' or 'forkserver' method, or fork before opening a device"
        )

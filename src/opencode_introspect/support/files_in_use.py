"""Wait for a file that another process has open. Windows renames and deletes no such file.

A virus scanner opens each new file for a moment, and so may a sync tool or a second `ocin`.
"""

import os
import time
from collections.abc import Callable

_WAIT_SECONDS = 3
_POLL_SECONDS = 0.02


def retry_while_in_use(
    operation: Callable[..., object], *paths: str, seconds: float = _WAIT_SECONDS
) -> None:
    """Call `operation(*paths)`. On Windows, try again for a while if it is refused.

    Do not use this to replace an app's database. The app could write to it between two tries.
    """
    deadline = time.monotonic() + seconds
    while True:
        try:
            operation(*paths)
            return
        except PermissionError:
            if os.name != "nt" or time.monotonic() > deadline:
                raise
        time.sleep(_POLL_SECONDS)

"""Tell whether a stream is a terminal. On Windows, `isatty` is true for the null device too."""

import sys
from contextlib import suppress
from typing import TextIO

_ANSI_CODES = 4  # ENABLE_VIRTUAL_TERMINAL_PROCESSING


def is_terminal(stream: TextIO) -> bool:
    """Return whether a stream is a terminal. Windows' console is also switched to ANSI codes."""
    if not stream.isatty():
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        with suppress(OSError):  # An editor's own terminal has no handle.
            kernel = ctypes.windll.kernel32
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
            mode = ctypes.c_ulong()
            if not kernel.GetConsoleMode(handle, ctypes.byref(mode)):
                return False
            if stream.writable():
                kernel.SetConsoleMode(handle, mode.value | _ANSI_CODES)
    return True

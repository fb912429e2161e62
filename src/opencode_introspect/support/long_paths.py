"""Let this process use paths of 260 characters and more, which Windows refuses by default.

An app writes such paths when it names a folder after a project's whole path. Windows then says
that such a file does not exist, so its session would look deleted.
"""

import sys

_FLAGS_OFFSET = 3
_IS_LONG_PATH_AWARE = 0x80


def allow_long_paths() -> None:
    """Set the flag in the process's environment block that the setting `LongPathsEnabled` sets.

    Microsoft does not document the flag, but every Go program sets it in this way. The documented
    way is a prefix on each path, which rules out `/` and would show in every message.
    """
    if sys.platform == "win32":
        import ctypes

        find_block = ctypes.WinDLL("ntdll").RtlGetCurrentPeb
        find_block.restype = ctypes.c_void_p
        ctypes.c_ubyte.from_address(find_block() + _FLAGS_OFFSET).value |= _IS_LONG_PATH_AWARE

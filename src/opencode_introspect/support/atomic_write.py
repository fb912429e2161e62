"""Write a file so that others see either its old content or all of its new content."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from opencode_introspect.support.files_in_use import retry_while_in_use
from opencode_introspect.support.folders import make_missing_folders


@contextmanager
def atomic_write(
    path: str, *, keep_permissions: bool = False, fsync: bool = True
) -> Iterator[BinaryIO]:
    """Yield a temporary binary file, which replaces `path` if the block ends without an error.

    Only the owner can read the new file, and any folders that had to be created for it. With
    `keep_permissions`, it takes the mode and owner of the file that it replaces. Without `fsync`
    the write is faster, but a power cut may lose it.
    """
    folder = os.path.dirname(os.path.abspath(path))
    make_missing_folders(folder)
    draft = os.path.join(folder, f".ocin-{os.urandom(8).hex()}.partial")
    try:
        with open(draft, "xb", opener=_open_private) as file:
            yield file
            if fsync:
                file.flush()
                os.fsync(file.fileno())
        if keep_permissions and os.path.exists(path):
            _copy_permissions(path, draft)
        retry_while_in_use(os.replace, draft, path)
    except BaseException:
        with suppress(OSError):
            os.remove(draft)
        raise


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _copy_permissions(source: str, target: str) -> None:
    status = os.stat(source)
    os.chmod(target, stat.S_IMODE(status.st_mode))
    if os.name == "posix":
        with suppress(PermissionError):  # Only root can give a file to another user.
            os.chown(target, status.st_uid, status.st_gid)

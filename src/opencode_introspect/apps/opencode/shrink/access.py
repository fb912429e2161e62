"""Read and set who owns a file, and who may use it."""

import os
import stat
from contextlib import suppress
from typing import NamedTuple

#: Only the owner can read and write.
PRIVATE_MODE = 0o600


class Access(NamedTuple):
    mode: int
    user: int
    group: int

    @classmethod
    def of(cls, path: str) -> "Access":
        status = os.stat(path)
        return cls(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)

    def private(self) -> "Access":
        return self._replace(mode=PRIVATE_MODE)

    def give_to(self, path: str) -> None:
        """Set what can be set. Only root can give a file away, and FAT has no owners or modes."""
        if os.name == "posix":
            with suppress(OSError):
                os.chown(path, self.user, self.group)
        with suppress(OSError):
            os.chmod(path, self.mode)

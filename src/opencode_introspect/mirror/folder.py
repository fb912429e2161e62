"""List, read and write the files in a mirror's folder. No link in it is followed."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader

from opencode_introspect.errors import InvalidInputError, WriteError
from opencode_introspect.mirror import file_format
from opencode_introspect.mirror.file_format import MACHINE_ID, NAME, BadFileError
from opencode_introspect.support import folders
from opencode_introspect.support.files_in_use import retry_while_in_use
from opencode_introspect.support.folders import tilde

#: The fault of a link, a pipe or a folder that has the name of a mirror's file.
NOT_A_FILE = "is not a plain file"

_ROOT = "ocin-mirror"
_DRAFT_PREFIX = ".ocin-"
#: Sync tools end a file's name like this while they deliver it.
_UNFINISHED = (".partial", ".part", ".tmp")
# Without O_NONBLOCK, opening a named pipe would wait for ever.
_READ_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def _is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def first_use_notice(path: str) -> str:
    return (
        f"Your sessions, with any secrets in them, will be in {tilde(path)}. They are not "
        "encrypted, so whoever can read that folder can read them."
    )


class MirrorFolder:
    """The folder that the user named. All of ocin's files are in `ocin-mirror/MACHINE/` there."""

    def __init__(self, path: str) -> None:
        self.path, self.root = path, os.path.join(path, _ROOT)

    def exists(self) -> bool:
        """Return whether the mirror is there. The mount point of an unmounted disk has none."""
        return _is_real_folder(self.root)

    def check_can_start(self) -> None:
        """Raise unless the folder is there, or is safe to create."""
        parent = os.path.dirname(self.path)
        if os.path.lexists(self.root) and not self.exists():
            raise InvalidInputError(f"{tilde(self.root)} is a link or a file. Move it away.")
        if os.path.basename(self.path) == _ROOT and MirrorFolder(parent).has_machines():
            raise InvalidInputError(
                f"{tilde(self.path)} is a part of the mirror in {tilde(parent)}. Nothing was "
                "written. Name that folder."
            )
        if os.path.isdir(self.path):
            return
        # An empty parent may be the mount point of a disk that is not mounted.
        if os.path.lexists(self.path) or not (os.path.isdir(parent) and os.listdir(parent)):
            raise InvalidInputError(
                f"{tilde(self.path)} is not a folder. Nothing was written. If its disk is not "
                "mounted, mount it. Otherwise create the folder first."
            )

    def start(self) -> None:
        self.check_can_start()
        folders.make_missing_folders(self.root)

    def machine_ids(self) -> list[str]:
        names = filter(MACHINE_ID.fullmatch, os.listdir(self.root))
        return sorted(name for name in names if _is_real_folder(os.path.join(self.root, name)))

    def has_machines(self) -> bool:
        return self.exists() and bool(self.machine_ids())

    def doubled_folders(self) -> list[str]:
        """List the paths of the copies that a sync tool made of a machine's whole folder."""
        names = (n for n in os.listdir(self.root) if MACHINE_ID.match(n) and n.isprintable())
        return sorted(os.path.join(self.root, n) for n in names if not MACHINE_ID.fullmatch(n))

    def file_names(self, machine_id: str) -> list[str]:
        """List a machine's files, and the copies of them that a sync tool made."""
        names = os.listdir(os.path.join(self.root, machine_id))
        return [
            n for n in names if NAME.match(n) and n.isprintable() and not n.endswith(_UNFINISHED)
        ]

    def path_of(self, machine_id: str, name: str) -> str:
        return f"{self.root}{os.sep}{machine_id}{os.sep}{name}"

    def stamp(self, machine_id: str, name: str) -> str:
        """Return a value that changes when a file does, or "" if it is gone."""
        try:
            status = os.lstat(self.path_of(machine_id, name))
        except FileNotFoundError:
            return ""
        return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"

    @contextmanager
    def reading(self, machine_id: str, name: str) -> Iterator[BufferedReader]:
        """Open a plain file. Any failure to read it is a `BadFileError`."""
        path = self.path_of(machine_id, name)
        try:
            if not stat.S_ISREG(os.lstat(path).st_mode):
                raise BadFileError(NOT_A_FILE)
            with open(path, "rb", opener=lambda p, flags: os.open(p, flags | _READ_FLAGS)) as file:
                yield file
        except OSError as error:
            raise BadFileError(f"cannot be read ({error.strerror})") from error

    def is_intact(self, machine_id: str, name: str) -> bool:
        """Return whether all of a file matches the checksum in its name."""
        with self.reading(machine_id, name) as file:
            return f"-{file_format.checksum(file)}" in name

    def write(self, machine_id: str, content: bytes, *, serial: int, ending: str) -> str:
        """Write a new file, read it back, and return its name.

        This never creates the mirror itself, whose disk may have been unmounted a moment ago.
        """
        folder = os.path.join(self.root, machine_id)
        with suppress(FileExistsError):
            os.mkdir(folder, mode=0o700)
        if not _is_real_folder(folder):
            raise WriteError(f"{tilde(folder)} is a link or a file. Move it away.")
        name = f"{serial:013d}-{file_format.checksum(content)}{ending}"
        draft = f"{_DRAFT_PREFIX}{name}.partial"
        path = self.path_of(machine_id, draft)
        try:
            with open(path, "xb", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if not self.is_intact(machine_id, draft):
                raise WriteError(f"{tilde(folder)} does not keep what is written. Check its disk.")
            retry_while_in_use(os.replace, path, self.path_of(machine_id, name))
        finally:
            self.remove(machine_id, draft)
        return name

    def flush(self, machine_id: str) -> None:
        """Make the new files' names last through a power cut, where the file system can."""
        with suppress(OSError):
            folders.flush(os.path.join(self.root, machine_id))

    def remove(self, machine_id: str, name: str) -> None:
        with suppress(FileNotFoundError, IsADirectoryError):
            retry_while_in_use(os.remove, self.path_of(machine_id, name))

    def remove_drafts(self, machine_id: str) -> None:
        """Remove what a killed round left."""
        folder = os.path.join(self.root, machine_id)
        if not _is_real_folder(folder):
            return
        for name in os.listdir(folder):
            if name.startswith(_DRAFT_PREFIX):
                self.remove(machine_id, name)

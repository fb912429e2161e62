"""Put a new archive file in place: the first one, a migrated one, or a rescued one.

The new file is written under another name and verified. One rename then puts it in place, so a kill
at any instant leaves the old archive or the new one. On a file system without hard links, a damaged
archive is renamed first, so a kill may leave it only under its new name.
"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

import apsw

from opencode_introspect.archive.file import create_archive, open_archive, raw_file
from opencode_introspect.archive.machines import Machine
from opencode_introspect.archive.verify import verify_pages
from opencode_introspect.errors import StorageError
from opencode_introspect.support import folders
from opencode_introspect.support.database import (
    Database,
    UnwritableError,
    keep_waiting,
    translate_error,
)
from opencode_introspect.support.file_stamps import file_stamp
from opencode_introspect.support.files_in_use import retry_while_in_use
from opencode_introspect.support.reporter import Reporter

if TYPE_CHECKING:
    from opencode_introspect.archive.rebuild import OutsideFacts

#: A damaged archive is renamed by adding this to its file name.
DAMAGED = ".damaged-"
_DRAFT = ".new-"
_TURN_FILE = "rebuild.lock"
# Another command closes the old archive when it ends, or when it meets the damage.
_WAIT_FOR_READERS_SECONDS = 60


class Replaced(NamedTuple):
    """The result of replacing the archive with a rebuilt one."""

    #: The new path of the old file, if it was damaged and is kept.
    set_aside_as: str | None


def create(path: str, machine: Machine) -> None:
    """Make an empty archive, unless another process is quicker."""
    with _draft_of(path) as draft:
        create_archive(draft, machine).close()
        _add_name(draft, path)


def replace(
    path: str, inode: int, known: "OutsideFacts", reporter: Reporter, *, keep: bool
) -> Replaced | None:
    """Rebuild the archive from its intact data. With `keep`, a damaged file is set aside.

    `inode` identifies the file that the caller opened. Returns None if another process has
    replaced that file.
    """
    from opencode_introspect.archive.rebuild import rebuild

    with _draft_of(path) as draft, _turn_to_rebuild(path), ExitStack() as lock:
        if not inode:  # A lock needs a file.
            Database(path).close()
        lock.enter_context(_write_lock(path))
        if os.path.getsize(path) and folders.inode_of(path) != inode:
            return None
        for leftover in drafts(path):
            _remove(leftover)
        rebuilt = rebuild(path, draft, known, reporter)
        rebuilt.archive.close()
        with closing(open_archive(draft)) as new:
            verify_pages(new)
        stamp = file_stamp(path)
        if os.name == "nt":  # It cannot rename a file that is open.
            lock.close()
        aside = None
        if keep and os.path.getsize(path) and not rebuilt.is_sound:
            aside = f"{path}{DAMAGED}{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.getpid()}"
            _add_name(path, aside)
        _remove(f"{path}-journal")  # SQLite has applied it. It must not be applied to the new file.
        _rename_over(path, draft, stamp)
        folders.flush(os.path.dirname(path))
    return Replaced(aside)


@contextmanager
def _turn_to_rebuild(path: str) -> Iterator[None]:
    """On Windows, wait until no other process rebuilds the archive.

    The archive's own lock cannot serve there. A process that waits for it has the file open, and
    so stops the rename.
    """
    with ExitStack() as stack:
        if os.name == "nt":
            turn = Database(os.path.join(os.path.dirname(path), _TURN_FILE))
            stack.enter_context(closing(turn))
            stack.enter_context(turn.writing())
        yield


def _rename_over(path: str, draft: str, stamp: str) -> None:
    """Rename a draft over the old archive, unless that has changed since it had `stamp`."""

    def rename() -> None:
        if file_stamp(path) not in (stamp, "-"):  # Without hard links, it has been set aside.
            raise StorageError(
                f"Another process wrote to {folders.tilde(path)} while it was being rebuilt. "
                "Nothing is lost. Run the command again."
            )
        os.replace(draft, path)

    retry_while_in_use(rename, seconds=_WAIT_FOR_READERS_SECONDS)


def _siblings(path: str, mark: str) -> list[str]:
    folder, name = os.path.split(path)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return sorted(os.path.join(folder, other) for other in names if other.startswith(name + mark))


def set_aside_files(path: str) -> list[str]:
    """List the damaged files that an archive has replaced, oldest first."""
    return [other for other in _siblings(path, DAMAGED) if not other.endswith("-journal")]


def drafts(path: str) -> list[str]:
    """List the unfinished new files of an archive, such as a killed command leaves."""
    return _siblings(path, _DRAFT) + _siblings(path, ".rebuilt-")


@contextmanager
def _draft_of(path: str) -> Iterator[str]:
    draft = f"{path}{_DRAFT}{os.urandom(4).hex()}"
    try:
        yield draft
    except UnwritableError as error:
        raise UnwritableError(path, error.cause) from error
    finally:
        _remove(draft)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.remove(path)


def _add_name(path: str, name: str) -> None:
    """Give a file a second name, unless that is taken. Without hard links, it is renamed."""
    try:
        os.link(path, name)
    except OSError:
        if not os.path.exists(name):
            os.rename(path, name)


@contextmanager
def _write_lock(path: str) -> Iterator[None]:
    """Hold SQLite's write lock on a file that may be too damaged to open as a database."""
    with raw_file(path, writable=True) as file:
        tries = 0
        while True:
            try:
                file.xLock(apsw.SQLITE_LOCK_SHARED)
                file.xLock(apsw.SQLITE_LOCK_RESERVED)
                break
            except apsw.Error as error:
                file.xUnlock(apsw.SQLITE_LOCK_NONE)
                tries += 1
                if not (isinstance(error, apsw.BusyError) and keep_waiting(tries)):
                    raise translate_error(path, error) from error
        yield

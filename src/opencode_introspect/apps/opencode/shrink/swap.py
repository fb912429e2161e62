"""Put a work file in the place of OpenCode's database, so that a kill leaves one of the two.

The database's name always leads to a complete file, because it changes only by one atomic rename.

A file on another disk cannot be renamed there. If the database's disk has no room for a copy, the
database is first replaced with a link to the work file. That frees the room. The work file is then
copied back, and replaces the link.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

import apsw

from opencode_introspect.apps.opencode.inspection.database_facts import DamageError, integrity_fault
from opencode_introspect.apps.opencode.repair import new_database, preflight
from opencode_introspect.apps.opencode.shrink.access import Access
from opencode_introspect.apps.opencode.writing import store_files
from opencode_introspect.errors import WriteError
from opencode_introspect.support.folders import flush, tilde

WHY_OPENCODE_MUST_BE_CLOSED = "`shrink` replaces that file"
_HEADER_BYTES = 100


class LockedDatabase:
    """A database that no other process can read or write, with its WAL merged into it."""

    def __init__(self, path: str, connection: apsw.Connection) -> None:
        self.path = path
        self.connection = connection
        self._journal_mode = connection.pragma("journal_mode")

    def finish(self, new_file: str, access: Access) -> None:
        """Give a new file this database's journal mode and some permissions, and flush it."""
        with closing(apsw.Connection(new_file)) as new:
            new.pragma("journal_mode", self._journal_mode)
        access.give_to(new_file)
        flush(new_file)
        flush(os.path.dirname(new_file))

    def replace(self, place: str, new_file: str) -> None:
        """Rename a finished file, or a link to one, to `place`, which leads to this database."""
        if os.name == "nt":
            # Windows renames nothing over an open file. That guards it from now on.
            self.connection.close()
        with new_database.explain_rename_errors(place):
            for ending in ("-wal", "-shm"):  # The WAL is empty. They must not meet the new file.
                with suppress(FileNotFoundError):
                    os.remove(self.path + ending)
            os.replace(new_file, place)
        flush(os.path.dirname(place))

    def replace_with_link(self, work_file: str) -> None:
        link = store_files.new_draft(self.path)
        os.remove(link)
        try:
            os.symlink(work_file, link)
        except OSError as error:
            raise WriteError(
                f"Cannot make a link in {tilde(os.path.dirname(link))} ({error.strerror}), which "
                "--work-dir needs on a full disk. The database is as it was. On Windows, run "
                "the command as an administrator, or turn on Developer Mode."
            ) from error
        self.replace(self.path, link)

    @contextmanager
    def copy_beside(self, place: str, source: apsw.Connection, access: Access) -> Iterator[str]:
        """Yield a verified and finished copy of an open database, in the folder of `place`."""
        draft = store_files.new_draft(place)
        try:
            store_files.copy_database(source, draft)
            if fault := integrity_fault(draft):
                raise DamageError(fault)
            self.finish(draft, access)
            yield draft
        finally:
            store_files.remove_database(draft)


@contextmanager
def locked(path: str) -> Iterator[LockedDatabase]:
    """Lock a database, or stop if it is in use. This process must have no connection to it."""
    preflight.require_closed(path, WHY_OPENCODE_MUST_BE_CLOSED)
    with ExitStack() as stack:
        # Closing any descriptor of the file drops the lock, so this one is closed last.
        file = stack.enter_context(open(path, "r+b", buffering=0)) if os.name == "posix" else None
        connection = apsw.Connection(path, flags=apsw.SQLITE_OPEN_READWRITE)
        stack.callback(connection.close)
        # Otherwise closing would delete the WAL by its name, which may be the new file's by then.
        connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        connection.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT").fetchall()
        connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
        yield LockedDatabase(path, connection)
        if file and not os.fstat(file.fileno()).st_nlink:
            # An OpenCode that has just started may be waiting for this lock. It would then write
            # a WAL for the deleted file, and so corrupt the new one. Without a header it stops.
            with suppress(OSError):
                file.write(bytes(_HEADER_BYTES))

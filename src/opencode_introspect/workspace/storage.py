"""Open the archive and the index, and work around a fault in either."""

import os
from contextlib import closing, suppress
from typing import TYPE_CHECKING, NamedTuple

from opencode_introspect.archive import machine_file, machines
from opencode_introspect.archive import schema as archive_schema
from opencode_introspect.archive.file import OlderFormatError, create_archive, open_archive
from opencode_introspect.archive.store import Archive
from opencode_introspect.errors import StorageError
from opencode_introspect.index import schema as index_schema
from opencode_introspect.support import folders
from opencode_introspect.support.database import CorruptError, Database, MovedError, UnwritableError
from opencode_introspect.support.reporter import Reporter

if TYPE_CHECKING:
    from opencode_introspect.archive.rebuild import OutsideFacts


class ShownArchive(NamedTuple):
    """Another archive that was merged into a scratch one, so that it can be read."""

    #: Of its file.
    stamp: str
    live_source: str
    machine_id: str


class Storage:
    """The archive file and the index file. Each is opened when it is first needed."""

    def __init__(self, *, scratch: bool) -> None:
        """With `scratch`, both are temporary: they start empty and last until `close`."""
        self.archive_path = self.index_path = ""
        if not scratch:
            self.archive_path = os.path.join(folders.archive_folder(), archive_schema.FILE_NAME)
            self.index_path = os.path.join(folders.index_folder(), index_schema.FILE_NAME)
        self._archive: Archive | None = None
        self._index: Database | None = None
        #: The inode of the archive file that was opened last, or 0 if there was none.
        self._archive_inode = 0
        #: The archive was just rebuilt, and has not yet been filled from the apps' own copies.
        self.needs_healing = False
        #: The key is the archive file's path.
        self.shown_archives: dict[str, ShownArchive] = {}

    def has_archive(self) -> bool:
        """Tell whether there is an archive, or a deleted one that must be rebuilt."""
        is_there = self._archive is not None or os.path.exists(self.archive_path)
        return is_there or self._left_traces()

    def _left_traces(self) -> bool:
        """Tell whether other files show that there was an archive."""
        if not self.archive_path:
            return False
        has_machine_file = os.path.exists(machine_file.path_beside(self.archive_path))
        return has_machine_file or bool(self._indexed_weights())

    def archive(self) -> Archive:
        if self._archive is None:
            if self.archive_path:
                self._archive = self._open_archive()
                self._check_identity(self._archive)
            else:
                self._archive = create_archive("", machines.Machine("scratch", name=""))
        return self._archive

    def _open_archive(self) -> Archive:
        path = self.archive_path
        self._archive_inode = folders.inode_of(path)
        if not self._archive_inode:
            from opencode_introspect.archive.replace import create

            if self._left_traces():
                raise CorruptError(path, "it was deleted")
            create(path, self._new_machine())
            self._archive_inode = folders.inode_of(path)
        return open_archive(path)

    def _check_identity(self, archive: Archive) -> None:
        """Give a cloned home a new machine id, and apply the name that the user chose."""
        folder, machine = os.path.dirname(self.archive_path), archive.machines.own()
        name = machines.chosen_name()
        if machine.host == machines.host_mark(folder) and name in ("", machine.name):
            return
        with archive.db.writing():
            if archive.machines.own().host != machines.host_mark(folder):
                archive.machines.become(machines.new_machine(folder))
            elif name:
                archive.machines.set_name(machine.id, name)
            if (renamed := archive.machines.own()).name != machine.name:
                archive.touch_machine(renamed.id)

    def _outside_facts(self) -> "OutsideFacts":
        """Collect facts about the archive from the files beside it, for a rebuild."""
        from opencode_introspect.archive.rebuild import OutsideFacts

        saved = machine_file.MachineFile(self.archive_path)
        return OutsideFacts(
            saved.machine or self._new_machine(), self._indexed_weights(), saved.forgotten
        )

    def _new_machine(self) -> machines.Machine:
        folder = os.path.dirname(self.archive_path)
        with suppress(OSError):  # Writing the archive will say what is wrong.
            folders.make_private(folder)
        return machines.new_machine(folder)

    def _indexed_weights(self) -> dict[str, int] | None:
        """Return the weight of each session in the index, or None if the index cannot be used."""
        if not os.path.exists(self.index_path):
            return None
        with suppress(StorageError), closing(Database(self.index_path, read_only=True)) as index:
            if index_schema.is_current(index, self._archive_from_index):
                return dict(index.rows("SELECT id, weight FROM sessions"))
        return None

    @property
    def _archive_from_index(self) -> str:
        """Identify the archive for its index, in a way that survives a move of the home folder."""
        with suppress(ValueError):  # On Windows, they may be on two drives.
            return ascii(os.path.relpath(self.archive_path, os.path.dirname(self.index_path)))
        return ascii(self.archive_path)

    def index(self) -> Database:
        if self._index is None:
            self._index = Database(self.index_path)
            self._index.run("PRAGMA synchronous = NORMAL")
        index_schema.prepare(self._index, self._archive_from_index)
        return self._index

    def release(self) -> None:
        """Close the real files. If one has been replaced, the next task opens the new one."""
        if self.archive_path:
            self.close()

    def close(self) -> None:
        self._close_archive()
        self._close_index()
        self.shown_archives = {}

    def work_around(
        self, error: StorageError, reporter: Reporter, *, allow_temporary: bool
    ) -> None:
        """Fix or avoid a fault so that the task can be tried again, or else raise the error.

        A damaged or old archive is rebuilt, and a damaged index is deleted. A file that cannot be
        written is replaced by a temporary copy, if `allow_temporary` is set.
        """
        path = getattr(error, "path", "")
        if not path:
            raise error
        if isinstance(error, CorruptError | OlderFormatError) and path == self.archive_path:
            try:
                self._replace_archive(error, reporter)
            except UnwritableError as failure:
                if isinstance(error, CorruptError):
                    reporter.warn(str(error))
                self.work_around(failure, reporter, allow_temporary=allow_temporary)
        elif isinstance(error, CorruptError) and path == self.index_path:
            self._delete_index()
            reporter.warn(f"{error} It holds nothing of its own, and is being built anew.")
        elif isinstance(error, MovedError):
            self.close()  # The next try opens what is at the path now.
        elif isinstance(error, UnwritableError) and allow_temporary:
            self._close_index()
            # The index of a temporary archive must be temporary too.
            self._index = self._temporary_index()
            if path == self.archive_path:
                self._close_archive()
                self._archive = self._temporary_archive(reporter)
                reporter.warn(f"{error} The answer is complete, but nothing new was archived.")
            else:
                reporter.warn(f"{error} Until then answers are complete, but slower.")
        else:
            raise error

    def _replace_archive(self, error: StorageError, reporter: Reporter) -> None:
        """Migrate or rescue the archive, and tell the user of any damage."""
        from opencode_introspect.archive.replace import replace

        self.close()
        had_content = self._archive_inode and os.path.getsize(self.archive_path) > 0
        facts = self._outside_facts()
        replaced = replace(self.archive_path, self._archive_inode, facts, reporter, keep=True)
        if replaced is None:  # Another process was quicker, and has told its user.
            return
        aside = replaced.set_aside_as
        with closing(open_archive(self.archive_path)) as new:  # Format 1 did not keep this list.
            machine_file.MachineFile(self.archive_path).set_forgotten(new.forgotten())
        self.needs_healing = bool(aside) or isinstance(error, CorruptError)
        archive = folders.tilde(self.archive_path)
        if aside:
            cause = str(error) if isinstance(error, CorruptError) else f"{archive} is damaged."
            reporter.warn(
                f"{cause} A new archive has all that was intact in it. The damaged file is kept "
                f"as {folders.tilde(aside)}."
            )
        elif not had_content:
            reporter.warn(f"{archive} was emptied or deleted. A new archive takes its place.")

    def _temporary_archive(self, reporter: Reporter) -> Archive:
        """Make a temporary copy of the archive, in the current format."""
        from opencode_introspect.archive.rebuild import open_or_rebuild, rebuild, writable_copy

        path, facts = self.archive_path, self._outside_facts()
        if os.access(path, os.R_OK) and os.path.isfile(path):
            return Archive(writable_copy(open_or_rebuild(path, facts, reporter).archive))
        if not os.path.exists(path) and self._left_traces():
            return rebuild(path, "", facts, reporter).archive
        return create_archive("", facts.machine)

    def _delete_index(self) -> None:
        self._close_index()
        try:
            for ending in ("-journal", ""):
                with suppress(FileNotFoundError):
                    os.remove(self.index_path + ending)
        except OSError:
            self._index = Database("")

    def _close_archive(self) -> None:
        if self._archive:
            self._archive.close()
            self._archive = None

    def _close_index(self) -> None:
        if self._index:
            self._index.close()
            self._index = None

    def _temporary_index(self) -> Database:
        with suppress(StorageError), closing(Database(self.index_path, read_only=True)) as index:
            return index.copy_to(Database(""))
        return Database("")

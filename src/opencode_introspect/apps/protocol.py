"""What ocin needs from an app."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol

from opencode_introspect.model.launch import Launch
from opencode_introspect.model.records import Draft, Record, Stored
from opencode_introspect.model.session import Session, Transcript
from opencode_introspect.model.sources import FoundSources, Source
from opencode_introspect.prompts.results import CommandTemplate
from opencode_introspect.recovery.results import Counts, Diagnosis, Repair, SalvageReport
from opencode_introspect.resume.results import Handover, ToolNames
from opencode_introspect.shrink.results import ShrinkReport
from opencode_introspect.workspace.workspace import Workspace


class PackReader(Protocol):
    """Reads any of one session's packs."""

    @property
    def key(self) -> str:
        """A summary of all in the head that changes how packs are read.

        When it changes, the index reads every pack again. It is "" if the session cannot be
        described without its packs.
        """

    def variation(self, notes: Any) -> int:
        """Return a number that changes when other packs change how the one with `notes` is read."""

    def transcript(self, drafts: Iterable[Draft]) -> Transcript:
        """Return the transcript of the head and some packs."""


class App(Protocol):
    """One program that keeps sessions. Methods that take a workspace see only its own sessions."""

    #: As the archive and every result give it.
    name: str
    #: As users know it.
    title: str
    #: The name of its executable.
    program: str
    #: The names of its own export formats.
    export_formats: tuple[str, ...]
    #: Each session has files of its own. Its export format is then `session_files`, not `export`.
    has_session_files: bool
    #: The file name of its store in a backup, or "" if the archive is all that a backup needs.
    backup_name: str
    #: It can continue the sessions of any store that is watched, and not only of one live store.
    uses_every_store: bool
    #: It keeps its sessions in a database, which `salvage` and `shrink` work on.
    has_database: bool
    #: A pack can be read only with the notes of the session's other packs.
    needs_notes: bool

    # Finding its data

    def find_installed(self, watched: Sequence[str]) -> FoundSources:
        """Find its own stores, and those that were `watched` before, even if they are gone."""

    def claims(self, path: str) -> bool:
        """Tell whether a path is surely its own, or a home with its data."""

    def find_at(self, paths: Sequence[str]) -> FoundSources:
        """Find its stores and exports at some paths."""

    def stores_in(self, folder: str) -> list[str]:
        """Name the stores in a folder, if that is a data folder."""

    def open_store(self, name: str, path: str) -> Source:
        """Open a backup's copy of its store, as the source `name`."""

    def source_path(self, name: str) -> str:
        """Return the path of a source."""

    def where_it_looks(self) -> tuple[str, str]:
        """Say where its data should be, and which variables move it. This is for an error."""

    def is_session_id(self, text: str) -> bool:
        """Tell whether a text looks like the whole id of one of its sessions."""

    # Reading a session

    def transcript(self, stored: Stored) -> Transcript:
        """Turn archived records into a transcript. They may be only the head and some groups."""

    def is_well_formed(self, record: Record) -> bool:
        """Return whether a record from a mirror has the shape that the app's sources give one."""

    def draft(self, records: Sequence[Record]) -> Draft:
        """Read one pack's records, as far as that is possible without the other packs."""

    def pack_reader(self, head: Stored, notes: Sequence[Any]) -> PackReader:
        """Prepare to read packs. If the app `needs_notes`, those of all packs are given."""

    def export(self, format: str, family: Sequence[Stored]) -> tuple[object, list[str]]:
        """Export a session and its subagents as a JSON value, and list what was left out."""

    def session_files(self, stored: Stored) -> dict[str, bytes]:
        """Return a session's files as the app wrote them, by path. The transcript is first."""

    # Continuing a session. `program` is as for recovery.

    def launch(self, session: Session, *, store: str | None, program: str | None) -> Launch | None:
        """Say how to continue a session, in `store` if that is not the usual one."""

    def tool_names(self) -> tuple[ToolNames, ...]:
        """List its names for the tools that other apps have too."""

    def command_templates(self, directory: str) -> list[CommandTemplate]:
        """List the user's slash commands for a folder, if it stores only their expanded text."""

    def session_id_from(self, digest: bytes) -> str:
        """Make a session id from 32 random-looking bytes."""

    def add_copy(
        self, workspace: Workspace, handover: Handover, *, program: str | None, apply: bool
    ) -> Repair:
        """Write the copy of another app's session, as a plan that `undo` reverses."""

    # Recovery. `program` is the path of the app's executable, if the user gave one.

    def diagnose(
        self, workspace: Workspace, name: str | None, *, program: str | None, deep: bool
    ) -> Diagnosis:
        """Check its stores. With the `name` of a session, keep the findings about that one."""

    def recover(
        self,
        workspace: Workspace,
        session_ids: Sequence[str] = (),
        *,
        program: str | None,
        apply: bool,
    ) -> Repair:
        """Plan every fix that needs no more information. With `apply`, carry the plan out.

        With `session_ids`, fix only those sessions, even if they seem abandoned.
        """

    def restore(
        self,
        workspace: Workspace,
        session_ids: Sequence[str],
        *,
        named_ids: Collection[str],
        new_folders: Mapping[str, str],
        program: str | None,
        undone: bool,
        apply: bool,
    ) -> Repair:
        """Put sessions back. `named_ids` are those that the user chose one by one.

        `new_folders` has the folder for each session that is not to get its own.
        """

    def move(self, workspace: Workspace, old: str, new: str, *, apply: bool) -> Repair:
        """File the sessions of one folder under another."""

    def undo(self, workspace: Workspace, *, apply: bool) -> Repair:
        """Reverse the last plan in the journal."""

    def salvage(self, workspace: Workspace, path: str | None) -> SalvageReport:
        """Archive what is intact in a damaged store, by default the one in use."""

    def shrink(
        self, workspace: Workspace, *, before: int | None, work_dir: str | None, apply: bool
    ) -> ShrinkReport:
        """Free the space that it does not need, and that of the sessions last used `before`."""

    # Backups

    def back_up(self, workspace: Workspace, folder: str, *, without: Collection[str]) -> Counts:
        """Copy its store to a new backup, with no credentials and `without` some sessions."""

    def clean_backup(self, folder: str, *, without: Collection[str], rewrite: bool) -> None:
        """Remove sessions from a backup's store. With `rewrite`, copy it even if it has none."""

    def set_aside_stores(self) -> list[str]:
        """List the old copies of its store that lie beside it."""

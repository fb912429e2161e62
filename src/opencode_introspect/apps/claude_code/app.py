"""Claude Code as an `App`. Each method imports what it needs, so quick commands stay quick."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from opencode_introspect.apps.claude_code import NAME
from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model.sources import FoundSources
from opencode_introspect.support.folders import tilde

if TYPE_CHECKING:
    from opencode_introspect.apps.protocol import App, PackReader
    from opencode_introspect.model.launch import Launch
    from opencode_introspect.model.records import Draft, Record, Stored
    from opencode_introspect.model.session import Session, Transcript
    from opencode_introspect.model.sources import Source
    from opencode_introspect.prompts.results import CommandTemplate
    from opencode_introspect.recovery.results import Counts, Diagnosis, Repair, SalvageReport
    from opencode_introspect.resume.results import Handover, ToolNames
    from opencode_introspect.shrink.results import ShrinkReport
    from opencode_introspect.workspace.workspace import Workspace


class ClaudeCode:
    """Implements `App`. `apps/protocol.py` describes each method."""

    name = NAME
    title = "Claude Code"
    program = "claude"
    export_formats: tuple[str, ...] = (NAME,)
    has_session_files = True
    backup_name = ""
    uses_every_store = True
    has_database = False
    needs_notes = True

    def find_installed(self, watched: Sequence[str]) -> FoundSources:
        root = layout.root_folder()
        names = list(watched)
        if os.path.isdir(os.path.join(root, layout.PROJECTS)):
            names.insert(0, layout.source_name(root))
        sources = [self.open_store(name, self.source_path(name)) for name in dict.fromkeys(names)]
        return FoundSources(sources, live="")

    def claims(self, path: str) -> bool:
        from opencode_introspect.apps.claude_code.sources import locate

        return locate.claims(path)

    def find_at(self, paths: Sequence[str]) -> FoundSources:
        from opencode_introspect.apps.claude_code.sources import locate

        return locate.find_at(paths)

    def stores_in(self, folder: str) -> list[str]:
        return []

    def open_store(self, name: str, path: str) -> Source:
        from opencode_introspect.apps.claude_code.sources.folder import TranscriptFolder

        return TranscriptFolder(name, path, root=path)

    def source_path(self, name: str) -> str:
        return os.path.abspath(os.path.expanduser(name))

    def where_it_looks(self) -> tuple[str, str]:
        return tilde(layout.root_folder()), "CLAUDE_CONFIG_DIR"

    def is_session_id(self, text: str) -> bool:
        return layout.is_uuid(text)

    def transcript(self, stored: Stored) -> Transcript:
        from opencode_introspect.apps.claude_code.reading.reader import read_transcript

        return read_transcript(stored)

    def is_well_formed(self, record: Record) -> bool:
        from opencode_introspect.apps.claude_code.record_shapes import is_well_formed

        return is_well_formed(record)

    def draft(self, records: Sequence[Record]) -> Draft:
        from opencode_introspect.apps.claude_code.reading.drafts import draft

        return draft(records)

    def pack_reader(self, head: Stored, notes: Sequence[Any]) -> PackReader:
        from opencode_introspect.apps.claude_code.reading.reader import TranscriptReader

        return TranscriptReader(head, notes)

    def launch(self, session: Session, *, store: str | None, program: str | None) -> Launch | None:
        from opencode_introspect.model.launch import Launch

        if not (session.resumable and layout.is_uuid(session.id)):
            return None
        root = self.source_path(store) if store else layout.root_folder()
        environment = {} if root == layout.root_folder() else {"CLAUDE_CONFIG_DIR": root}
        return Launch((self.program, "--resume", session.id), session.directory, environment)

    def tool_names(self) -> tuple[ToolNames, ...]:
        from opencode_introspect.apps.claude_code.importing.tool_names import ALL

        return ALL

    def command_templates(self, directory: str) -> list[CommandTemplate]:
        return []  # It stores a command as the user typed it.

    def session_id_from(self, digest: bytes) -> str:
        from uuid import UUID

        return str(UUID(bytes=digest[:16], version=4))

    def add_copy(
        self, workspace: Workspace, handover: Handover, *, program: str | None, apply: bool
    ) -> Repair:
        from opencode_introspect.apps.claude_code.importing.adding import add_copy

        return add_copy(workspace, handover, apply=apply)

    def export(self, format: str, family: Sequence[Stored]) -> tuple[object, list[str]]:
        raise InvalidInputError(f"A session of {self.title} cannot be exported as {format}.")

    def session_files(self, stored: Stored) -> dict[str, bytes]:
        from opencode_introspect.apps.claude_code.export import session_files

        return session_files(stored)

    def diagnose(
        self, workspace: Workspace, name: str | None, *, program: str | None, deep: bool
    ) -> Diagnosis:
        from opencode_introspect.apps.claude_code.doctor.diagnose import diagnose

        return diagnose(workspace, name)

    def recover(
        self,
        workspace: Workspace,
        session_ids: Sequence[str] = (),
        *,
        program: str | None,
        apply: bool,
    ) -> Repair:
        from opencode_introspect.apps.claude_code.doctor.state import require_data
        from opencode_introspect.apps.claude_code.repair import applying, recover

        require_data(workspace)
        return applying.repair(
            workspace, lambda state: recover.plan_recover(state, session_ids), apply=apply
        )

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
        from opencode_introspect.apps.claude_code.repair import applying, restore

        return applying.repair(
            workspace,
            lambda state: restore.plan_restore(state, session_ids, new_folders),
            apply=apply,
        )

    def move(self, workspace: Workspace, old: str, new: str, *, apply: bool) -> Repair:
        from opencode_introspect.apps.claude_code.doctor.state import require_data
        from opencode_introspect.apps.claude_code.repair import applying, move

        require_data(workspace)
        return applying.repair(
            workspace, lambda state: move.plan_move(state, old, new), apply=apply
        )

    def undo(self, workspace: Workspace, *, apply: bool) -> Repair:
        from opencode_introspect.apps.claude_code.repair.undo import undo

        return undo(workspace, apply=apply)

    def salvage(self, workspace: Workspace, path: str | None) -> SalvageReport:
        raise InvalidInputError(f"{self.title} has no database to salvage.")

    def shrink(
        self, workspace: Workspace, *, before: int | None, work_dir: str | None, apply: bool
    ) -> ShrinkReport:
        from opencode_introspect.shrink.results import ShrinkReport

        return ShrinkReport(applied=False, actions=[], notes=[])

    # The archive has every byte of its files, so a backup needs no other copy of them.

    def back_up(self, workspace: Workspace, folder: str, *, without: Collection[str]) -> Counts:
        from opencode_introspect.recovery.results import Counts

        return Counts()

    def clean_backup(self, folder: str, *, without: Collection[str], rewrite: bool) -> None:
        pass

    def set_aside_stores(self) -> list[str]:
        return []


APP: App = ClaudeCode()

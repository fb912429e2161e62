"""Diagnose lost sessions and bring them back."""

from __future__ import annotations

from collections.abc import Iterable
from os import fspath
from typing import TYPE_CHECKING, Unpack

from opencode_introspect.history.base import DEMO_FOLDER, AnyPath, Base
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.recovery.results import Backup, Diagnosis, Repair


def _path(path: AnyPath | None) -> str | None:
    return None if path is None else fspath(path)


class Recovering(Base):
    def doctor(
        self, name: str | None = None, *, deep: bool = False, opencode: AnyPath | None = None
    ) -> Diagnosis:
        """Why sessions are missing from OpenCode, or why the one with this name is.

        `deep` checks every page of the archive, and runs SQLite's integrity check on the database.
        `opencode` is the program, if it is not on PATH.
        """
        from opencode_introspect.apps.opencode.doctor.diagnose import diagnose
        from opencode_introspect.archive.verify import verify_all

        demo = DEMO_FOLDER in self._given

        def question(workspace: Workspace) -> Diagnosis:
            if deep and workspace.storage.has_archive():
                verify_all(workspace.storage.archive(), workspace.reporter)
            workspace.heal()
            return diagnose(workspace, name, _path(opencode), deep=deep, demo=demo)

        return self._ask(question)

    def recover(self, *, apply: bool = False, opencode: AnyPath | None = None) -> Repair:
        """Plan every fix that needs no further information, and with `apply` carry it out."""
        from opencode_introspect.recovery import repairs

        self._require_own_archive("recover")
        return self._ask(lambda w: repairs.recover(w, _path(opencode), apply), writes=apply)

    def restore(
        self,
        names: str | Iterable[str] = (),
        *,
        apply: bool = False,
        opencode: AnyPath | None = None,
        undone: bool = False,
        **filters: Unpack[FilterOptions],
    ) -> Repair:
        """Put sessions back in OpenCode with their subagents: those named, or those filtered.

        With `undone`, the turns that count as undone go back too.
        """
        from opencode_introspect.recovery import repairs

        self._require_own_archive("restore")
        named = [names] if isinstance(names, str) else list(names)
        return self._ask(
            lambda w: repairs.restore(w, named, filters, _path(opencode), apply, undone),
            writes=apply,
        )

    def move(self, old: AnyPath, new: AnyPath, *, apply: bool = False) -> Repair:
        """Make the sessions of a folder that was moved or renamed appear in the new one."""
        from opencode_introspect.recovery import repairs

        self._require_own_archive("move")
        return self._ask(lambda w: repairs.move(w, fspath(old), fspath(new), apply), writes=apply)

    def undo(self, *, apply: bool = False) -> Repair:
        """Reverse the last applied plan. What OpenCode wrote since then stays."""
        from opencode_introspect.apps.opencode.repair.undo import undo

        self._require_own_archive("undo")
        return self._ask(lambda workspace: undo(workspace, apply=apply), writes=apply)

    def backup(self, folder: AnyPath | None = None, *, keep: int | None = None) -> Backup:
        """Copy the archive and the database, without credentials, to a new folder in `folder`.

        With `keep`, this machine's older backups there are deleted, but for the newest that many,
        and for any that has a record which those lack.
        """
        from opencode_introspect.backup.create import back_up

        self._require_own_archive("backup")
        return self._ask(lambda workspace: back_up(workspace, _path(folder), keep), writes=True)

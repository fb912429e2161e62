"""Fill the archive, and take things out of it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from opencode_introspect.history.base import AnyPath, Base, path_list

if TYPE_CHECKING:
    from opencode_introspect.model.session import Session
    from opencode_introspect.sync.results import SyncReport


class Keeping(Base):
    def sync(self, paths: AnyPath | Iterable[AnyPath] = (), *, deep: bool = False) -> SyncReport:
        """Archive and index all that is new in OpenCode's data, and whatever is at `paths`.

        It also checks a slice of the archive for damage. With `deep`, it checks all of it and
        compares every record, to catch an outside edit that left no other trace.
        """
        from opencode_introspect.sync.run import sync

        self._require_own_archive("sync")
        typed = path_list(paths)
        return self._ask(lambda workspace: sync(workspace, typed, deep=deep), writes=True)

    def forget(self, name: str, *, apply: bool = True) -> list[Session]:
        """Remove a session and its subagents from the archive, its backups there, and the index.

        OpenCode's own copy stays, and is not archived again. A warning names all other copies.
        Returns the sessions; without `apply` that is all it does. Forgetting again returns none.
        """
        from opencode_introspect.forget.erase import forget

        self._require_own_archive("forget")
        return self._ask(lambda workspace: forget(workspace, name, apply=apply), writes=True)

    def revoke_forget(self, name: str) -> str:
        """Let a forgotten session be archived again, if OpenCode has it. Returns its id."""
        from opencode_introspect.forget.erase import revoke

        self._require_own_archive("forget")
        return self._ask(lambda workspace: revoke(workspace, name), writes=True)

    def dismiss_damage(self) -> int:
        """Accept what damage took from the archive, so that it is no longer reported.

        The gaps stay marked, and a backup can still fill them. Returns how many sessions it was.
        """
        self._require_own_archive("doctor --dismiss")
        return self._ask(lambda workspace: workspace.dismiss_damage(), writes=True)

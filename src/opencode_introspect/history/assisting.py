"""Serve agents: recaps, and setting up their hosts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from opencode_introspect.history.sharing import Sharing
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.install.results import SetupReport
    from opencode_introspect.recap.results import Recap


class Assisting(Sharing):
    def recap(
        self, name: str = "latest", *, redact: bool = True, **filters: Unpack[FilterOptions]
    ) -> Recap:
        """A session's goal, what was done, its files, its checks and what is open, all uncut.

        The filters say among which sessions `latest` is meant.
        """
        from opencode_introspect.recap.summary import recap

        def question(workspace: Workspace) -> Recap:
            session_id = workspace.resolve(name, workspace.filters(**filters))
            family = workspace.with_subagents(session_id)
            if not redact:
                return recap(family)
            # A review quotes only the start of a text, so masking must come before it.
            masker = self.masker()
            summary = recap(masker.mask(family))
            return summary._replace(masked=masker.count).recounted()

        return self._ask(question)

    def install(self, parts: str | Iterable[str] = (), *, apply: bool = False) -> SetupReport:
        """Set up `skill`, `mcp`, `plugin` and `timer`, or some of them. Without `apply`, plan."""
        from opencode_introspect.install.parts import install

        self._require_own_archive("install")
        return install(parts, apply=apply)

    def uninstall(self, parts: str | Iterable[str] = (), *, apply: bool = False) -> SetupReport:
        """Take out what `install` put in. The archive stays."""
        from opencode_introspect.install.parts import uninstall

        self._require_own_archive("uninstall")
        return uninstall(parts, apply=apply)

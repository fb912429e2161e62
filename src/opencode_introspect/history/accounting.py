"""Count cost, and follow files."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Unpack

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.history.base import AnyPath, Base
from opencode_introspect.history.reading import checked_limit
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.usage.results import ContextReport, FileEvent, UsageReport

FILLERS_LIMIT = 10
FILES_LIMIT = 50


class Accounting(Base):
    def usage(
        self, by: str = "day", *, limit: int = 0, **filters: Unpack[FilterOptions]
    ) -> UsageReport:
        """Cost and tokens by day, week, month, project, model, agent, session or tool.

        The filters choose model calls, and `session` includes its subagents. A `limit` keeps the
        latest periods, or else the dearest rows. By tool, the rows count tool calls and no cost.
        """
        from opencode_introspect.usage.breakdown import report
        from opencode_introspect.usage.results import KEYS

        if by not in KEYS:
            raise InvalidInputError(f"There is no usage by {by!r}. Choose from: {', '.join(KEYS)}.")

        def question(workspace: Workspace) -> UsageReport:
            chosen, most = workspace.filters(**filters), checked_limit(limit)
            workspace.refresh()
            return report(workspace, by, chosen, most)

        return self._ask(question)

    def context(
        self, name: str = "latest", *, limit: int = FILLERS_LIMIT, **filters: Unpack[FilterOptions]
    ) -> ContextReport:
        """A session's usage, its context at each model call, and the `limit` largest fillers."""
        from opencode_introspect.usage.context import report

        def question(workspace: Workspace) -> ContextReport:
            chosen, most = workspace.filters(**filters), checked_limit(limit)
            session_id = chosen.session_id or workspace.resolve(name, chosen)
            workspace.refresh()
            return report(workspace, chosen._replace(session_id=session_id), session_id, most)

        return self._ask(question)

    def files(
        self,
        path: AnyPath | None = None,
        *,
        changed: bool = False,
        diff: bool = False,
        anywhere: bool = False,
        limit: int = FILES_LIMIT,
        **filters: Unpack[FilterOptions],
    ) -> list[FileEvent]:
        """What sessions did to a file, to all in a folder, or to any file; newest first.

        `changed` leaves out reads, and `diff` fills in the changes. A `limit` of 0 means all.
        `session` includes its subagents. With `anywhere`, a relative path is looked for in every
        project, and failing that any path that has its text is taken.
        """
        from opencode_introspect.files.events import FileQuery, events

        def question(workspace: Workspace) -> list[FileEvent]:
            chosen, most = workspace.filters(**filters), checked_limit(limit)
            workspace.refresh()
            named = None if path is None else os.fspath(path)
            return events(workspace, FileQuery(named, anywhere, chosen, changed, diff, most))

        return self._ask(question)

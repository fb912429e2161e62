"""Review the work."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from opencode_introspect.history.base import Base
from opencode_introspect.history.reading import LIST_LIMIT, checked_limit
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.review.results import Overview, Review, ReviewMark
    from opencode_introspect.secrets.masking import Masker


class Reviewing(Base):
    def review(
        self,
        name: str = "latest",
        *,
        masker: Masker | None = None,
        **filters: Unpack[FilterOptions],
    ) -> Review:
        """Each turn of a session in brief, with its subagents' work, and the findings.

        The filters say among which sessions `latest` is meant. With a `masker`, secrets are
        masked before any text is shortened.
        """
        from opencode_introspect.review.assess import assess

        def question(workspace: Workspace) -> Review:
            session_id = workspace.resolve(name, workspace.filters(**filters))
            read = workspace.with_subagents(session_id)
            transcript, *subagents = masker.mask(read) if masker else read
            return assess(transcript, subagents)

        return self._ask(question)

    def review_all(self, *, limit: int = LIST_LIMIT, **filters: Unpack[FilterOptions]) -> Overview:
        """The sessions that need a look, worst first, and the rates by model and by agent.

        A `limit` of 0 means all. The rates cover every session that passes the filters.
        """
        from opencode_introspect.review.overview import overview

        most = checked_limit(limit)
        return self._ask(lambda workspace: overview(workspace, workspace.filters(**filters), most))

    def review_marks(self, session_ids: Iterable[str]) -> dict[str, ReviewMark]:
        """Of these whole ids, the sessions that need a look. No other session is read."""
        from opencode_introspect.review.overview import marks_of

        wanted = [*session_ids]
        return self._ask(lambda workspace: marks_of(workspace, wanted))

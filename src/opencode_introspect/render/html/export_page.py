"""Render a session and its subagents as one HTML page, which needs no other file and no script."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from opencode_introspect.model.outline import Window
from opencode_introspect.model.session import Transcript
from opencode_introspect.render.html.environment import environment, stylesheet
from opencode_introspect.render.layout import full_window

# Subagents that are nested deeper than this go at the end of the page.
_MAX_DEPTH = 6


def page(transcripts: Sequence[Transcript], masked: int | None) -> str:
    """Render the page. The first transcript is the session, and the rest are its subagents.

    `masked` is how many secrets were masked in them, or None if masking was off.
    """
    session, *subagents = map(full_window, transcripts)
    template = environment().get_template("export.html")
    return template.render(
        window=session,
        subagents=_Subagents(session, subagents),
        masked=masked,
        style=Markup(stylesheet()),
    )


class _Subagents:
    """Hands each subagent to the template once, so that none is repeated or missed."""

    def __init__(self, session: Window, subagents: Sequence[Window]) -> None:
        self._not_shown = {window.transcript.session.id: window for window in subagents}
        #: The ids of all sessions on the page.
        self.ids = {session.transcript.session.id, *self._not_shown}

    def take(self, session_id: str, depth: int) -> Window | None:
        """Return a subagent to show under its call, unless it is already shown or too deep."""
        return self._not_shown.pop(session_id, None) if depth < _MAX_DEPTH else None

    def take_rest(self) -> Iterator[Window]:
        """Yield the subagents that no call has shown. Rendering one may take others."""
        while self._not_shown:
            yield self._not_shown.pop(next(iter(self._not_shown)))

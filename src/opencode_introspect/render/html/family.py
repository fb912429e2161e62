"""A session and its subagents, for a page that holds them all, each once."""

from collections.abc import Iterator, Sequence

from opencode_introspect.model.outline import Window
from opencode_introspect.model.session import Transcript
from opencode_introspect.render.layout import whole

# Deeper subagents follow at the end of the page.
_DEEPEST = 6


class Family:
    def __init__(self, transcripts: Sequence[Transcript]) -> None:
        self.first, *others = map(whole, transcripts)
        self.ids = {transcript.session.id for transcript in transcripts}
        self._unplaced = {window.transcript.session.id: window for window in others}

    def take(self, session_id: str, depth: int) -> Window | None:
        """A subagent to show under its call, unless it is shown elsewhere or missing."""
        return self._unplaced.pop(session_id, None) if depth < _DEEPEST else None

    def rest(self) -> Iterator[Window]:
        while self._unplaced:
            yield self._unplaced.pop(next(iter(self._unplaced)))

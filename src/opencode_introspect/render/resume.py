"""The text of the picker: a row for each session, and a preview of where one stopped."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import chop_cells, set_cell_size

from opencode_introspect.model import paths
from opencode_introspect.model.outline import Window
from opencode_introspect.model.session import Session
from opencode_introspect.render.sessions import session_marks
from opencode_introspect.render.terminal import clip, one_line, width_of
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde

_AGE_WIDTH = 11
_MAX_PROJECT_WIDTH = 16
_PROMPT_LINES = 3


class PickerRow(NamedTuple):
    session: Session
    text: str
    #: What the user's words are looked for in, case-folded.
    searched: str

    def line(self, prefix: str, width: int) -> str:
        return set_cell_size(clip(prefix + self.text, width), width)


def picker_rows(sessions: Sequence[Session]) -> list[PickerRow]:
    projects = [one_line(paths.last_name(session.project)) for session in sessions]
    project_width = min(max(map(width_of, projects)), _MAX_PROJECT_WIDTH)
    app_names = {session.app for session in sessions}
    app_width = max(map(len, app_names))
    rows = []
    for session, project in zip(sessions, projects, strict=True):
        marks = ", ".join(session_marks(session))
        title = one_line(f"({marks}) {session.title}" if marks else session.title)
        cells = [
            words.ago(session.updated).ljust(_AGE_WIDTH),
            set_cell_size(clip(project, project_width), project_width),
            *([session.app.ljust(app_width)] if len(app_names) > 1 else []),
            title,
        ]
        searched = " ".join([project, *cells[2:]]).casefold()
        rows.append(PickerRow(session, "  ".join(cells), searched))
    return rows


def matching_rows(rows: Sequence[PickerRow], query: str) -> list[PickerRow]:
    """Keep the rows that have every word of the query, or whose id starts with it."""
    wanted, typed = query.casefold().split(), query.strip()
    return [
        row
        for row in rows
        if all(word in row.searched for word in wanted)
        or row.session.id.startswith(typed)
        or row.session.short_id.startswith(typed)
    ]


def preview_lines(end: Window, width: int, height: int) -> list[tuple[str, str]]:
    """Describe a session, then give its last prompt and reply. Each line comes with its style."""
    session = end.transcript.session
    facts = [session.short_id, tilde(session.directory), words.count(len(end.turns), "turn")]
    facts += [session.model] if session.model else []
    lines = [("bold", clip(one_line(" · ".join(facts)), width))]
    messages = [m for m in end.transcript.messages if not m.reverted and (m.text or m.error)]
    asked = max((n for n, message in enumerate(messages) if message.opens_turn), default=None)
    if asked is not None:
        prompt, messages = messages[asked].text, messages[asked:]
    else:  # The last turn started before the messages that were read.
        prompt = next((turn.prompt for turn in reversed(end.turns) if not turn.reverted), "")
    if prompt:
        lines += [("ansicyan", line) for line in _wrapped(f"You: {prompt}", width, _PROMPT_LINES)]
    if reply := next((m for m in reversed(messages) if m.kind == "reply"), None):
        text = reply.text or f"Error: {reply.error}"
        lines += [("", line) for line in _wrapped(text, width, height - len(lines))]
    return lines


def _wrapped(text: str, width: int, most: int) -> list[str]:
    """Break the start of a text into at most `most` lines, between words where it has any."""
    from textwrap import wrap

    start = one_line(text[: 4 * width * max(most, 0)])
    lines = [
        piece for line in wrap(start, max(width, 2)) for piece in chop_cells(line, max(width, 2))
    ]
    if len(lines) > most > 0:
        lines[most - 1] = clip(f"{lines[most - 1]} {lines[most]}", width - 1).rstrip("…") + "…"
    return lines[:most]

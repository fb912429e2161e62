"""Let the user choose a session from a list that filters as they type, with a preview below."""

import io
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import redirect_stderr

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.data_structures import Point
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, Dimension, HSplit, Layout, UIContent, UIControl
from prompt_toolkit.layout import Window as Pane
from prompt_toolkit.layout.processors import BeforeInput
from prompt_toolkit.output import create_output

from opencode_introspect.errors import OcinError
from opencode_introspect.history import History
from opencode_introspect.model.outline import Window
from opencode_introspect.model.session import Session
from opencode_introspect.render import resume
from opencode_introspect.render.terminal import one_line

_PREVIEW_MESSAGES = 60
_STEPS = {"up": -1, "c-p": -1, "down": 1, "c-n": 1, "pageup": -10, "pagedown": 10}
_HELP = "Type to filter · ↑↓ choose · Enter resume · Esc cancel"

#: Lines of plain text, each with the name of its style. Neither is ever parsed as markup.
Lines = Sequence[tuple[str, str]]


def pick(history: History, sessions: Sequence[Session]) -> Session | None:
    """Return the session that the user chooses, or None if they cancel."""
    picker = _Picker(history, sessions)
    # A warning or a progress bar would be drawn over the list.
    with redirect_stderr(io.StringIO()), picker.reader:
        return picker.application.run()


class _Lines(UIControl):
    """Shows the lines that a function returns for the width and height of the pane."""

    def __init__(self, lines_for: Callable[[int, int], Lines]) -> None:
        self._lines_for = lines_for

    def create_content(self, width: int, height: int) -> UIContent:
        lines = self._lines_for(width, height)

        def line(number: int) -> StyleAndTextTuples:
            return [lines[number]]

        return UIContent(line, len(lines), cursor_position=Point(0, 0), show_cursor=False)


class _Picker:
    def __init__(self, history: History, sessions: Sequence[Session]) -> None:
        self._history = history
        self._rows = resume.picker_rows(sessions)
        self._matching = self._rows
        self._selected = self._first_shown = 0
        #: Reads the previews, so that a large session does not hold up the keys.
        self.reader = ThreadPoolExecutor(max_workers=1)
        self._previews: dict[str, Future[Window]] = {}

        query = Buffer(multiline=False, on_text_changed=self._filter)
        panes = [
            Pane(BufferControl(query, input_processors=[BeforeInput("Resume: ")]), height=1),
            Pane(_Lines(self._list), height=Dimension(weight=1)),
            Pane(_Lines(self._status), height=1),
            Pane(_Lines(self._preview), height=Dimension(weight=1)),
        ]
        self.application: Application[Session | None] = Application(
            layout=Layout(HSplit(panes)),
            key_bindings=self._key_bindings(),
            full_screen=True,
            output=create_output(sys.stderr),  # Standard output may be captured, with --print.
        )
        self.application.ttimeoutlen = 0.05  # How long Esc waits for the rest of a key's code.

    def _key_bindings(self) -> KeyBindings:
        bindings = KeyBindings()
        for key in _STEPS:
            bindings.add(key)(self._move)
        bindings.add("enter")(self._accept)
        for key in ("escape", "c-c", "c-g"):
            bindings.add(key, eager=True)(lambda event: event.app.exit(result=None))
        return bindings

    def _filter(self, query: Buffer) -> None:
        self._matching = resume.matching_rows(self._rows, query.text)
        self._selected = self._first_shown = 0

    def _move(self, event: KeyPressEvent) -> None:
        wanted = self._selected + _STEPS[event.key_sequence[0].key]
        self._selected = max(min(wanted, len(self._matching) - 1), 0)

    def _accept(self, event: KeyPressEvent) -> None:
        if self._matching:
            event.app.exit(result=self._matching[self._selected].session)

    def _list(self, width: int, height: int) -> Lines:
        if not self._matching:
            return [("italic", "  No session has these words.")]
        lowest_start = self._selected - height + 1
        self._first_shown = max(min(self._first_shown, self._selected), lowest_start)
        shown = self._matching[self._first_shown : self._first_shown + height]
        return [
            ("reverse", row.line("> ", width))
            if n == self._selected
            else ("", row.line("  ", width))
            for n, row in enumerate(shown, self._first_shown)
        ]

    def _status(self, width: int, height: int) -> Lines:
        text = f"── {len(self._matching):,} of {len(self._rows):,} · {_HELP} "
        return [("dim", text.ljust(width, "─"))]

    def _preview(self, width: int, height: int) -> Lines:
        if not self._matching:
            return []
        session = self._matching[self._selected].session
        future = self._reading(session.id)
        if not future.done():
            return [("dim", "Reading…")]
        try:
            return resume.preview_lines(future.result(), width, height)
        except OcinError as error:
            return [("italic", one_line(str(error)))]

    def _reading(self, session_id: str) -> Future[Window]:
        """Start to read a session, and give up those that wait and are no longer wanted."""
        if session_id not in self._previews:
            self._previews = {key: old for key, old in self._previews.items() if not old.cancel()}
            self._previews[session_id] = future = self.reader.submit(self._read_end, session_id)
            future.add_done_callback(lambda _: self.application.invalidate())
        return self._previews[session_id]

    def _read_end(self, session_id: str) -> Window:
        window = self._history.window(session_id, 0, _PREVIEW_MESSAGES)
        if window.total > _PREVIEW_MESSAGES:
            start = window.total - _PREVIEW_MESSAGES
            window = self._history.window(session_id, start, _PREVIEW_MESSAGES)
        return window

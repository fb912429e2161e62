"""Print results to standard output, and hints, warnings and progress to standard error."""

import io
import os
import sys
import time
from collections.abc import Iterable
from typing import Any, TextIO

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.render.terminal import Style, safe
from opencode_introspect.support.terminals import is_terminal

_MAX_WARNINGS = 3
# Work that ends sooner than this needs no bar.
_QUIET_SECONDS = 0.3
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 24
_WRAP_OFF, _WRAP_ON, _ERASE_LINE_ABOVE = "\x1b[?7l", "\x1b[?7h", "\x1b[A\x1b[2K"
# Encoding a huge result in one piece would double the memory that it takes.
_WRITE_CHARACTERS = 1 << 20
# Replacements for ocin's own symbols, where the terminal's encoding lacks them.
_ASCII_FALLBACKS = {
    "…": "...",
    "·": "-",
    "─": "-",
    "│": "|",
    "└": "`",
    "▸": ">",
    "▶": ">",
    "✗": "x",
}
_ASCII_FALLBACKS |= {"█": "#", "░": ".", "✓": "v"}


def _replace_with_ascii(error: UnicodeError) -> tuple[str, int]:
    """Replace characters that the output cannot encode. This is a codec error handler."""
    assert isinstance(error, UnicodeEncodeError)
    missing = error.object[error.start : error.end]
    return "".join(_ASCII_FALLBACKS.get(character, "?") for character in missing), error.end


def _style_of(stream: TextIO) -> Style:
    """Find out whether a stream is a terminal, how wide it is, and whether to use colour."""
    if not is_terminal(stream):
        return Style()
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Style(colour=colour, width=terminal_size(stream)[0], terminal=True)


def terminal_size(stream: TextIO) -> tuple[int, int]:
    """Return a terminal's columns and lines. `$COLUMNS` overrides the width."""
    try:
        columns, lines = os.get_terminal_size(stream.fileno())
    except (OSError, ValueError):
        columns = lines = 0
    override = os.environ.get("COLUMNS", "")
    if override.isdecimal() and int(override):
        columns = int(override)
    return columns or 80, lines or 24


class Console:
    """The output and input of one command."""

    def __init__(self) -> None:
        import codecs

        codecs.register_error("ocin-ascii", _replace_with_ascii)
        # On Windows a pipe would get the ANSI code page, which lacks most scripts.
        is_ansi = os.name == "nt" and not os.environ.get("PYTHONIOENCODING")
        if is_ansi and isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(encoding="utf-8", errors="surrogateescape")
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8" if is_ansi else None, errors="ocin-ascii")
        self.style = _style_of(sys.stdout)
        self._error_style = _style_of(sys.stderr)
        self._warnings = 0
        #: Later warnings are only counted. None prints all.
        self.max_warnings: int | None = _MAX_WARNINGS
        self._next_draw: float | None = None
        self._bar_shown = False
        self._previewed_lines = 0

    def write(self, text: str, end: str = "") -> None:
        """Print a result as it is."""
        self._clear_progress()
        for start in range(0, len(text), _WRITE_CHARACTERS):
            sys.stdout.write(text[start : start + _WRITE_CHARACTERS])
        sys.stdout.write(end)
        sys.stdout.flush()

    def lines(self, lines: Iterable[str]) -> None:
        """Print a result, through a pager if it is longer than the terminal."""
        text = "\n".join([*lines, ""])
        too_long = self.style.terminal and text.count("\n") >= terminal_size(sys.stdout)[1]
        if not (too_long and self._page(text)):
            self.write(text)

    def json(self, value: Any) -> None:
        """Print a result as JSON, indented if it goes to a terminal."""
        from opencode_introspect.render.as_json import dumps

        is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
        self.write(dumps(value, indent=self.style.terminal, ascii_only=not is_utf8), "\n")

    def _page(self, text: str) -> bool:
        """Show text in the user's pager. Return False if no pager could be run."""
        import shlex
        import subprocess

        from opencode_introspect.support import programs

        self._clear_progress()
        try:
            pager = os.environ.get("OCIN_PAGER", os.environ.get("PAGER", "less"))
            if os.name == "nt":  # There a backslash is part of a path, and escapes nothing.
                words = [word.strip('"') for word in shlex.split(pager, posix=False)]
            else:
                words = shlex.split(pager)
            if not (words and is_terminal(sys.stdin)):
                return False
            data = text.encode(sys.stdout.encoding, "ocin-ascii")
            options = f"{os.environ.get('LESS', '-FX')} -R"
            subprocess.run(
                [programs.require(words[0]), *words[1:]],
                input=data,
                env=programs.environment() | {"LESS": options},
                check=False,
            )
        except (OSError, ValueError):
            return False
        return True

    def _print_message(self, label: str, look: str, message: str) -> None:
        self._clear_progress()
        style = self._error_style
        line = style(label, look) + safe(message) if label else style(safe(message), look)
        print(line, file=sys.stderr, flush=True)

    def hint(self, message: str) -> None:
        self._print_message("", "dim", message)

    def warn(self, message: str) -> None:
        self._warnings += 1
        if self.max_warnings is None or self._warnings <= self.max_warnings:
            self._print_message("warning: ", "yellow", message)

    def error(self, message: str) -> None:
        self._print_message("error: ", "bold red", message)

    def ask(self, question: str) -> str:
        """Ask for a line of text. It is "" if there is no answer."""
        self._clear_progress()
        print(f"{safe(question)} ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip()

    def confirm(self, question: str, option: str) -> bool:
        """Ask a yes-or-no question. `option` is the command-line option that skips it."""
        self._clear_progress()
        print(f"{safe(question)} [y/N] ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline() if sys.stdin else ""
        if not answer:
            print(file=sys.stderr)
            raise InvalidInputError(
                f"There was no answer, so nothing was changed. To confirm, add {option}."
            )
        return answer.strip().lower() in ("y", "yes")

    def progress(self, task: str, done: int, total: int) -> None:
        """Draw a progress bar, if the work is slow and standard error is a terminal."""
        self._next_draw = self._next_draw or time.monotonic() + _QUIET_SECONDS
        if self._error_style.terminal and time.monotonic() >= self._next_draw:
            self._next_draw = time.monotonic() + _REDRAW_SECONDS
            share = min(done / max(total, 1), 1)
            bar = ("█" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "░")
            print(f"\r{task:18}{bar} {share:4.0%}", end="", file=sys.stderr, flush=True)
            self._bar_shown = True

    @property
    def can_preview(self) -> bool:
        """Whether results go to a terminal in which lines can be erased again."""
        return self.style.colour and self._error_style.colour

    def preview(self, lines: Iterable[str]) -> None:
        """Show the start of an unfinished result above the progress bar, until the next output."""
        shown = list(lines)[: terminal_size(sys.stderr)[1] - 1]
        self._clear_progress()
        text = "".join(f"{line}\n" for line in shown)
        print(f"{_WRAP_OFF}{text}{_WRAP_ON}", end="", file=sys.stderr, flush=True)
        self._previewed_lines = len(shown)
        self._next_draw = time.monotonic()

    def _clear_progress(self) -> None:
        """Erase the progress bar and the preview."""
        if self._bar_shown:
            self._bar_shown = False
            print("\r" + " " * (_BAR_WIDTH + 30) + "\r", end="", file=sys.stderr, flush=True)
        if self._previewed_lines:
            print(_ERASE_LINE_ABOVE * self._previewed_lines, end="", file=sys.stderr, flush=True)
            self._previewed_lines = 0

    def close(self) -> None:
        """Remove the progress bar, and say how many warnings were not printed."""
        self._clear_progress()
        if self.max_warnings is not None and self._warnings > self.max_warnings:
            self._print_message(
                "warning: ", "yellow", f"{self._warnings - self.max_warnings} more like these."
            )

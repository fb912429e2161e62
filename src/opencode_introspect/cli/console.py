"""Standard output and error: results on one, and everything else on the other."""

import io
import os
import sys
import time
from collections.abc import Iterable
from typing import Any, TextIO

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.render.terminal import Style, safe

_MOST_WARNINGS = 8
# Work that ends sooner than this needs no bar.
_QUIET_SECONDS = 0.3
_REDRAW_SECONDS = 0.1
_BAR_WIDTH = 24
# Encoding a huge answer whole would double the memory that it takes.
_WRITE_CHARACTERS = 1 << 20
# What stands in for our own ornaments where the terminal's encoding lacks them.
_PLAINER = {"…": "...", "·": "-", "─": "-", "│": "|", "└": "`", "▸": ">", "▶": ">", "✗": "x"}
_PLAINER |= {"█": "#", "░": ".", "✓": "v"}


def _plainer(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    missing = error.object[error.start : error.end]
    return "".join(_PLAINER.get(character, "?") for character in missing), error.end


def _style_of(stream: TextIO) -> Style:
    if not stream.isatty():
        return Style()
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    if colour and os.name == "nt":
        os.system("")  # This switches a Windows console to ANSI codes.
    return Style(colour, terminal_size(stream)[0], terminal=True)


def terminal_size(stream: TextIO) -> tuple[int, int]:
    try:
        columns, lines = os.get_terminal_size(stream.fileno())
    except (OSError, ValueError):
        columns = lines = 0
    chosen = os.environ.get("COLUMNS", "")
    return (int(chosen) if chosen.isdecimal() else 0) or columns or 80, lines or 24


class Console:
    def __init__(self) -> None:
        import codecs

        codecs.register_error("ocin-plainer", _plainer)
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                # On Windows a pipe would get the ANSI code page, which lacks most scripts.
                is_ansi = os.name == "nt" and not os.environ.get("PYTHONIOENCODING")
                stream.reconfigure(encoding="utf-8" if is_ansi else None, errors="ocin-plainer")
        self.style = _style_of(sys.stdout)
        self._error_style = _style_of(sys.stderr)
        self._warnings = 0
        self._next_draw: float | None = None
        self._bar_shown = False

    def write(self, text: str, end: str = "") -> None:
        """Print a result as it is."""
        self._clear_bar()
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
        from opencode_introspect.render.as_json import dumps

        is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
        self.write(dumps(value, indent=self.style.terminal, ascii_only=not is_utf8), "\n")

    def _page(self, text: str) -> bool:
        import shlex
        import subprocess

        from opencode_introspect.support import programs

        self._clear_bar()
        try:
            pager = os.environ.get("OCIN_PAGER", os.environ.get("PAGER", "less"))
            if os.name == "nt":  # There a backslash is part of a path, and escapes nothing.
                words = [word.strip('"') for word in shlex.split(pager, posix=False)]
            else:
                words = shlex.split(pager)
            if not (words and sys.stdin.isatty()):
                return False
            data = text.encode(sys.stdout.encoding, "ocin-plainer")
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

    def _say(self, label: str, look: str, message: str) -> None:
        self._clear_bar()
        style = self._error_style
        line = style(label, look) + safe(message) if label else style(safe(message), look)
        print(line, file=sys.stderr, flush=True)

    def hint(self, message: str) -> None:
        self._say("", "dim", message)

    def warn(self, message: str) -> None:
        self._warnings += 1
        if self._warnings <= _MOST_WARNINGS:
            self._say("warning: ", "yellow", message)

    def error(self, message: str) -> None:
        self._say("error: ", "bold red", message)

    def confirm(self, question: str, option: str) -> bool:
        """Ask for a yes. `option` is how to give it beforehand."""
        self._clear_bar()
        print(f"{safe(question)} [y/N] ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline() if sys.stdin else ""
        if not answer:
            print(file=sys.stderr)
            raise InvalidInputError(
                f"Nobody answered, so nothing was changed. To agree, add {option}."
            )
        return answer.strip().lower() in ("y", "yes")

    def progress(self, task: str, done: int, total: int) -> None:
        self._next_draw = self._next_draw or time.monotonic() + _QUIET_SECONDS
        if self._error_style.terminal and time.monotonic() >= self._next_draw:
            self._next_draw = time.monotonic() + _REDRAW_SECONDS
            share = min(done / max(total, 1), 1)
            bar = ("█" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "░")
            print(f"\r{task:18}{bar} {share:4.0%}", end="", file=sys.stderr, flush=True)
            self._bar_shown = True

    def _clear_bar(self) -> None:
        if self._bar_shown:
            self._bar_shown = False
            print("\r" + " " * (_BAR_WIDTH + 30) + "\r", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        self._clear_bar()
        if self._warnings > _MOST_WARNINGS:
            self._say("warning: ", "yellow", f"{self._warnings - _MOST_WARNINGS} more like these.")

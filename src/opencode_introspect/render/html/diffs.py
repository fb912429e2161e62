"""A diff as numbered, coloured rows, with the changed stretch of an edited line marked."""

import re
from itertools import groupby, pairwise
from typing import NamedTuple

from markupsafe import Markup

from opencode_introspect.model import paths
from opencode_introspect.model.session import FileAction
from opencode_introspect.render.html.code import Line, lexed, line_html
from opencode_introspect.render.terminal import safe

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})")
_KINDS = {"+": "added", "-": "removed", " ": "same", "": "same"}


class DiffRow(NamedTuple):
    #: `added`, `removed`, `same` or `note`.
    kind: str
    #: In the new file; for a removed line, in the old one. None where the diff does not tell.
    number: int | None
    html: Markup


def rows(file: FileAction) -> list[DiffRow]:
    raw = safe(file.diff).rstrip("\n").split("\n") if file.diff else []
    kinds = [_KINDS.get(line[:1], "note") for line in raw]
    texts = ["" if kind == "note" else line[1:] for kind, line in zip(kinds, raw, strict=True)]
    lines = lexed("\n".join(texts), paths.last_name(file.path).rpartition(".")[2])
    changes = _changes(kinds, texts)
    found = []
    old, new = 1, 1
    numbered = file.action == "write"
    for n, kind in enumerate(kinds):
        if kind != "note":
            number = old if kind == "removed" else new
            found.append(
                DiffRow(kind, number if numbered else None, _html(lines[n], changes.get(n)))
            )
            old, new = old + (kind != "added"), new + (kind != "removed")
            continue
        if hunk := _HUNK.match(raw[n]):
            old, new, numbered = int(hunk[1]), int(hunk[2]), True
        if found or not hunk:  # The numbers say all that a first hunk's header would.
            found.append(DiffRow(kind, None, line_html([("", raw[n])])))
    return found


def _changes(kinds: list[str], texts: list[str]) -> dict[int, tuple[int, int]]:
    """Where lines were replaced one for one, the stretch of each that differs."""
    runs = [(kind, list(run)) for kind, run in groupby(range(len(kinds)), kinds.__getitem__)]
    found: dict[int, tuple[int, int]] = {}
    for (first, before), (second, after) in pairwise(runs):
        if (first, second) == ("removed", "added") and len(before) == len(after):
            for pair in zip(before, after, strict=True):
                sides = [texts[n] for n in pair]
                head = _shared(*sides)
                tail = _shared(*(side[head:][::-1] for side in sides))
                if head + tail > max(map(len, sides)) // 3:
                    found |= {n: (head, len(texts[n]) - tail) for n in pair}
    return found


def _shared(one: str, other: str) -> int:
    """How many characters both start with."""
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _html(line: Line, change: tuple[int, int] | None) -> Markup:
    if change is None or change[0] == change[1]:
        return line_html(line)
    before, inside, after = (
        line_html(_slice(line, *span)) for span in pairwise((0, *change, 2**62))
    )
    return Markup("{}<b>{}</b>{}").format(before, inside, after)


def _slice(line: Line, start: int, end: int) -> Line:
    pieces, place = [], 0
    for look, text in line:
        pieces.append((look, text[max(start - place, 0) : max(end - place, 0)]))
        place += len(text)
    return pieces

"""Turn a diff into numbered, highlighted rows. The changed part of an edited line is marked."""

import re
from itertools import groupby, pairwise
from typing import NamedTuple

from markupsafe import Markup

from opencode_introspect.model import paths
from opencode_introspect.model.session import FileAction
from opencode_introspect.render.html.code import Line, highlight_lines, line_html
from opencode_introspect.render.terminal import safe

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})")
_KINDS = {"+": "added", "-": "removed", " ": "same", "": "same"}


class DiffRow(NamedTuple):
    #: `added`, `removed`, `same` or `note`.
    kind: str
    #: The line number in the new file, or for a removed line in the old one. None if unknown.
    number: int | None
    html: Markup


def rows(file: FileAction) -> list[DiffRow]:
    raw = safe(file.diff).rstrip("\n").split("\n") if file.diff else []
    kinds = [_KINDS.get(line[:1], "note") for line in raw]
    texts = ["" if kind == "note" else line[1:] for kind, line in zip(kinds, raw, strict=True)]
    lines = highlight_lines("\n".join(texts), paths.last_name(file.path).rpartition(".")[2])
    changed_spans = _changed_spans(kinds, texts)
    result = []
    old_number, new_number = 1, 1
    numbered = file.action == "write"
    for n, kind in enumerate(kinds):
        if kind != "note":
            number = old_number if kind == "removed" else new_number
            result.append(
                DiffRow(
                    kind, number if numbered else None, _marked_html(lines[n], changed_spans.get(n))
                )
            )
            if kind != "added":
                old_number += 1
            if kind != "removed":
                new_number += 1
            continue
        if hunk := _HUNK.match(raw[n]):
            old_number, new_number, numbered = int(hunk[1]), int(hunk[2]), True
        if result or not hunk:  # The line numbers make the first hunk's header needless.
            result.append(DiffRow(kind, None, line_html([("", raw[n])])))
    return result


def _changed_spans(kinds: list[str], texts: list[str]) -> dict[int, tuple[int, int]]:
    """Find the start and end of what changed in each line, by the line's index.

    This applies only where removed lines are followed by the same number of added lines.
    """
    runs = [(kind, list(run)) for kind, run in groupby(range(len(kinds)), kinds.__getitem__)]
    spans: dict[int, tuple[int, int]] = {}
    for (first, before), (second, after) in pairwise(runs):
        if (first, second) == ("removed", "added") and len(before) == len(after):
            for pair in zip(before, after, strict=True):
                sides = [texts[n] for n in pair]
                head = _common_prefix_length(*sides)
                tail = _common_prefix_length(*(side[head:][::-1] for side in sides))
                if head + tail > max(map(len, sides)) // 3:
                    spans |= {n: (head, len(texts[n]) - tail) for n in pair}
    return spans


def _common_prefix_length(one: str, other: str) -> int:
    """Count the characters that two strings start with in common."""
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _marked_html(line: Line, change: tuple[int, int] | None) -> Markup:
    """Render a line, with the span `change` in bold."""
    if change is None or change[0] == change[1]:
        return line_html(line)
    before, inside, after = (
        line_html(_slice(line, *span)) for span in pairwise((0, *change, 2**62))
    )
    return Markup("{}<b>{}</b>{}").format(before, inside, after)


def _slice(line: Line, start: int, end: int) -> Line:
    """Return the characters from `start` to `end` of a highlighted line."""
    pieces, offset = [], 0
    for css_class, text in line:
        pieces.append((css_class, text[max(start - offset, 0) : max(end - offset, 0)]))
        offset += len(text)
    return pieces

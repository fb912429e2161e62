"""Format tables as CSV that is safe to print and to open in a spreadsheet."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain

from opencode_introspect.render.as_json import iso
from opencode_introspect.render.terminal import safe

# The text before a formula. Some spreadsheets also split cells at `;` or a tab, skip blanks and
# quotes before the sign, or take the sign's full-width form.
_BEFORE_A_FORMULA = re.compile(
    r"""(?:\A[\s"\ufeff\u200b]*+|[;\t][ "]*+)(?=[-=+@\uff0d\uff1d\uff0b\uff20])"""
)


def csv_lines(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Yield each CSV row, without its line end. Numbers stay numbers, and None is empty."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    for row in chain([headings], rows):
        writer.writerow(map(_cell, row))
        yield buffer.getvalue().removesuffix("\r\n")
        buffer.seek(0)
        buffer.truncate()


def _cell(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):  # `-inf` would read as a formula.
        return None
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, datetime):
        return iso(value)
    text = value.hex() if isinstance(value, bytes) else safe(str(value))
    return _BEFORE_A_FORMULA.sub(_insert_apostrophe, text)


def _insert_apostrophe(prefix: re.Match[str]) -> str:
    """Put an apostrophe where a cell starts, so that a spreadsheet treats it as text."""
    if prefix[0].startswith(";") or prefix.start():
        return f"{prefix[0][0]}'{prefix[0][1:]}"
    return "'" + prefix[0].replace("\t", "\t'")

"""Detect and cut JSON that is nested too deeply for recursive code."""

import re
from typing import Any

#: The deepest nesting that is kept. Real records have under 20 levels. Python allows 1,000 nested
#: calls, and one level can take several.
DEEPEST = 100
# In a longer record, counting the brackets takes longer than walking the parsed value.
_MAX_BYTES_TO_COUNT = 3000
_CUT_MARK = '"[nested too deeply to read]"'
# Strings are matched so that the brackets inside them are skipped.
_TOKEN = r'(?s)"(?:[^"\\]++|\\.)*+"?|(?P<open>[\[{])|(?P<close>[\]}])'


def is_too_deep(value: Any, source: bytes) -> bool:
    """Return whether `value`, parsed from `source`, has more than `DEEPEST` levels."""
    # Most records have too few brackets to be that deep.
    if len(source) < 2 * DEEPEST:
        return False
    if len(source) < _MAX_BYTES_TO_COUNT and source.count(b"{") + source.count(b"[") <= DEEPEST:
        return False
    level = [value]
    for _ in range(DEEPEST):
        level = [
            item
            for container in level
            for item in (container.values() if type(container) is dict else container)
            if type(item) is dict or type(item) is list
        ]
        if not level:
            return False
    return True


def cut(text: str, deepest: int = DEEPEST) -> str:
    """Replace each list or object that is nested deeper than `deepest` with a short note."""
    pieces, kept_from, depth = [], 0, 0
    for token in re.finditer(_TOKEN, text):
        if token["open"]:
            depth += 1
            if depth == deepest + 1:
                pieces += [text[kept_from : token.start()], _CUT_MARK]
                kept_from = len(text)
        elif token["close"]:
            if depth == deepest + 1:
                kept_from = token.end()
            depth -= 1
    return "".join([*pieces, text[kept_from:]])

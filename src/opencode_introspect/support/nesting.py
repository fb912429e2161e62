"""Cut JSON that is nested too deeply for code that recurses."""

import re
from typing import Any

#: Real records are under 20 deep. Python stops at 1,000 calls, and a level can take several.
DEEPEST = 100
_CUT_MARK = '"[nested too deeply to read]"'
_TOKEN = r'(?s)"(?:[^"\\]++|\\.)*+"?|([\[{])|([\]}])'


def is_too_deep(value: Any, source: bytes) -> bool:
    """`source` is the JSON that gave `value`. Most have too few brackets to need a look."""
    if len(source) < 2 * DEEPEST or source.count(b"{") + source.count(b"[") <= DEEPEST:
        return False
    level = [value]
    for _ in range(DEEPEST):
        level = [
            item
            for holder in level
            for item in (holder.values() if type(holder) is dict else holder)
            if type(item) is dict or type(item) is list
        ]
        if not level:
            return False
    return True


def cut(text: str, deepest: int = DEEPEST) -> str:
    """JSON with a mark in place of each list or object that lies deeper than `deepest`."""
    pieces, kept_from, depth = [], 0, 0
    for token in re.finditer(_TOKEN, text):
        if token[1]:
            depth += 1
            if depth == deepest + 1:
                pieces += [text[kept_from : token.start()], _CUT_MARK]
                kept_from = len(text)
        elif token[2]:
            if depth == deepest + 1:
                kept_from = token.end()
            depth -= 1
    return "".join([*pieces, text[kept_from:]])

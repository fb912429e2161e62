"""Make a valid record of the proven start of a row whose end is lost, or may be another row's."""

import json
import re

from opencode_introspect.apps.opencode.values import parsed

_CUT_MARK = " [… the rest is lost]"
# Another cell may begin anywhere in a freed one. Its first bytes can pass for text, but a control
# character follows within this many.
_MOST_BYTES_BEFORE_CONTROL = 12
_TOKEN = re.compile(r'"(?:[^"\\]|\\u[0-9a-fA-F]{4}|\\[^u])*+("?)|[\[\]{},:]')
_CLOSERS = {"{": "}", "[": "]"}


def completed(start: bytes) -> bytes | None:
    """Close JSON that was cut off. A text that was cut ends in a mark. None if nothing is left."""
    plain = re.split(rb"[\x00-\x1f]", start, maxsplit=1)[0][:-_MOST_BYTES_BEFORE_CONTROL]
    text = re.split("[\udc80-\udcff]", plain.decode(errors="surrogateescape"), maxsplit=1)[0]
    closers, previous, best = "", "", ""
    for token in _TOKEN.finditer(text):
        mark = token[0][0]
        if mark in _CLOSERS:
            closers = _CLOSERS[mark] + closers
        elif mark in "]}":
            closers = closers[1:]
        elif mark == ",":
            best = text[: token.start()] + closers
        elif mark == '"' and not token[1]:
            if previous == ":" or closers.startswith("]"):  # It is a value, and not a name.
                best = text[: token.end()] + json.dumps(_CUT_MARK)[1:] + closers
            break
        previous = mark
    return best.encode() if parsed(best.encode()) else None

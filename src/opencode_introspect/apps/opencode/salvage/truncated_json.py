"""Turn the start of a row's JSON into valid JSON, when its end is lost or cannot be trusted."""

import json
import re

from opencode_introspect.support.json_values import parsed

_CUT_MARK = " [… the rest is lost]"
# Another cell can begin anywhere inside a deleted one. Its first bytes can look like text, but a
# control character follows within this many.
_MAX_BYTES_BEFORE_CONTROL = 12
_CONTROL_CHARACTER = rb"[\x00-\x1f]"
# What "surrogateescape" turns invalid UTF-8 into.
_INVALID_BYTE = "[\udc80-\udcff]"
# A string, whose closing quote may be missing, or a punctuation mark.
_TOKEN = re.compile(r'"(?:[^"\\]|\\u[0-9a-fA-F]{4}|\\[^u])*+(?P<closing_quote>"?)|[\[\]{},:]')
_CLOSERS = {"{": "}", "[": "]"}


def close_json(start: bytes) -> bytes | None:
    """Close the open string and brackets of truncated JSON. Return None if no value is left.

    A string that was cut ends in a note that says so.
    """
    text = _trusted_text(start)
    closers = ""  # The brackets that are still to be closed, innermost first.
    previous = ""
    closed = ""  # The longest valid JSON so far.
    for token in _TOKEN.finditer(text):
        first = token[0][0]
        if first in _CLOSERS:
            closers = _CLOSERS[first] + closers
        elif first in "]}":
            closers = closers[1:]
        elif first == ",":
            closed = text[: token.start()] + closers
        elif first == '"' and not token["closing_quote"]:
            is_value = previous == ":" or closers.startswith("]")
            if is_value:
                mark_and_quote = json.dumps(_CUT_MARK).removeprefix('"')
                closed = text[: token.end()] + mark_and_quote + closers
            break
        previous = first
    return closed.encode() if parsed(closed.encode()) else None


def _trusted_text(start: bytes) -> str:
    """Return the text before the first sign that something overwrote it."""
    before_control = re.split(_CONTROL_CHARACTER, start, maxsplit=1)[0]
    text = before_control[:-_MAX_BYTES_BEFORE_CONTROL].decode(errors="surrogateescape")
    return re.split(_INVALID_BYTE, text, maxsplit=1)[0]

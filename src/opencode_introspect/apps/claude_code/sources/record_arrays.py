"""Turn a transcript that was saved as one JSON array, as hooks do, back into JSON lines."""

import json
import re
from collections.abc import Iterator

#: The start of an array of objects, and the indent of the first one.
ARRAY_START = r"\s*\[\s*?(?P<indent>[ \t]*)(?=\{)"


def as_lines(text: str) -> Iterator[bytes]:
    """Yield a line for each item of an array. A damaged item is kept as it is, on one line."""
    start = re.match(ARRAY_START, text)
    if not start:
        return
    items = text[start.end() :].rstrip().removesuffix("]")
    # Each item is parsed alone, so that a damaged one does not hide the others.
    for item in re.split(rf",\r?\n{start['indent']}(?=\{{)", items):
        try:
            lines = [_compact(record) for record in json.loads(f"[{item}]")]
        except (ValueError, RecursionError):
            lines = ["".join(item.splitlines())]
        for line in lines:
            yield f"{line}\n".encode(errors="backslashreplace")  # JSON escapes a lone surrogate so.


def _compact(record: object) -> str:
    """Write a record as Claude Code does, so that it equals the line in the original file."""
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))

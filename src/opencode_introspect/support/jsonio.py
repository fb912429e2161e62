"""Parse and write JSON: with the standard library for small jobs, and msgspec for large ones."""

import json
from codecs import BOM_UTF8
from collections.abc import Callable
from typing import Any

# msgspec takes 25 ms to import, and saves that time on about this many bytes. It also parses bytes
# directly, while `json` first makes a string that can be four times as large.
_MSGSPEC_THRESHOLD_BYTES = 6_000_000

_msgspec_loads: Callable[[bytes], Any] | None = None
_msgspec_dumps: Callable[[Any], bytes] | None = None
_decode = json.JSONDecoder().decode
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def expect(size: int) -> None:
    """Prepare to handle about `size` bytes of JSON. If that is a lot, switch to msgspec."""
    global _msgspec_loads, _msgspec_dumps
    if size > _MSGSPEC_THRESHOLD_BYTES and _msgspec_loads is None:
        import msgspec

        _msgspec_loads, _msgspec_dumps = msgspec.json.decode, msgspec.json.encode


def loads(data: bytes) -> Any:
    """Parse UTF-8 JSON. Raise `ValueError` if it is invalid, or `RecursionError` if too deep."""
    if len(data) > _MSGSPEC_THRESHOLD_BYTES:
        expect(len(data))
    if _msgspec_loads:
        try:
            return _msgspec_loads(data)
        except ValueError:
            pass  # msgspec refuses lone surrogates, which JavaScript writes.
    return _decode(data.removeprefix(BOM_UTF8).decode(errors="surrogatepass"))


def dumps(value: Any) -> bytes:
    """Return a value as compact UTF-8 JSON."""
    if _msgspec_dumps:
        try:
            return _msgspec_dumps(value)
        except (TypeError, ValueError):
            pass
    return _encode(value).encode()

"""Encode and decode the text of a prompt in the index."""

from opencode_introspect.support import compression

# A shorter text does not get smaller.
_MIN_COMPRESSED_LENGTH = 200


def encode(text: str) -> str | bytes | None:
    """Return a short text as it is, a long one compressed, and None for an empty one."""
    data = text.strip().encode(errors="replace")
    if len(data) < _MIN_COMPRESSED_LENGTH:
        return data.decode() or None
    return compression.compress([data])


def decode(stored: str | bytes) -> str:
    return stored if isinstance(stored, str) else compression.decompress(stored).decode()

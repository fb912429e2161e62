"""Shorten a text to its start."""

# Where a text has no space this near its cut, it is cut after a character that no key has.
_LONGEST_WORD = 80
_KEY_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=_.-"
_KEY_BLOCK = "-----BEGIN "


def start_of(text: str, length: int) -> str:
    """Put a text on one line, and cut it to at most `length` characters.

    The cut is between words, because half a secret could no longer be recognised and masked.
    """
    line = " ".join(text[: 8 * length].split())
    before_key, key_start, _ = line.partition(_KEY_BLOCK)
    if key_start and len(before_key) < length:  # Its lines would pass for words.
        return f"{before_key}…"
    if len(line) <= length and len(text) <= 8 * length:
        return line
    kept = line[: length - 1].rstrip(_KEY_CHARACTERS)
    space = line.rfind(" ", max(length - _LONGEST_WORD, 0), length)
    return f"{line[:space] if space > 0 else kept}…"

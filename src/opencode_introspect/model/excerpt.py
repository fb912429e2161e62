"""Shorten a text to its start."""

# Where a text has no space this near its cut, it is cut inside a word.
_LONGEST_WORD = 80


def start_of(text: str, length: int) -> str:
    """Put a text on one line, and cut it to at most `length` characters.

    The cut is between words, because half a secret could no longer be recognised and masked.
    """
    line = " ".join(text[: 8 * length].split())
    if len(line) <= length and len(text) <= 8 * length:
        return line
    kept = line[: length - 1]
    space = line.rfind(" ", max(length - _LONGEST_WORD, 0), length)
    return f"{line[:space] if space > 0 else kept}…"

"""Shorten a text to its start, without cutting a secret in half. Half a secret cannot be masked."""

# Where a text has no space this near its cut, it is cut after a character that no key has.
_LONGEST_WORD = 80
_KEY_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=_.-"
_KEY_BLOCK = "-----BEGIN "


def cut_between_words(text: str, length: int) -> str:
    """Cut a text to at most `length` characters. Its layout stays, since masking relies on that."""
    before_key, key_start, _ = text[: length + len(_KEY_BLOCK) - 1].partition(_KEY_BLOCK)
    if key_start:  # The key's lines would pass for words.
        return f"{before_key}…"
    if len(text) <= length:
        return text
    space = max(text.rfind(blank, max(length - _LONGEST_WORD, 0), length) for blank in " \n")
    kept = text[:space] if space > 0 else text[: length - 1].rstrip(_KEY_CHARACTERS)
    return f"{kept}…"


def start_of(text: str, length: int) -> str:
    """Put a text on one line, and cut it to at most `length` characters."""
    # White space may take up most of a text, so much more than `length` is looked at.
    return cut_between_words(" ".join(cut_between_words(text, 8 * length).split()), length)

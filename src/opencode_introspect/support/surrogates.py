"""Remove lone surrogates. JSON and command lines can hold them, but SQLite and UTF-8 cannot."""


def replace_surrogates(text: str) -> str:
    """Return a text with `?` in place of each lone surrogate."""
    return text if text.isascii() else text.encode(errors="replace").decode()

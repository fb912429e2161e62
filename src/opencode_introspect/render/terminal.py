"""Text for a terminal: made harmless, coloured and measured."""

import re
from typing import NamedTuple

from opencode_introspect.model.escapes import shown

_CODES = {"bold": 1, "dim": 2, "italic": 3, "red": 31, "green": 32, "yellow": 33, "blue": 34}
_CODES |= {"magenta": 35, "cyan": 36}
# Control characters, the marks that reorder text, and halves of surrogate pairs.
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def safe(text: str) -> str:
    """Session text in a form that a terminal shows and does not act on."""
    if text.isprintable() or text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return re.sub(_CONTROLS, "\ufffd", shown(text))


def one_line(text: str) -> str:
    return " ".join(safe(text).split())


def width_of(text: str) -> int:
    """How many columns a line without colour takes."""
    if text.isascii():
        return len(text)
    from unicodedata import category, east_asian_width

    return sum(
        0 if category(c) in ("Mn", "Me", "Cf") else 1 + (east_asian_width(c) in "WF") for c in text
    )


def clip(text: str, width: int) -> str:
    """Shorten a line without colour to fit."""
    if len(text) <= 2 * width and width_of(text) <= width:
        return text
    text = text[: max(width - 1, 0)]
    while text and width_of(text) >= width:
        text = text[:-1]
    return text + "…"


class Style(NamedTuple):
    """What the place that text goes to can do."""

    colour: bool = False
    width: int = 100
    #: A person is looking at it.
    terminal: bool = False

    def __call__(self, text: str, look: str) -> str:
        """Colour text that is already safe. `look` is names such as `bold red`."""
        if not (self.colour and text and look):
            return text
        return f"\x1b[{';'.join(str(_CODES[name]) for name in look.split())}m{text}\x1b[0m"

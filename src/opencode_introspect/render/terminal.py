"""Make text safe for a terminal, colour it, and measure its width."""

import re
from typing import NamedTuple

from opencode_introspect.model.escapes import strip_escapes

_ANSI_CODES = {
    "bold": 1,
    "dim": 2,
    "italic": 3,
    "red": 31,
    "green": 32,
    "yellow": 33,
    "blue": 34,
    "magenta": 35,
    "cyan": 36,
}
# Control characters, the marks that reorder text, and halves of surrogate pairs.
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
# A character that is neither ASCII nor one of ocin's own symbols, which are all one column wide.
_UNKNOWN_WIDTH = "[^\x00-\x7f…·└│█░]"


def safe(text: str) -> str:
    """Remove or replace the characters that a terminal would act on."""
    if text.isprintable() or text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return re.sub(_CONTROLS, "\ufffd", strip_escapes(text))


def one_line(text: str) -> str:
    """Make text safe, and collapse its whitespace to single spaces."""
    return " ".join(safe(text).split())


def width_of(text: str) -> int:
    """Count the terminal columns that a line takes. The line must have no colour codes."""
    if text.isascii() or not re.search(_UNKNOWN_WIDTH, text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def clip(text: str, width: int) -> str:
    """Cut a line to `width` columns, ending in `…`. The line must have no colour codes."""
    if len(text) <= 2 * width and width_of(text) <= width:
        return text
    text = text[: max(width - 1, 0)]
    while text and width_of(text) >= width:
        text = text[:-1]
    return text + "…"


class Style(NamedTuple):
    """The colour support and the width of an output. Call it to colour text."""

    colour: bool = False
    width: int = 100
    #: The output is a terminal, not a pipe or a file.
    terminal: bool = False

    def __call__(self, text: str, look: str) -> str:
        """Colour text that is already safe. `look` is colour names, such as `bold red`."""
        if not (self.colour and text and look):
            return text
        return f"\x1b[{';'.join(str(_ANSI_CODES[name]) for name in look.split())}m{text}\x1b[0m"

"""Text as it is shown: without the escape codes that a terminal acts on.

Search, the terminal, exports and the viewer all use this, so they agree on what a text says.
"""

import re

#: The pattern of one escape sequence. A command string that is never closed stays as text, so
#: that it cannot hide what follows it.
SEQUENCE = (
    r"\x1b(?:"
    r"\[[0-?]{0,80}[ -/]{0,4}[@-~]"  # Colours, and moves of the cursor.
    r"|[\]P^_X][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # Command strings: links and window titles.
    r"|[()*+#%][0-~]"  # Character sets.
    r"|[78=>DEHMc]"  # Save the cursor, scroll, reset.
    r")"
)


def shown(text: str) -> str:
    """The text without escape sequences, and with a newline for every kind of line end."""
    if "\x1b" in text:
        text = re.sub(SEQUENCE, "", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text

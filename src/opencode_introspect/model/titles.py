"""Match what a user typed against the title of a session."""

import re

from opencode_introspect.model.session import Session

# The lower-case letters of Latin, Greek and Cyrillic. Other scripts may not separate their words.
_LETTERS = "a-z\u00df-\u052f"
_SHORTEST_WORD_START = 3


def is_title(title: str, name: str) -> bool:
    """Tell whether a name is the whole title, apart from case and spacing."""
    return title.casefold().split() == name.casefold().split()


def has_words(title: str, name: str, *, whole: bool) -> bool:
    """Tell whether a title has every word of a name, in any order and any case."""
    title, words = title.casefold(), name.casefold().split()
    return bool(words) and all(
        word in title and re.search(_word_pattern(word, whole=whole), title) for word in words
    )


def place_in(name: str, session: Session) -> str:
    """Return the place that a handle points to, or "" if `name` is no handle of this session."""
    place = name.strip().partition(":")[2]
    return "" if not place or has_words(session.title, name, whole=False) else place


def _word_pattern(word: str, *, whole: bool) -> str:
    """Build the pattern for a word of a title. Unless it is `whole`, more letters may follow."""
    inside_word = f"[0-9{_LETTERS}]"
    pattern = re.escape(word)
    if re.match(inside_word, word[0]):
        pattern = f"(?<!{inside_word}){pattern}"
    if re.match(inside_word, word[-1]):
        # Only a plain word is completed, so that a key cannot be guessed character by character.
        if not whole and word.isalpha() and len(word) >= _SHORTEST_WORD_START:
            pattern += f"[{_LETTERS}]*"
        pattern += f"(?!{inside_word})"
    return pattern

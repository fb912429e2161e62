"""Tell whether two texts are about the same thing, from the words that they share."""

import re

_COMMON_WORDS = frozenset(
    """this that with when have from there what error work working does doesn should also just still
    seem seems like look looks show showing correct correctly wrong broken anymore please
    really pretty the and but not now for are was can you its has get got see any all did out
    does will they them some after getting page app code file click properly""".split()
)
# With fewer of its words in common with the topic, a text may have them by chance.
_MIN_SHARE_ON_TOPIC = 0.3


def is_about(text: str, topic: str, share: float = _MIN_SHARE_ON_TOPIC) -> bool:
    words = _long_words(text)
    return len(words & _long_words(topic)) > share * len(words)


def _long_words(text: str) -> set[str]:
    """Return the first letters of each meaningful word, so that typos and endings do not count."""
    return {
        word.removesuffix("s")[:6]
        for word in re.findall(r"[a-z]{3,}", text.lower())
        if word not in _COMMON_WORDS
    }

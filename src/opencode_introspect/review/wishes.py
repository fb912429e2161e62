"""Read what a prompt asks for or forbids. Only English is understood."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache

from opencode_introspect.review.prose import FEATURE_DESCRIPTION, sentences

_PROHIBITION = r"\b(?:do not|don'?t|never|without|must not|no(?! longer))\b[^,;]*"
#: The words that the rules look for in requests. A typo of one of them counts too.
_KEY_WORDS = "test tests write writing delete remove ignore disable revert dont need".split()
#: These are as close to a key word as a typo is, but mean something else.
_NOT_TYPOS = frozenset(
    """text texts rest best west nest tent tested tester latest attest white wrote remote done
    donut front don needs seed feed deed reverse reset enable waiting""".split()
)
# A longer prompt was pasted or generated, and has no typos worth the time.
_MAX_CORRECTED_LENGTH = 2500
_WANTS_NO_TESTS = re.compile(
    r"""(?ix)\b(?:no|not|do?n'?t|never|without|stop|skip)
    (?:\ (?:need|needs|want|write|writing|add|adding|create|creating|make|bother|with|any|for|to
        |more|unit|new|a|of|have|you|really|also|extra))*
    \ test(?:s|ing)?\b(?!\ (?:fail|pass|break|broke|run|ran|are|is|were|was|should|that|which
        |exist|cover|file|it\b|this|found|yet|and\ (?:see|check)))
    |\btests?\ (?:(?:is|are)\ not|aren'?t|isn'?t|not)\ (?:needed|necessary|required|wanted)"""
)
_ASKS_TO_UNDO = re.compile(
    r"""(?ix)\W*(?:\w+\W+){0,5}?
    (?:undo|revert|restore\ the\ (?:previous|old|original)
        |(?:roll|go)\ ?back|(?:put|change|set|roll)\ \w+\ back)\b
    (?!\ (?:button|feature|command|support|stack|history|function|logic|is|does))"""
)
_ASKS_FOR_MORE = re.compile(r"(?i)\b(?:and|then|but|instead|also|add|implement|fix|not|don'?t)\b")
_MAX_UNDO_LENGTH = 200


def requests(prompt: str, pattern: str = "") -> list[str]:
    """Return the sentences of a prompt that match a pattern, ignoring what they forbid.

    So "Do not delete it" does not match `delete`.
    """
    matching = []
    for sentence in _corrected_sentences(prompt):
        request = re.sub(rf"(?i){_PROHIBITION}|{FEATURE_DESCRIPTION}", "", sentence)
        if re.search(pattern, request, re.IGNORECASE):
            matching.append(request)
    return matching


def wants_no_tests(prompts: Iterable[str]) -> bool:
    """Tell whether the user has said that tests are not wanted."""
    return any(any(map(_WANTS_NO_TESTS.search, _corrected_sentences(text))) for text in prompts)


def only_asks_to_undo(prompt: str) -> bool:
    """Tell whether a prompt asks for nothing but to take a change back."""
    if len(prompt) > _MAX_UNDO_LENGTH:
        return False
    text = " ".join(_corrected_sentences(prompt))
    return bool(_ASKS_TO_UNDO.match(text)) and not _ASKS_FOR_MORE.search(text)


def _corrected_sentences(prompt: str) -> list[str]:
    """Split a prompt into sentences, and correct the typos of key words."""
    pieces = sentences(prompt.replace("```", ""))
    if len(prompt) > _MAX_CORRECTED_LENGTH:
        return pieces
    return [
        re.sub(r"\b[A-Za-z]{4,8}\b(?!')", lambda word: _corrected(word[0]), piece)
        for piece in pieces
    ]


@lru_cache(maxsize=4096)
def _corrected(typed: str) -> str:
    word = typed.lower()
    # A typo keeps the first letter, and swaps, drops, adds or changes one other.
    similar = [key for key in _KEY_WORDS if key[0] == word[0] and abs(len(key) - len(word)) <= 1]
    if word in _NOT_TYPOS or not similar:
        return typed
    return next(iter(get_close_matches(word, similar, n=1, cutoff=0.75)), typed)

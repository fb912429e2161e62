"""Recognise a password that is also an ordinary word in this history, such as a project's name.

Masking each use of such a word would ruin the text, and would also reveal the password.
"""

import re

from opencode_introspect.model.filters import Filters
from opencode_introspect.search.exact import find_matches
from opencode_introspect.search.matchers import LiteralMatcher
from opencode_introspect.search.results import Hit
from opencode_introspect.search.scope import Scope
from opencode_introspect.search.signing import sign_if_due
from opencode_introspect.secrets.repeats import is_distinctive
from opencode_introspect.workspace.workspace import Workspace

_LIKE_A_WORD = re.compile(rb"[A-Za-z][a-z0-9]{,6}|[A-Za-z][a-z_ -]{,24}")
_HITS_TO_SAMPLE = 200
_ENOUGH_USES = 3


def is_ordinary_word(workspace: Workspace, value: bytes) -> bool:
    """Tell whether a value is in a project's path, or is used several times as a word."""
    if not (is_distinctive(value) and _LIKE_A_WORD.fullmatch(value)):
        return False
    index, word = workspace.index, value.decode()
    if index.value("SELECT 1 FROM sessions WHERE instr(directory, ?)", (word,)):
        return True
    sign_if_due(index, workspace.reporter, eager=False)
    hits = find_matches(index, LiteralMatcher(word), Scope(Filters()), _HITS_TO_SAMPLE)
    return sum(_is_used_as_word(hit, word) for hit in hits) >= _ENOUGH_USES


def _is_used_as_word(hit: Hit, word: str) -> bool:
    """Tell whether a hit differs in case, has an ending or is in a path. A password never does."""
    start, end = hit.span
    following = hit.snippet[end : end + 1]
    return hit.snippet[start:end] != word or following.isalpha() or following in ("_", "/")

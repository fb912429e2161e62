"""Tell a password that is also an ordinary word in this history, such as a project's name.

Masking each use of such a word would ruin the text, and would give the password away too.
"""

import re

from opencode_introspect.model.filters import Filters
from opencode_introspect.search.block_scan import Scope
from opencode_introspect.search.exact import find_matches as search
from opencode_introspect.search.matchers import Literal
from opencode_introspect.search.results import Hit
from opencode_introspect.search.signing import sign_if_due
from opencode_introspect.secrets.repeats import is_worth_finding
from opencode_introspect.workspace.workspace import Workspace

_LIKE_A_WORD = re.compile(rb"[A-Za-z][a-z0-9]{,6}|[A-Za-z][a-z_ -]{,24}")
_SAMPLE, _ENOUGH_USES = 200, 3


def is_ordinary_word(workspace: Workspace, value: bytes) -> bool:
    if not (is_worth_finding(value) and _LIKE_A_WORD.fullmatch(value)):
        return False
    index, word = workspace.index, value.decode()
    if index.value("SELECT 1 FROM sessions WHERE instr(directory, ?)", (word,)):
        return True
    sign_if_due(index, workspace.reporter, eager=False)
    hits = search(index, Literal(word), Scope(Filters()), _SAMPLE)
    return sum(_is_used_as_word(hit, word) for hit in hits) >= _ENOUGH_USES


def _is_used_as_word(hit: Hit, word: str) -> bool:
    """A password is repeated exactly. A word changes case, takes endings and names folders."""
    start, end = hit.span
    following = hit.snippet[end : end + 1]
    return hit.snippet[start:end] != word or following.isalpha() or following in ("_", "/")

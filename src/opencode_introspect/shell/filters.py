"""Work out which lines of a command's output its pipeline lets through, as in `tsc | grep cart`."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from opencode_introspect.shell.invocation import Invocation

#: These may shorten or reorder output, but do not choose lines by what they say.
_NON_FILTERS = (
    "head",
    "tail",
    "cat",
    "tee",
    "select-object",
    "select",
    "out-string",
    "sort",
    "uniq",
)
_POWERSHELL_SEARCHERS = ("select-string", "sls")
_SEARCHERS = ("grep", "egrep", "rg", *_POWERSHELL_SEARCHERS)
_OPTIONS_WITH_NUMBER = ("-A", "-B", "-C", "-m", "-Context")
#: With one of these options, a search prints something other than the lines that match.
_PRINTS_NO_LINES = frozenset("cloq")


def filters_in(pipeline: Sequence[Invocation]) -> tuple[Invocation, ...]:
    """Return the commands of a pipeline that may drop a line because of what it says."""
    return tuple(call for call in pipeline if call.program not in _NON_FILTERS)


def lets_through(filters: Sequence[Invocation], line: str) -> bool | None:
    """Tell whether a line would pass all the filters. Return None if one is not understood."""
    answers = [_keeps(call, line) for call in filters]
    return None if None in answers else all(answers)


def only_hides(filters: Sequence[Invocation]) -> bool:
    """Tell whether filters drop some lines and keep the rest, as `grep -v tests/` does."""
    return bool(lets_through(filters, ""))


def _keeps(call: Invocation, line: str) -> bool | None:
    is_powershell = call.program in _POWERSHELL_SEARCHERS
    letters = "".join(word for word in call.arguments if re.fullmatch(r"-[a-zA-Z]{1,4}\d*", word))
    if call.program not in _SEARCHERS or not _PRINTS_NO_LINES.isdisjoint(letters):
        return None
    patterns = [
        word
        for before, word in zip(("", *call.arguments), call.arguments, strict=False)
        if not word.startswith("-") and before not in _OPTIONS_WITH_NUMBER
    ]
    if call.program == "grep" and {"E", "P"}.isdisjoint(letters):
        patterns = [_from_basic_syntax(pattern) for pattern in patterns]
    flags = "(?i)" if is_powershell or "i" in letters else ""
    pattern = _compiled(flags + "|".join(patterns)) if patterns else None
    if pattern is None:
        return None
    is_inverted = "v" in letters or "-NotMatch" in call.arguments
    return bool(pattern.search(line.encode(errors="replace"))) != is_inverted


def _from_basic_syntax(pattern: str) -> str:
    """Translate one of plain grep's patterns, in which `|` is a letter and `\\|` means "or"."""
    return re.sub(r"(\\?)([|(){}+?])", lambda sign: sign[2] if sign[1] else f"\\{sign[2]}", pattern)


@lru_cache(maxsize=64)
def _compiled(pattern: str) -> Any:
    """Compile a session's pattern with RE2, which no pattern can make slow. None if it is wrong."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern.encode(errors="replace"), options)
    except re2.error:
        return None

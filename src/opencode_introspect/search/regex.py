"""Match a regular expression. RE2 does it, because no pattern can make RE2 slow."""

import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import re2

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.search import blocks
from opencode_introspect.search.matchers import Match, OpenedBlock, Span
from opencode_introspect.search.signatures import Requirement

# These anchor a match to the start or end of a text, so each field must be searched alone.
_TEXT_ANCHORS = r"\\[AzZ]|\(\?[a-zA-Z]*-[a-zA-Z]*m"
# RE2 and Python both accept these, and read them differently.
_READ_DIFFERENTLY = r"\[:|\\[0-9]"
# A word character and another one. A pattern can tell no more about the text beside its match.
_ANY_NEIGHBOUR = (b"a", b"-")


class Pattern:
    """A `Matcher` for a regular expression."""

    def __init__(self, pattern: str, *, case_sensitive: bool = False) -> None:
        options = re2.Options()
        options.case_sensitive = case_sensitive
        options.log_errors = False
        options.never_capture = True
        options.max_mem = 64 << 20
        try:
            self._regex = re2.compile(b"(?m)" + blocks.encode(pattern), options)
        except re2.error as error:
            cause = error.args[0]
            cause = cause.decode(errors="replace") if isinstance(cause, bytes) else cause
            raise InvalidInputError(
                f"{pattern!r} is not a valid regular expression: {cause.replace('(?m)', '')}. The "
                "syntax is RE2's, without lookaround or backreferences. To search for the "
                "literal text, leave out --regex."
            ) from None
        self._has_text_anchors = bool(re.search(_TEXT_ANCHORS, pattern))
        self.requirement = _requirement(pattern)

    def matches(self, block: OpenedBlock) -> Iterator[Match]:
        def find(start: int) -> int:
            match = self._regex.search(block.text, start)
            return int(match.start()) if match else -1

        for field in block.fields if self._has_text_anchors else block.fields_from(find):
            if match := self.first(block, field, [(field.start, field.end)]):
                yield field, *match

    def first(self, block: OpenedBlock, field: blocks.Field, spans: Sequence[Span]) -> Span | None:
        for start, end in spans:
            # Hidden text may be beside a span. A match must not depend on what that text is, or
            # `\b`, `^` and `$` would tell something about it.
            text = block.text[start:end]
            matches = [
                self._search_between(before, text, after)
                for before in (_ANY_NEIGHBOUR if start > field.start else (b"",))
                for after in (_ANY_NEIGHBOUR if end < field.end else (b"",))
            ]
            if matches[0] and all(matches):
                return start + matches[0][0], start + matches[0][1]
        return None

    def _search_between(self, before: bytes, text: bytes, after: bytes) -> Span | None:
        """Find the first match in `text`, when it has these neighbours."""
        match = self._regex.search(before + text + after, len(before), len(before) + len(text))
        return (match.start() - len(before), match.end() - len(before)) if match else None


def _requirement(pattern: str) -> Requirement:
    """Find the literal text that every match contains. RE2 cannot tell, so use Python's parser."""
    if re.search(_READ_DIFFERENTLY, pattern):
        return ()
    try:
        with warnings.catch_warnings(action="ignore"):
            return _required(re._parser.parse(pattern))  # type: ignore[attr-defined]
    except (re.error, AttributeError, OverflowError, RecursionError):
        return ()


def _required(nodes: Any) -> Requirement:
    """Collect the required text from a parsed pattern."""
    required: list[bytes | list[Requirement]] = []
    literal = ""
    for operator, argument in [*nodes, ("END", nodes)]:
        name = str(operator)
        if name == "LITERAL":
            literal += chr(argument)
            continue
        if literal:
            required.append(blocks.encode(literal.casefold()))
            literal = ""
        if name == "SUBPATTERN" or (name in ("MAX_REPEAT", "MIN_REPEAT") and argument[0] > 0):
            required += _required(argument[-1])
        elif name == "BRANCH":
            required.append(list(map(_required, argument[1])))
    return tuple(required)

"""Regular expressions, by RE2, which takes linear time whatever the pattern."""

import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import re2

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.search import blocks
from opencode_introspect.search.matchers import Match, OpenedBlock, Span
from opencode_introspect.search.signatures import Requirement

# With these, what matches in one text may not match in the block around it.
_TEXT_ANCHORS = r"\\[AzZ]|\(\?[a-zA-Z]*-[a-zA-Z]*m"
# RE2 and Python both accept these, and read them differently.
_READ_DIFFERENTLY = r"\[:|\\[0-9]"


class Pattern:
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
                "syntax is RE2's, without lookaround or backreferences. To find the text as it "
                "stands, leave out --regex."
            ) from None
        self._by_field = bool(re.search(_TEXT_ANCHORS, pattern))
        self.requirement = _requirement(pattern)

    def matches(self, block: OpenedBlock) -> Iterator[Match]:
        def find(start: int) -> int:
            found = self._regex.search(block.text, start)
            return int(found.start()) if found else -1

        for field in block.fields if self._by_field else block.fields_from(find):
            if found := self.first(block, field, [(field.start, field.end)]):
                yield field, *found

    def first(self, block: OpenedBlock, field: blocks.Field, spans: Sequence[Span]) -> Span | None:
        # Anchors go by the whole text. If `$` held at a stretch's end, `a=$|a=guess` would be a
        # hit just when the guess got the field past `matches`.
        text = block.text[field.start : field.end]
        for start, end in spans:
            if found := self._regex.search(text, start - field.start, end - field.start):
                return field.start + found.start(), field.start + found.end()
        return None


def _requirement(pattern: str) -> Requirement:
    """The literal text that any match has. RE2 does not tell, so Python's parser is asked."""
    if re.search(_READ_DIFFERENTLY, pattern):
        return ()
    try:
        with warnings.catch_warnings(action="ignore"):
            return _required(re._parser.parse(pattern))  # type: ignore[attr-defined]
    except (re.error, AttributeError, OverflowError, RecursionError):
        return ()


def _required(nodes: Any) -> Requirement:
    found: list[bytes | list[Requirement]] = []
    run = ""
    for operator, argument in chain(nodes, [("END", nodes)]):
        name = str(operator)
        if name == "LITERAL":
            run += chr(argument)
            continue
        if run:
            found.append(blocks.encode(run.casefold()))
            run = ""
        if name == "SUBPATTERN" or (name in ("MAX_REPEAT", "MIN_REPEAT") and argument[0] > 0):
            found += _required(argument[-1])
        elif name == "BRANCH":
            found.append(list(map(_required, argument[1])))
    return tuple(found)

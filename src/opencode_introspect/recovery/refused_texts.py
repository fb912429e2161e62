"""Decide how the texts of a refused history must change, whichever app holds them."""

import re
from collections.abc import Sequence

from opencode_introspect.recovery.refusals import Refusal

#: A text is cut to the first of these lengths that is enough.
KEPT_LENGTHS = (4000, 1000, 200)
#: A low estimate, so that a shortened history surely fits, with room for a summary and a reply.
CHARACTERS_PER_TOKEN = 2
#: A pattern for half of a character, which no provider accepts.
LONE_SURROGATE = "[\ud800-\udfff]"


def valid_name(name: str) -> str:
    """Replace the characters that a tool's name or a call's id may not have."""
    return re.sub("[^a-zA-Z0-9_-]", "_", name)


def bad_characters(refusal: Refusal) -> str:
    """Return a pattern for halves of characters, and for NULs or special tokens if named."""
    pattern = LONE_SURROGATE
    if re.search("null|u0000", refusal.text, re.IGNORECASE):
        pattern += "|\0"
    if "special token" in refusal.text:
        pattern += r"|<\|(?=\w+\|>)"
    return pattern


def context_excess(size: int, *, tokens: float) -> float:
    """Return how many of a history's characters must go, so that it fits a context."""
    # The refusal proves that it is too large, even where the estimate says that it fits.
    return size - min(tokens * CHARACTERS_PER_TOKEN, size / 2)


def request_excess(size: int, refusal: Refusal) -> float:
    """Return how many bytes must go to halve a request, or to bring it under the limit."""
    return size - min((refusal.limit or size) * 0.8, size / 2)


# The next two take the lengths of the texts, the longest first. They return the new length of each
# text that must be cut, in the same order.


def cuts_for_limit(lengths: Sequence[int], limit: int | None) -> list[int]:
    """Cut the texts over a limit. If there is none, cut the longest."""
    over_limit = [length for length in lengths if limit and length > limit]
    return [KEPT_LENGTHS[0] for length in over_limit or lengths[:1] if length > 2 * KEPT_LENGTHS[0]]


def cuts_for_excess(lengths: Sequence[int], excess: float) -> list[int]:
    """Remove about `excess` characters, from as few texts as possible."""
    for kept in KEPT_LENGTHS:
        savings = [length - kept for length in lengths if length > 2 * kept]
        if sum(savings) >= excess:
            break
    cuts = []
    for saved in savings:
        if excess > 0:
            excess -= saved
            cuts.append(kept)
    return cuts


def shortened(whole: str, kept: int) -> str:
    """Keep a text's start and end, and say so in between."""
    note = f"[{len(whole) - kept:,} characters were removed here, to make the history fit.]"
    return f"{whole[: kept // 2]}\n{note}\n{whole[-kept // 2 :]}"

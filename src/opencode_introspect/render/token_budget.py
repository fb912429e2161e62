"""Estimate how many tokens a model counts in a text, without a tokenizer."""

import re
from itertools import islice
from math import ceil

# Roughly one token: a short word, one or two capitals, any other character, or some whitespace.
_TOKEN = re.compile(r" ?(?:[A-Z]?[a-z]{1,7}|[A-Z]{1,2}|\S)|\s{1,8}")
# MCP hosts also limit an answer's size in bytes, so a token never counts for more than this.
_BYTES_PER_TOKEN = 4


def tokens(text: str) -> int:
    """Estimate the number of tokens in a text."""
    _, matches = _TOKEN.subn("", text)
    return max(matches, ceil(len(text.encode()) / _BYTES_PER_TOKEN))


def fits(text: str, budget: int) -> bool:
    return len(text) <= budget * _BYTES_PER_TOKEN and tokens(text) <= budget


def cut_to_budget(text: str, budget: int, start: int = 0) -> str:
    """Return as much text from `start` as fits the budget.

    If the text must be cut, it is cut after a line or a word, where one ends near the limit.
    """
    budget = max(budget, 0)
    size = budget * _BYTES_PER_TOKEN
    piece = text[start : start + size].encode()[:size].decode(errors="ignore")
    if first_extra_token := next(islice(_TOKEN.finditer(piece), budget, None), None):
        piece = piece[: first_extra_token.start()]
    if start + len(piece) == len(text):
        return piece
    last_third = len(piece) * 2 // 3
    for separator in ("\n", " "):
        if (position := piece.rfind(separator, last_third)) >= 0:
            return piece[: position + 1]
    return piece

"""Measure text in a model's tokens, without a tokenizer."""

import re
from itertools import islice

# About what tokenizers make one token: a short word, a few capitals or digits, any other sign.
_TOKEN = re.compile(r" ?(?:[A-Z]?[a-z]{1,7}|[A-Z]{1,2}|\S)|\s{1,8}")
# However easy the text, hosts also count bytes.
_BYTES_PER_TOKEN = 4


def tokens(text: str) -> int:
    return max(_TOKEN.subn("", text)[1], -(-len(text.encode()) // _BYTES_PER_TOKEN))


def fits(text: str, budget: int) -> bool:
    return len(text) <= budget * _BYTES_PER_TOKEN and tokens(text) <= budget


def head(text: str, budget: int, start: int = 0) -> str:
    """As much from `start` on as fits. It ends with a line, or else a word, where one is near."""
    size = max(budget, 0) * _BYTES_PER_TOKEN
    taken = text[start : start + size].encode()[:size].decode(errors="ignore")
    if beyond := next(islice(_TOKEN.finditer(taken), max(budget, 0), None), None):
        taken = taken[: beyond.start()]
    if start + len(taken) == len(text):
        return taken
    near = len(taken) * 2 // 3
    return taken[: taken.rfind("\n", near) + 1 or taken.rfind(" ", near) + 1 or None]

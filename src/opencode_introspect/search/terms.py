"""Turn text into terms: the stems of its words, in lower case and without accents.

SQLite's FTS5 finds the words and stems them. This module first adds what FTS5 cannot see: the words
in an identifier, and those of scripts that are written without spaces.
"""

import re
import threading
from collections.abc import Iterator, Set
from itertools import pairwise

import apsw

#: The FTS5 tokenizer, followed by its arguments. Marks (`M*`) are the vowels of many scripts.
TOKENIZER = ("porter", "unicode61", "remove_diacritics", "2", "categories", "L* N* M*")

# The letters of Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean. Compiling this takes
# milliseconds, so it is used only on a text with one of their first bytes in UTF-8.
_UNSPACED_RUN = (
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff"
    "\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]+)"
)
_FIRST_BYTES = re.compile(rb"[\xe0\xe1\xe3-\xed\xef\xf0]")
# FTS5 would treat recent emoji, and the selector that follows many, as letters.
_EMOJI = re.compile("[\ufe0f\U0001f000-\U0001faff]")
# A capital that starts a word inside an identifier, as in `getUser` and `HTTPServer`.
_HUMP = re.compile(rb"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)(?=[a-z]{2}))")


class _Tokenizer(threading.local):
    def __init__(self) -> None:
        name, *arguments = TOKENIZER
        self.run = apsw.Connection(":memory:").fts5_tokenizer(name, arguments)


_tokenizer = _Tokenizer()


def for_indexing(text: bytes) -> bytes:
    """Rewrite a text so that FTS5 finds all its terms. Their order and number do not matter."""
    split = split_identifiers(text)
    # An identifier also counts as one word, so `user_name` and `userName` both give `username`.
    joined = text.replace(b"_", b"")
    if split != joined:
        text = split + b" " + b" ".join(set(joined.split()).difference(split.split()))
    if text.isascii():
        return text
    folded = _EMOJI.sub(" ", text.decode(errors="replace").casefold())
    pieces = [
        " ".join([*piece, *letter_pairs(piece)]) if is_unspaced else piece
        for piece, is_unspaced in split_by_script(folded)
    ]
    return " ".join(pieces).encode()


def split_by_script(text: str) -> list[tuple[str, bool]]:
    """Split a text into pieces, each with whether its script is written without spaces."""
    if not _FIRST_BYTES.search(text.encode(errors="replace")):
        return [(text, False)]
    return [(piece, n % 2 == 1) for n, piece in enumerate(re.split(_UNSPACED_RUN, text))]


def split_identifiers(text: bytes) -> bytes:
    """Put a space before each word inside a camel-case identifier."""
    return _HUMP.sub(lambda capital: b" " + capital[0], text)


def starts_word(text: bytes, position: int) -> bool:
    """Whether an ASCII letter or digit is the first of a word, or of a word in an identifier."""
    return not text[position - 1 : position].isalnum() or bool(_HUMP.match(text, position))


def letter_pairs(run: str) -> list[str]:
    """List the overlapping pairs of letters, which stand for words where no spaces divide them."""
    return [first + second for first, second in pairwise(run)]


def stems(text: bytes) -> list[str]:
    """List the stem of each word, as FTS5 does."""
    tokens = _tokenizer.run(
        text, apsw.FTS5_TOKENIZE_DOCUMENT, None, include_offsets=False, include_colocated=False
    )
    return list(map(str, tokens))


def of_text(text: bytes) -> set[str]:
    """Return the terms under which the index lists a text."""
    return set(stems(for_indexing(text)))


def of_tokens(tokens: Set[str]) -> Iterator[tuple[str, str]]:
    """Yield each of some single words or identifiers with each of its terms."""
    # A plain word has one term. Stemming those together is several times as fast.
    plain = [t for t in tokens if t.isascii() and t.isalpha() and (t.islower() or t.istitle())]
    yield from zip(plain, stems(" ".join(plain).encode()), strict=True)
    for token in tokens - set(plain):
        yield from ((token, term) for term in of_text(token.encode()))

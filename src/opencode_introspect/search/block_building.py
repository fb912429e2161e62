"""Put the searchable texts of some messages into blocks."""

from collections.abc import Iterable, Iterator
from itertools import count
from operator import sub
from typing import NamedTuple

from opencode_introspect.model.escapes import shown
from opencode_introspect.model.session import Message, Session
from opencode_introspect.model.times import millis
from opencode_introspect.search import blocks, layers, searchable_text
from opencode_introspect.search.blocks import SEPARATOR, encode
from opencode_introspect.search.results import Kind
from opencode_introspect.support import compression, jsonio

#: A text, and the fields of its `Field` from `message_id` to `order`.
_Text = tuple[str, str | None, str | None, Kind, str | None, int, int]


class Block(NamedTuple):
    layer: int
    oldest: int
    newest: int
    size: int
    #: All its fields are simple.
    simple: bool
    fields: bytes
    text: bytes


def build(session: Session, messages: Iterable[Message]) -> Iterator[Block]:
    texts: dict[int, list[_Text]] = {layers.TALK: [], layers.WORK: []}
    order = count()
    for message in messages:
        time = millis(message.created)
        for part in message.parts:
            is_work = part.type in ("tool", "reasoning") and not part.questions
            layer = texts[layers.WORK if is_work else layers.TALK]
            for kind, text in searchable_text.of_part(session, message, part):
                if text:
                    layer.append((text, message.id, part.id, kind, part.tool, time, next(order)))
        for kind, text in searchable_text.of_message(message):
            if text:
                texts[layers.TALK].append((text, message.id, None, kind, None, time, next(order)))
    for number, held in texts.items():
        for share in _even_shares(held, layers.FULL_BLOCK_BYTES[number]):
            yield _block(number, share)


def title_block(session: Session) -> Block:
    time = millis(session.updated)
    texts: list[_Text] = [
        (text, None, None, kind, None, time, order)
        for order, (kind, text) in enumerate(searchable_text.of_session(session))
        if text
    ]
    return _block(layers.TITLE, texts)


def _even_shares(texts: list[_Text], most: int) -> Iterator[list[_Text]]:
    """A part's texts stay in one share, so that it is found once."""
    sizes = [len(text[0]) for text in texts]
    total = sum(sizes)
    share = total / (total // most + 1)
    start, filled = 0, 0.0
    for n, size in enumerate(sizes):
        if n > start and filled + size / 2 > share and texts[n][1:3] != texts[n - 1][1:3]:
            yield texts[start:n]
            start, filled = n, min(filled - share, 0)
        filled += size
    if texts:
        yield texts[start:]


def _block(layer: int, share: list[_Text]) -> Block:
    stored, *places, times, orders = zip(*share, strict=True)
    texts = list(map(shown, stored))
    encoded = list(map(encode, texts))
    sizes = list(map(len, encoded))
    simple = [text.isascii() or _folds_simply(text) for text in texts]
    pieces = [SEPARATOR] * (2 * len(encoded))
    pieces[::2] = encoded
    columns = [sizes, *places, _steps(times), _steps(orders), simple]
    return Block(
        layer,
        min(times),
        max(times),
        sum(sizes) + len(sizes) * len(SEPARATOR),
        all(simple),
        compression.compress([jsonio.dumps(columns)], level=1),
        compression.compress(pieces),
    )


def _steps(numbers: tuple[int, ...]) -> list[int]:
    """Each less the one before, which compresses better."""
    return list(map(sub, numbers, (0, *numbers)))


def _folds_simply(text: str) -> bool:
    size = blocks.WINDOW_BYTES
    pieces = (text[start : start + size] for start in range(0, len(text), size))
    return all(encode(piece.casefold()) == encode(piece).lower() for piece in pieces)

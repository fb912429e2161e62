"""Put the searchable texts of some messages into blocks."""

from collections.abc import Iterable, Iterator
from itertools import count, pairwise
from typing import NamedTuple

from opencode_introspect.model.escapes import strip_escapes
from opencode_introspect.model.session import Message, Session
from opencode_introspect.model.times import millis
from opencode_introspect.search import blocks, layers, searchable_text
from opencode_introspect.search.blocks import SEPARATOR, encode
from opencode_introspect.search.results import Kind
from opencode_introspect.support import compression, jsonio

#: A text, then `message_id, part_id, kind, tool, time, order` as in `Field`. There is one for every
#: text of the history, so it is a plain tuple for speed.
_Text = tuple[str, str | None, str | None, Kind, str | None, int, int]


class NewBlock(NamedTuple):
    """A block as the tables `blocks` and `block_data` store it."""

    layer: int
    oldest: int
    newest: int
    #: The size of the text before compression.
    size: int
    #: `bytes.lower` folds the case of all its texts correctly. Stored in the column `simple`.
    lower_is_enough: bool
    fields: bytes
    text: bytes


def build(session: Session, messages: Iterable[Message]) -> Iterator[NewBlock]:
    """Yield the blocks of the layers TALK and WORK for one pack's messages."""
    talk: list[_Text] = []
    work: list[_Text] = []
    order = count()
    for message in messages:
        time = millis(message.created)
        for part in message.parts:
            is_work = part.type in ("tool", "reasoning") and not part.questions
            texts = work if is_work else talk
            for kind, text in searchable_text.of_part(session, message, part):
                if text:
                    texts.append((text, message.id, part.id, kind, part.tool, time, next(order)))
        for kind, text in searchable_text.of_message(message):
            if text:
                talk.append((text, message.id, None, kind, None, time, next(order)))
    for layer, texts in ((layers.TALK, talk), (layers.WORK, work)):
        for chunk in _split_evenly(texts, layers.FULL_BLOCK_BYTES[layer]):
            yield _block(layer, chunk)


def title_block(session: Session) -> NewBlock:
    """Return the session's one block of the layer TITLE."""
    time = millis(session.updated)
    texts: list[_Text] = [
        (text, None, None, kind, None, time, order)
        for order, (kind, text) in enumerate(searchable_text.of_session(session))
        if text
    ]
    return _block(layers.TITLE, texts)


def _split_evenly(texts: list[_Text], max_size: int) -> Iterator[list[_Text]]:
    """Split texts into chunks of similar size. A part stays in one chunk, so it is found once."""
    sizes = [len(text[0]) for text in texts]
    total = sum(sizes)
    target = total / (total // max_size + 1)
    start, filled = 0, 0.0
    for n, size in enumerate(sizes):
        is_full = n > start and filled + size / 2 > target
        if is_full and texts[n][1:3] != texts[n - 1][1:3]:  # Another message or part begins.
            yield texts[start:n]
            start = n
            filled = min(filled - target, 0)  # The next chunk gets the room that this one left.
        filled += size
    if texts:
        yield texts[start:]


def _block(layer: int, chunk: list[_Text]) -> NewBlock:
    raw_texts, message_ids, part_ids, kinds, tools, times, orders = zip(*chunk, strict=True)
    texts = [strip_escapes(text) for text in raw_texts]
    encoded = [encode(text) for text in texts]
    sizes = [len(data) for data in encoded]
    lower_is_enough = [text.isascii() or _casefold_equals_lower(text) for text in texts]
    columns = [
        sizes,
        message_ids,
        part_ids,
        kinds,
        tools,
        _differences(times),
        _differences(orders),
        lower_is_enough,
    ]
    return NewBlock(
        layer=layer,
        oldest=min(times),
        newest=max(times),
        size=sum(sizes) + len(sizes) * len(SEPARATOR),
        lower_is_enough=all(lower_is_enough),
        fields=compression.compress([jsonio.dumps(columns)], level=1),
        text=compression.compress([piece for data in encoded for piece in (data, SEPARATOR)]),
    )


def _differences(numbers: tuple[int, ...]) -> list[int]:
    """Subtract from each number the one before it. The result compresses better."""
    return [number - previous for previous, number in pairwise((0, *numbers))]


def _casefold_equals_lower(text: str) -> bool:
    """Whether case folding changes only the ASCII letters of a text."""
    size = blocks.WINDOW_BYTES
    pieces = (text[start : start + size] for start in range(0, len(text), size))
    return all(encode(piece.casefold()) == encode(piece).lower() for piece in pieces)

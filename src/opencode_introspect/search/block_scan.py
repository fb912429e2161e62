"""Go through the blocks that a query cannot rule out, newest first."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import TypeVar

from opencode_introspect.index import catalog
from opencode_introspect.model.filters import Filters
from opencode_introspect.search import layers, signatures
from opencode_introspect.search.blocks import Field
from opencode_introspect.search.hits import Excerpt, excerpt
from opencode_introspect.search.matchers import BlockPlace, Match, Matcher, OpenedBlock, Span
from opencode_introspect.search.results import Kind
from opencode_introspect.search.signatures import Requirement
from opencode_introspect.support.database import CorruptError, Database

Found = TypeVar("Found")

# The share of all signatures up to which those that pass are listed.
_FEW = 1 / 8
# Most searches end within this much compressed text, before threads would repay their start.
_BYTES_BEFORE_THREADS = 3_000_000
_BYTES_PER_JOB = 500_000
# Opening a block this small is mostly Python's work, at which threads would only take turns.
_SMALL_BLOCK_BYTES = 8000

# Once glibc has freed something this large, it stops giving each block's memory back to the system
# and faulting it in again for the next, which slows a search by a fifth.
bytes(16_000_000)


#: A block's `simple`, `fields` and `text`, after its place.
_Loaded = tuple[BlockPlace, bool, bytes, bytes]


class Screen:
    """What a search may see of a text. This one hides nothing."""

    def visible(self, block: OpenedBlock, field: Field) -> list[Span]:
        """The stretches of a field in which a match counts."""
        return [(field.start, field.end)]

    def excerpt(self, block: OpenedBlock, field: Field, start: int, end: int) -> Excerpt:
        return excerpt(block.text, field, start, end)


class Scope:
    """Which texts a search looks at."""

    def __init__(
        self,
        filters: Filters,
        kinds: frozenset[Kind] | None = None,
        tool: str | None = None,
        screen: Screen | None = None,
    ) -> None:
        self.filters, self.kinds, self.tool = filters, kinds, tool
        self.screen = screen or Screen()

    def matches(self, matcher: Matcher, block: OpenedBlock) -> Iterator[Match]:
        """The first visible match in each field that is in scope."""
        for field, start, end in matcher.matches(block):
            if not self.has(field):
                continue
            visible = self.screen.visible(block, field)
            if visible == [(field.start, field.end)]:
                yield field, start, end
            elif found := matcher.first(block, field, visible):
                yield field, *found

    def has(self, field: Field) -> bool:
        return (
            (self.kinds is None or field.kind in self.kinds)
            and (self.tool is None or (field.tool or "").casefold() == self.tool.casefold())
            and self.filters.covers(field.time)
        )


def places(
    index: Database, requirement: Requirement, scope: Scope, among: Iterable[int] = layers.LAYERS
) -> Generator[BlockPlace, None, None]:
    """The blocks of some layers that may have a match. Call it inside `index.reading()`."""
    wanted = [str(n) for n in among if not scope.kinds or scope.kinds & layers.KINDS[n]]
    in_layers = f"layer IN ({', '.join(wanted)})"
    where, values = catalog.conditions(index, scope.filters)
    tests = [in_layers, catalog.during(scope.filters, "oldest", "newest")]
    if values:
        tests.append(f"session IN (SELECT number FROM sessions s WHERE {where})")
    passing = signatures.candidates(index, requirement, in_layers)
    flags = f"{passing:b}"[::-1]
    order = "newest"
    # Sorting a few is faster than walking all in order. With many, a search often ends early.
    if passing.bit_count() <= index.value("SELECT total(count) FROM segments") * _FEW:
        tests.append("(signature IS NULL OR signature IN (SELECT value FROM json_each(?)))")
        values.append(str([found.start() for found in re.finditer("1", flags)]))
        order = "+newest"
    sql = f"SELECT id, session, pack, newest, signature FROM blocks WHERE {' AND '.join(tests)}"
    with closing(index.stream(f"{sql} ORDER BY {order} DESC", values)) as rows:
        for *place, signature in rows:
            if signature is None or flags.startswith("1", signature):
                yield BlockPlace(*place)


def scan(
    index: Database, blocks: Iterable[BlockPlace], look: Callable[[OpenedBlock], Found]
) -> Generator[tuple[BlockPlace, Found], None, None]:
    """What `look` finds in each block."""

    def examine(job: list[_Loaded]) -> list[tuple[BlockPlace, Found]]:
        with index.unpacking():
            return [(block[0], look(OpenedBlock(*block))) for block in job]

    loaded, read = (_load(index, place) for place in blocks), 0
    for block in loaded:
        yield from examine([block])
        read += max(_size(block) - _SMALL_BLOCK_BYTES, 0)
        if read > _BYTES_BEFORE_THREADS:
            from opencode_introspect.support import parallel

            jobs = parallel.batched(loaded, _size, _BYTES_PER_JOB)
            with closing(parallel.in_threads(examine, jobs)) as results:
                for result in results:
                    yield from result


def _load(index: Database, place: BlockPlace) -> _Loaded:
    sql = "SELECT simple, fields, text FROM block_data WHERE id = ?"
    for simple, fields, text in index.rows(sql, (place.block,)):
        return place, simple, fields, text
    raise CorruptError(index.path, "a block is missing")


def _size(block: _Loaded) -> int:
    return len(block[-1])

"""Choose the blocks that may match a query, and scan them, newest first."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing
from typing import TypeVar

from opencode_introspect.index import conditions
from opencode_introspect.index.conditions import Condition
from opencode_introspect.model.filters import Filters
from opencode_introspect.search import layers, signatures
from opencode_introspect.search.blocks import Field
from opencode_introspect.search.hits import Excerpt, excerpt
from opencode_introspect.search.matchers import BlockRef, Match, Matcher, OpenedBlock, Span
from opencode_introspect.search.results import Hit, Kind
from opencode_introspect.search.signatures import Requirement
from opencode_introspect.support import jsonio
from opencode_introspect.support.database import CorruptError, Database

Result = TypeVar("Result")

# If at most this share of the signatures pass, their blocks are looked up directly.
_MAX_SHARE_TO_LOOK_UP = 1 / 8
# Most searches end within this much compressed text, so starting threads would only slow them.
_BYTES_BEFORE_THREADS = 3_000_000
_BYTES_PER_JOB = 500_000
# Opening a block this small is mostly Python code, which threads cannot speed up.
_SMALL_BLOCK_BYTES = 8000

# Allocating and freeing this much raises glibc's mmap threshold. Otherwise glibc returns each
# block's memory to the system and requests it again, which slows a search by a fifth.
bytes(16_000_000)


#: The arguments of `OpenedBlock`. The last is the compressed text.
StoredBlock = tuple[BlockRef, bool, bytes, bytes]


class Screen:
    """Decides what a search may see. This one hides nothing; a subclass hides secrets."""

    def visible(self, block: OpenedBlock, field: Field) -> list[Span]:
        """List the spans of a field in which a match counts."""
        return [(field.start, field.end)]

    def excerpt(self, block: OpenedBlock, field: Field, start: int, end: int) -> Excerpt:
        return excerpt(block.text, field, start, end)

    def finish(self, hits: list[Hit]) -> list[Hit]:
        """Prepare the final hits to be shown."""
        return hits


class Scope:
    """The texts that a search covers."""

    def __init__(
        self,
        filters: Filters,
        kinds: frozenset[Kind] | None = None,
        tool: str | None = None,
        screen: Screen | None = None,
    ) -> None:
        self.filters, self.kinds, self.tool = filters, kinds, tool
        self.screen = screen or Screen()
        self.may_hide_text = screen is not None

    def matches(self, matcher: Matcher, block: OpenedBlock) -> Iterator[Match]:
        """Yield the first visible match in each field that is in scope."""
        for field, start, end in matcher.matches(block):
            if not self.has(field):
                continue
            visible = self.screen.visible(block, field)
            if visible == [(field.start, field.end)]:
                yield field, start, end
            elif span := matcher.first(block, field, visible):
                yield field, *span

    def matching_parts(self, matcher: Matcher, block: OpenedBlock) -> Iterable[Match]:
        """Return the first match in each part. A part can have several fields."""
        by_part: dict[tuple[str | None, str | None], Match] = {}
        for field, start, end in self.matches(matcher, block):
            by_part.setdefault((field.message_id, field.part_id), (field, start, end))
        return by_part.values()

    def has(self, field: Field) -> bool:
        """Whether a field is of a wanted kind, tool and time."""
        return (
            (self.kinds is None or field.kind in self.kinds)
            and (self.tool is None or (field.tool or "").casefold() == self.tool.casefold())
            and self.filters.covers(field.time)
        )


def block_columns(
    index: Database, scope: Scope, among: Iterable[int], *columns: str
) -> list[list[int]]:
    """Return some columns of all the blocks in the layers `among` that may have text in scope."""
    where = _in_scope(index, scope, _wanted_layers(scope, among))
    # A JSON array for each column is several times as fast to fetch as a row for each block.
    arrays = ", ".join(f"json_group_array({column})" for column in columns)
    [row] = index.rows(f"SELECT {arrays} FROM blocks WHERE {where.sql}", where.values)
    return [jsonio.loads(array.encode()) for array in row]


def candidate_blocks(
    index: Database, requirement: Requirement, scope: Scope, sessions: Collection[int] | None = None
) -> Generator[BlockRef, None, None]:
    """Yield the blocks that may match, newest first. Call it inside `index.reading()`.

    `sessions` limits the search to the sessions with these numbers.
    """
    wanted = _wanted_layers(scope, layers.LAYERS)
    passing = signatures.passing(index, requirement, wanted)
    tests = [_in_scope(index, scope, wanted)]
    # Sorting a few blocks is faster than walking through all by time. With many, a search with a
    # limit usually ends early, so walking is faster.
    order = "+newest"  # The plus stops SQLite from using the index by time.
    if sessions is not None:
        tests.append(conditions.is_in("session", sessions))
    elif passing.count <= index.value("SELECT total(count) FROM segments") * _MAX_SHARE_TO_LOOK_UP:
        passes = conditions.is_in("signature", passing.numbers())
        tests.append(Condition(f"signature IS NULL OR {passes.sql}", passes.values))
    else:
        order = "newest"
    where = conditions.all_of(*tests)
    sql = f"""SELECT id, session, pack, newest, signature FROM blocks
        WHERE {where.sql} ORDER BY {order} DESC"""
    with closing(index.stream(sql, where.values)) as rows:
        for *block_ref, signature in rows:
            if passing.has(signature):
                yield BlockRef(*block_ref)


def _wanted_layers(scope: Scope, among: Iterable[int]) -> list[int]:
    return [layer for layer in among if not scope.kinds or scope.kinds & layers.KINDS[layer]]


def _in_scope(index: Database, scope: Scope, wanted_layers: list[int]) -> Condition:
    return conditions.all_of(
        Condition(f"layer IN ({', '.join(map(str, wanted_layers))})"),
        conditions.overlaps(scope.filters, "oldest", "newest"),
        conditions.for_session_column(conditions.session_condition(index, scope.filters)),
    )


def open_block(index: Database, block_id: int) -> OpenedBlock:
    """Read one block. Use it inside `index.decompressing()`."""
    [row] = index.rows("SELECT id, session, pack, newest FROM blocks WHERE id = ?", (block_id,))
    return OpenedBlock(*load_block(index, BlockRef(*row)))


def scan(
    index: Database, blocks: Iterable[BlockRef], examine: Callable[[OpenedBlock], Result]
) -> Generator[tuple[BlockRef, Result], None, None]:
    """Open each block, and yield it with the result of `examine`. Long scans use threads."""

    def run(job: list[StoredBlock]) -> list[tuple[BlockRef, Result]]:
        with index.decompressing():
            return [(block[0], examine(OpenedBlock(*block))) for block in job]

    loaded = (load_block(index, block_ref) for block_ref in blocks)
    bytes_read = 0
    for block in loaded:
        yield from run([block])
        bytes_read += max(_size(block) - _SMALL_BLOCK_BYTES, 0)
        if bytes_read > _BYTES_BEFORE_THREADS:
            from opencode_introspect.support import parallel

            jobs = parallel.batched(loaded, _size, _BYTES_PER_JOB)  # All remaining blocks.
            with closing(parallel.in_threads(run, jobs)) as results:
                for result in results:
                    yield from result


def load_block(index: Database, block_ref: BlockRef) -> StoredBlock:
    """Read a block without decompressing it."""
    sql = "SELECT simple, fields, text FROM block_data WHERE id = ?"
    for lower_is_enough, fields, text in index.rows(sql, (block_ref.block,)):
        return block_ref, lower_is_enough, fields, text
    raise CorruptError(index.path, "a block is missing")


def _size(block: StoredBlock) -> int:
    return len(block[-1])

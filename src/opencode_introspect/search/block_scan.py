"""Choose the blocks that may match a query, and scan them, newest first."""

from collections.abc import Callable, Collection, Generator, Iterable
from contextlib import closing
from typing import TypeVar

from opencode_introspect.index import conditions
from opencode_introspect.index.conditions import Condition
from opencode_introspect.search.matchers import BlockRef, OpenedBlock
from opencode_introspect.search.scope import Scope
from opencode_introspect.search.signatures import SIGNATURE_SQL, SignatureFilter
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


def block_columns(
    index: Database, scope: Scope, among: Iterable[int], *columns: str
) -> list[list[int]]:
    """Return some columns of all the blocks in the layers `among` that may have text in scope."""
    where = scope.block_condition(index, among)
    # A JSON array for each column is several times as fast to fetch as a row for each block.
    arrays = ", ".join(f"json_group_array({column})" for column in columns)
    [row] = index.rows(f"SELECT {arrays} FROM blocks WHERE {where.sql}", where.values)
    return [jsonio.loads(array.encode()) for array in row]


def candidates(
    index: Database,
    signatures: SignatureFilter,
    scope: Scope,
    sessions: Collection[int] | None = None,
) -> Generator[BlockRef, None, None]:
    """Yield the blocks that may match, newest first. Call it inside `index.reading()`.

    `sessions` limits the search to the sessions with these numbers.
    """
    passing = signatures.passing(scope.layers())
    tests = [scope.block_condition(index)]
    # Sorting a few blocks is faster than walking through all by time. With many, a search with a
    # limit usually ends early, so walking is faster.
    order = "+newest"  # The plus stops SQLite from using the index by time.
    if sessions is not None:
        tests.append(conditions.is_in("session", sessions))
    elif passing.share <= _MAX_SHARE_TO_LOOK_UP:
        passes = conditions.is_in("signature", passing.numbers())
        tests.append(Condition(f"signature IS NULL OR {passes.sql}", passes.values))
    else:
        order = "newest"
    where = conditions.all_of(*tests)
    sql = f"""SELECT id, session, pack, newest, {SIGNATURE_SQL} FROM blocks
        WHERE {where.sql} ORDER BY {order} DESC"""
    with closing(index.stream(sql, where.values)) as rows:
        for *block_ref, signature in rows:
            if passing.flags[signature]:
                yield BlockRef(*block_ref)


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
            break
    else:
        return  # All blocks are scanned.

    from opencode_introspect.support import parallel

    remaining_jobs = parallel.batched(loaded, _size, _BYTES_PER_JOB)
    with closing(parallel.in_threads(run, remaining_jobs)) as results:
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

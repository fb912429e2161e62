"""Work through many archived sessions in batches, on all cores where that pays."""

from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import chain, islice

from opencode_introspect.archive.store import Archive
from opencode_introspect.support import jsonio, parallel
from opencode_introspect.support.parallel import Job, Result

_BATCH_BYTES = 3_000_000
# Even an empty session takes about as long as this many bytes.
_BYTES_PER_JOB = 2000
_BYTES_WORTH_PROCESSES = 30_000_000


def in_batches(
    archive: Archive, work: Callable[[Job], Result], jobs: Iterable[tuple[Job, int]], size: int
) -> Generator[list[Result], None, None]:
    """Apply `work` to each job, and yield the results in order, one batch at a time.

    Each job comes with the size of its packs, and `size` is their total. `work` may run in other
    processes, so it must be a module-level function, or a `partial` of one.
    """
    sized = parallel.batched(jobs, lambda job: job[1] + _BYTES_PER_JOB, _BATCH_BYTES)
    batches: Iterator[list[Job]] = ([job for job, _ in batch] for batch in sized)
    worth_it = size > _BYTES_WORTH_PROCESSES and parallel.cores() > 1
    # A single batch is not worth starting processes for.
    first = list(islice(batches, 2 if worth_it else 0))
    batches = chain(first, batches)
    with archive.db.decompressing():
        if len(first) > 1:
            yield from parallel.in_processes(_in_worker, ((work, b, size) for b in batches))
        else:
            jsonio.expect(size)
            yield from (list(map(work, batch)) for batch in batches)


def _in_worker(task: tuple[Callable[[Job], Result], list[Job], int]) -> list[Result]:
    work, batch, size = task
    jsonio.expect(size)
    return list(map(work, batch))

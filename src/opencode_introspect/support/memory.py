"""Check that a large record fits in memory, before the system kills the process for loading it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

#: Anything up to this size is assumed to fit.
SMALL_BYTES = 8_000_000

_is_short = False


@contextmanager
def refuse_large_records() -> Iterator[None]:
    """Make `has_room` refuse everything large inside the block, to retry after a `MemoryError`.

    An estimate can be wrong, because a record's memory depends on its text and on how it is used.
    """
    import gc

    global _is_short
    gc.collect()  # The failed try may still hold the large record.
    was_short, _is_short = _is_short, True
    try:
        yield
    finally:
        _is_short = was_short


def is_short() -> bool:
    """Return whether this runs inside `refuse_large_records`."""
    return _is_short


def has_room(size: float) -> bool:
    """Return whether this process can allocate `size` more bytes."""
    if size <= SMALL_BYTES:
        return True
    if _is_short:
        return False
    import mmap

    try:
        # This fails if address space is limited. It is cheap, because no page is touched.
        mmap.mmap(-1, int(size)).close()
    except (OSError, MemoryError, OverflowError):
        return False
    return size <= _left_in_container()


def _left_in_container() -> float:
    """Return the bytes left under a Linux container's limit. Exceeding it kills the process."""
    with suppress(OSError, ValueError, KeyError):  # The limit is "max" where there is none.
        with open("/sys/fs/cgroup/memory.max", "rb") as file:
            limit = int(file.read())
        with open("/sys/fs/cgroup/memory.stat", "rb") as file:
            used = dict(line.split() for line in file)
        return limit - int(used[b"anon"])  # The rest is cache, which the system can free.
    return float("inf")

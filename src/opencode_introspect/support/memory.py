"""Ask whether there is memory for a large record, before the system ends the process for it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

#: Less than this is not worth asking about.
SMALL_BYTES = 8_000_000

_is_short = False


@contextmanager
def shortage() -> Iterator[None]:
    """Inside this, there is room for nothing large. It is for a second try after a `MemoryError`.

    What a record takes depends on its text and on what is done with it, so no estimate is sure.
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
    return _is_short


def has_room(size: float) -> bool:
    """Whether this process can take `size` more bytes."""
    if size <= SMALL_BYTES:
        return True
    if _is_short:
        return False
    import mmap

    try:
        # This meets a limit on address space, and costs nothing as no page is touched.
        mmap.mmap(-1, int(size)).close()
    except (OSError, MemoryError, OverflowError):
        return False
    return size <= _left_in_container()


def _left_in_container() -> float:
    """What a Linux container's limit leaves. Going over it kills the process with no error."""
    with suppress(OSError, ValueError, KeyError):  # The limit is "max" where there is none.
        with open("/sys/fs/cgroup/memory.max", "rb") as file:
            limit = int(file.read())
        with open("/sys/fs/cgroup/memory.stat", "rb") as file:
            used = dict(line.split() for line in file)
        return limit - int(used[b"anon"])  # The rest is cache, which gives way.
    return float("inf")

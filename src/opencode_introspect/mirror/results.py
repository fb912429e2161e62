"""What `mirror` returns."""

from typing import NamedTuple


class MirrorReport(NamedTuple):
    """What one round with a mirror did."""

    folder: str
    #: How many sessions were written to the mirror, and how many gained something from it.
    sent: int
    received: int
    bytes_written: int
    #: The names of the other machines that have files there.
    machines: tuple[str, ...]
    #: The files that are late, incomplete or damaged. The next round tries them again.
    waiting: tuple[str, ...]

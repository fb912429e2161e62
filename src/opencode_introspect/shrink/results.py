"""What `shrink` returns."""

from typing import NamedTuple

from opencode_introspect.recovery.results import Step


class SpaceUse(NamedTuple):
    """One kind of data that an app keeps. Sizes are in bytes."""

    #: `history`, `diffs`, `events`, `event-diffs`, `indexes`, `free-pages`, `wal`, `snapshots`,
    #: `snapshot-leftovers`, `spill-files`, `work-file` or `other-files`.
    kind: str
    label: str
    size: int
    #: How much of it `shrink` frees, as estimated before it starts.
    reclaimable: int = 0


class SessionSize(NamedTuple):
    """How many bytes one session takes in its app's store."""

    id: str
    title: str
    size: int
    #: How much of it `shrink` frees, as estimated before it starts.
    reclaimable: int


class Room(NamedTuple):
    """The free space that `shrink` needs on one disk while it works, in bytes."""

    folder: str
    purpose: str
    needed: int
    free: int


class ShrinkReport(NamedTuple):
    """Where the space goes, the plan that frees some of it, and whether that was carried out."""

    applied: bool
    actions: list[Step]
    #: What `undo` can bring back, what the plan leaves alone, and what the user may have to do.
    notes: list[str]
    #: In bytes. It is an estimate until the plan is applied.
    freed: int = 0
    #: These three describe the store as it was before any change.
    space: tuple[SpaceUse, ...] = ()
    largest: tuple[SessionSize, ...] = ()
    room: tuple[Room, ...] = ()

"""Raw records, as the archive holds them.

The archive knows nothing of what a record means. It knows that a session's records fall into
groups that change together: the head, which describes the session, and one for each message.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import repeat
from typing import Any, NamedTuple

#: The name of the group that describes the session itself.
HEAD = ""
#: The kind of an empty record in the head. It says that another machine had the session first.
BROUGHT_IN = "brought-in"
#: The largest record that is read. SQLite's own limit is 1 GB; real rows have reached 461 MB.
MAX_RECORD_BYTES = 600_000_000
#: Stands in for what does not fit in memory of a body, where records are read only to be shown.
UNREAD = b"(too large for the memory that is free)"
#: The source of all that was read from damaged pages. It has only what no other source had.
SALVAGED = "salvage:pages"
#: The same, for a database that is not known to be of this machine.
SALVAGED_ELSEWHERE = f"{SALVAGED}:elsewhere"


def is_salvaged(source: str) -> bool:
    """Return whether a source holds what salvage found, on this machine or on another."""
    return source.startswith(SALVAGED)


class Record(NamedTuple):
    """A row or a file, as its source held it."""

    #: `HEAD`, or the id of the message that it belongs to.
    group: str
    #: What it is, in the app's terms, such as the name of its table.
    kind: str
    #: Its id among the records of its group and kind.
    key: str
    #: The values of a row, except the one that is its body.
    columns: dict[str, Any]
    body: bytes
    #: The name of the source that had it.
    source: str
    #: When it left its source, and when a newer version replaced it. The archive sets both.
    #: They are Unix milliseconds, and 0 means never.
    vanished: int = 0
    superseded: int = 0

    @property
    def identity(self) -> tuple[str, str, str]:
        """What all versions of one record have in common."""
        return self.group, self.kind, self.key

    @property
    def slot(self) -> tuple[str, str, str]:
        """The group, kind and key. All versions and copies of one record have the same slot."""
        return self[:3]


def records_from(
    groups: Iterable[str],
    kind: str,
    keys: Iterable[str],
    columns: Mapping[str, Iterable[Any]],
    bodies: Iterable[bytes],
    source: str,
    vanished: Iterable[int] = repeat(0),
    superseded: Iterable[int] = repeat(0),
) -> Iterator[Record]:
    """Build records of one kind from a sequence for each field.

    Every archived record passes through here. So this uses only built-in iterators, which take a
    third of the time of a loop.
    """
    cells_by_row = zip(*columns.values(), strict=True) if columns else repeat(())
    rows = map(dict, map(zip, repeat(tuple(columns)), cells_by_row))
    fields = (groups, repeat(kind), keys, rows, bodies, repeat(source), vanished, superseded)
    # `tuple.__new__(Record, values)` skips the Python code of `Record.__new__`.
    return map(tuple.__new__, repeat(Record), zip(*fields, strict=False))


class Copy(NamedTuple):
    """One source's copy of a session."""

    source: str
    #: The source is the store that the program uses now.
    live: bool
    #: The source was given by hand, and is not watched for changes.
    imported: bool
    #: When the whole session vanished from the source, or 0.
    vanished: int
    #: The source is not of this machine: it is another's, or a lone database or export.
    elsewhere: bool = False
    #: The name of the source's machine, if that is known.
    machine: str | None = None
    app: str = ""


class Loss(NamedTuple):
    """What a session is known to have lost through damage to the archive."""

    #: The groups that the session had, in order.
    groups: tuple[str, ...]
    #: Those that are now missing, in whole or in part.
    incomplete: frozenset[str]
    #: The user has accepted the loss.
    dismissed: bool


class Draft(NamedTuple):
    """One pack as its app has read it, before the session's other packs are known."""

    content: Any
    #: What the other packs need to know of this one, as a JSON value.
    notes: Any = None


class Stored(NamedTuple):
    """All that the archive holds of a session, or its head and some of its groups."""

    id: str
    copies: tuple[Copy, ...]
    records: list[Record]
    loss: Loss | None = None

    @property
    def app(self) -> str:
        return self.copies[0].app

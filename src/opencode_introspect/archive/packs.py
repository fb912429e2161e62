"""Encode and decode packs. A pack holds some groups of one session's records.

It is one Zstandard frame: a line of JSON that lists the records, and then their bodies end to end.
The list is stored by column, in runs of records that have the same source, kind and column names.
That is a third smaller than by row, and can be decoded without a loop in Python.
"""

from collections.abc import Callable, Iterator, Mapping
from io import BufferedReader
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple

from opencode_introspect.model.records import UNREAD, Copy, Loss, Record, Stored, records_from
from opencode_introspect.support import compression, jsonio, memory

HEAD_PACK = 0
#: A pack takes no more groups once it holds this much. A change rewrites only its own pack.
FULL_PACK_BYTES = 768 * 1024

#: Returns a pack's records, given the pack's number.
ReadRecords = Callable[[int], list[Record]]


class Pack(NamedTuple):
    """One row of the table `packs`, still compressed."""

    number: int
    #: Changes whenever the pack does.
    token: int
    size: int
    data: bytes


class Packed(NamedTuple):
    """A session as the archive holds it, not yet decompressed."""

    id: str
    token: int
    weight: int
    copies: tuple[Copy, ...]
    packs: list[Pack]
    loss: Loss | None

    @property
    def size(self) -> int:
        return sum(pack.size for pack in self.packs)

    def unpack(self, *, to_show: bool = False) -> Stored:
        """Decompress all records. With `to_show` see `decode_to_show`."""
        jsonio.expect(self.size)
        read = decode_to_show if to_show else decode
        records = [record for pack in self.packs for record in read(pack.data)]
        return Stored(self.id, self.copies, records, self.loss)


def is_full(number: int, size: int) -> bool:
    """Return whether a pack takes no more groups.

    Large packs compress better. The first pack of messages is smaller, so that the start of a
    session is quick to show.
    """
    return size >= FULL_PACK_BYTES / (3 if number == HEAD_PACK + 1 else 1)


def encode(
    session_id: str, number: int, records: list[Record], origins: Mapping[str, tuple[str, str]]
) -> bytes:
    """Make a pack. `origins` has the app and the machine's id of each record's source."""
    runs, bodies = [], []
    for (source, kind, *names), run in groupby(records, lambda r: (r.source, r.kind, *r.columns)):
        groups, _, keys, columns, own_bodies, _, vanished, superseded = zip(*run, strict=True)
        cells = zip(*map(dict.values, columns), strict=True)
        app, machine = origins[source]
        runs.append(
            {
                "source": source,
                "app": app,
                "machine": machine,
                "kind": kind,
                "groups": groups,
                "keys": keys,
                "columns": dict(zip(names, cells, strict=True)),
                "sizes": list(map(len, own_bodies)),
                "vanished": vanished,
                "superseded": superseded,
            }
        )
        bodies += own_bodies
    listing = jsonio.dumps({"session": session_id, "pack": number, "runs": runs})
    return compression.compress([listing, b"\n", *bodies])


def decode(data: bytes) -> list[Record]:
    return decode_with_listing(data)[1]


def kinds_in(data: bytes) -> set[str]:
    """Return the kinds of a pack's records. This reads only its start, so not its checksum."""
    return {run["kind"] for run in jsonio.loads(compression.reader(data).readline())["runs"]}


def decode_to_show(data: bytes) -> list[Record]:
    """Decode a pack only to show it. The result must never be stored.

    When memory is short, a large body keeps only its first lines, and then ends with `UNREAD`.
    """
    if not memory.is_short():
        return decode(data)
    stream = compression.reader(data)
    records: list[Record] = []
    for run in jsonio.loads(stream.readline())["runs"]:
        records += _records_of(run, [_small_body(stream, size) for size in run["sizes"]])
    stream.read()  # The checksum is at the end.
    return records


def _small_body(stream: BufferedReader, size: int) -> bytes:
    if size <= memory.SMALL_BYTES:
        return stream.read(size)
    beginning = stream.read(memory.SMALL_BYTES)
    for start in range(memory.SMALL_BYTES, size, memory.SMALL_BYTES):
        stream.read(min(memory.SMALL_BYTES, size - start))
    return beginning[: beginning.rfind(b"\n") + 1] + UNREAD


def decode_with_listing(data: bytes) -> tuple[dict[str, Any], list[Record]]:
    """Decode a pack's records, and its line of JSON, which names its session and origins."""
    if compression.is_large(data):
        return _decode_large(data)
    plain = compression.decompress(data)
    end = plain.index(b"\n") + 1
    records: list[Record] = []
    listing = jsonio.loads(plain[:end])
    for run in listing["runs"]:
        ends = list(accumulate(run["sizes"], initial=end))
        end = ends[-1]
        records += _records_of(run, [plain[start:stop] for start, stop in pairwise(ends)])
    return listing, records


def _decode_large(data: bytes) -> tuple[dict[str, Any], list[Record]]:
    """Decode one body at a time. To cut them from the whole pack would take twice the memory."""
    compression.verify(data)  # Only then can the listing's sizes be trusted.
    stream = compression.reader(data)
    listing = jsonio.loads(stream.readline())
    records: list[Record] = []
    for run in listing["runs"]:
        records += _records_of(run, [stream.read(size) for size in run["sizes"]])
    return listing, records


def _records_of(run: dict[str, Any], bodies: list[bytes]) -> Iterator[Record]:
    return records_from(
        run["groups"],
        run["kind"],
        run["keys"],
        run["columns"],
        bodies,
        run["source"],
        run["vanished"],
        run["superseded"],
    )

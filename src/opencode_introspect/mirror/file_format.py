"""Encode and decode the files of a mirror. docs/mirror.md describes the format.

Anyone who can write to the folder can make such a file, so every size and type is checked.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, TypedDict

from opencode_introspect.support import compression, jsonio, memory

if TYPE_CHECKING:
    from opencode_introspect.model.records import Record

FORMAT = 1
PACKS, LISTING = ".packs", ".list"
MACHINE_ID = re.compile(r"[0-9a-f]{12}")
#: How a file's name starts. A sync tool adds words after that when it doubles a file.
NAME = re.compile(r"(?P<serial>[0-9]{13,15})-(?P<checksum>[0-9a-f]{32})")

_FIRST_LINE = re.compile(rb"ocin-mirror ([0-9]{1,9})\n")
_LENGTH_BYTES = 4
_MAX_HEADER_BYTES = 64_000_000
#: SQLite stores no larger value, so no archive has a larger pack.
_MAX_PACK_BYTES = 1_000_000_000
_MAX_UNPACKED_BYTES = 4_000_000_000
_MAX_NUMBER = 10**15


class CopyFacts(TypedDict):
    """A session's state in one source."""

    app: str
    machine: str
    vanished: int
    changed: int


class PartEntry(TypedDict):
    """Describes one part: a pack of the writer's archive, or a chunk of a large pack."""

    session: str
    pack: int
    chunk: int
    #: Of two parts with the same session, pack and chunk, the higher serial replaces the lower.
    serial: int
    #: By the source's name in the writer's archive.
    copies: dict[str, CopyFacts]
    groups: list[str]
    size: int
    checksum: str


class MachineListing(TypedDict):
    """What a machine says of itself at the end of a round."""

    #: The name of each machine that it knows, by id.
    names: dict[str, str]
    files: list[str]
    forgotten: dict[str, str | None]
    #: The times when sessions vanished from its stores: the source, the time, lost, stayed.
    vanishings: list[tuple[str, int, int, int]]
    #: Other machines' files that reached it damaged, and that their owners should write again.
    damaged: list[str]


class MirrorHeader(TypedDict):
    machine: str
    parts: list[PartEntry]
    listing: MachineListing | None


class MirrorPart(NamedTuple):
    entry: PartEntry
    data: bytes


class BadFileError(Exception):
    """A file cannot be used. The message completes a sentence that starts with the file's name."""


class DamagedFileError(BadFileError):
    """A file's bytes are not those that its owner wrote."""

    def __init__(self) -> None:
        super().__init__("is damaged or incomplete")


class OtherFormatError(DamagedFileError):
    """A file has another format's number. Only its checksum tells whether that is damage."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.number = number


def checksum(data: bytes | BufferedReader) -> str:
    import hashlib  # Imported late: a round with nothing new needs none.

    digest = (
        hashlib.sha256(data) if isinstance(data, bytes) else hashlib.file_digest(data, "sha256")
    )
    return digest.hexdigest()[:32]


def encode(
    machine_id: str, parts: Sequence[MirrorPart], listing: MachineListing | None = None
) -> bytes:
    header = MirrorHeader(machine=machine_id, parts=[part.entry for part in parts], listing=listing)
    frame = compression.compress([json.dumps(header, separators=(",", ":")).encode()])
    start = b"ocin-mirror %d\n" % FORMAT + len(frame).to_bytes(_LENGTH_BYTES)
    return b"".join([start, frame, *(part.data for part in parts)])


def read_header(file: BinaryIO) -> MirrorHeader:
    """Read a file's header, and leave the file at its first part."""
    import msgspec

    first_line = _FIRST_LINE.fullmatch(file.readline(32))
    if not first_line:
        raise DamagedFileError
    if int(first_line[1]) != FORMAT:
        raise OtherFormatError(int(first_line[1]))
    length = int.from_bytes(file.read(_LENGTH_BYTES))
    if length > _MAX_HEADER_BYTES:
        raise DamagedFileError
    with _checking():
        frame = file.read(length)
        _require(0 < compression.claimed_size(frame) <= _MAX_HEADER_BYTES)
        header = msgspec.convert(json.loads(compression.decompress(frame)), MirrorHeader)
        for entry in header["parts"]:
            _check_entry(entry)
        if listing := header["listing"]:
            _check_listing(listing)
    return header


def decode_records(part: MirrorPart) -> "list[Record]":
    """Decode a part whose checksum is right. Raise `MemoryError` if it would not fit."""
    import msgspec

    from opencode_introspect.archive import packs

    with _checking():
        size = compression.claimed_size(part.data)
        _require(0 < size <= _MAX_UNPACKED_BYTES)
        if size > memory.SMALL_BYTES and not memory.has_room(3 * size):
            raise MemoryError
        listing = jsonio.loads(compression.reader(part.data).readline(size))
        _require(listing["session"] == part.entry["session"])
        for run in listing["runs"]:
            _require(run["source"] in part.entry["copies"])
            msgspec.convert([run["kind"], *run["groups"], *run["keys"]], list[str])
            numbers = run["sizes"] + run["vanished"] + run["superseded"]
            _require(min(msgspec.convert(numbers, list[int])) >= 0 and max(numbers) < _MAX_NUMBER)
        _require(sum(sum(run["sizes"]) for run in listing["runs"]) < size)
        return packs.decode(part.data)


@contextmanager
def _checking() -> Iterator[None]:
    """Report any failure to decode as a bad file."""
    import msgspec

    try:
        yield
    except compression.DamagedError as error:
        raise DamagedFileError from error
    except (
        msgspec.ValidationError,
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        RecursionError,
    ) as error:
        raise BadFileError("is not a valid file of a mirror") from error


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _check_numbers(*numbers: int) -> None:
    _require(min(numbers, default=0) >= -1 and max(numbers, default=0) < _MAX_NUMBER)


def _check_names(*names: str) -> None:
    """Refuse what SQLite cannot store as text. `encode` raises for a lone surrogate."""
    _require(all(name.encode() and "\0" not in name for name in names))


def _check_entry(entry: PartEntry) -> None:
    _require(0 < entry["size"] <= _MAX_PACK_BYTES and entry["copies"])
    _check_numbers(entry["pack"], entry["chunk"], entry["serial"])
    _check_names(entry["session"], entry["checksum"], *entry["copies"])
    for copy in entry["copies"].values():
        _check_numbers(copy["vanished"], copy["changed"])
        _require(re.fullmatch(r"[0-9a-z]{0,32}", copy["machine"]))


def _check_listing(listing: MachineListing) -> None:
    _check_names(*listing["names"], *filter(None, listing["names"].values()))
    _check_names(*listing["forgotten"], *filter(None, listing["forgotten"].values()))
    _require(all(map(NAME.match, [*listing["files"], *listing["damaged"]])))
    for source, *numbers in listing["vanishings"]:
        _check_names(source)
        _check_numbers(*numbers)

"""Work out how much free space a shrink needs, and on which disks."""

import os

from opencode_introspect.errors import WriteError
from opencode_introspect.recovery.disk_space import existing_folder, free_bytes
from opencode_introspect.shrink.results import Room
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.words import file_size

NEW_DATABASE = "the new database"
ARCHIVE = "the archive"
WAL = "merging the write-ahead log"
# For the journal, the notes and SQLite's side files. If an estimate is too low, nothing is harmed.
_SPARE_BYTES = 300_000
_ADVICE = {
    NEW_DATABASE: "To build the new database on another disk, add --work-dir FOLDER.",
    ARCHIVE: "To keep the archive on another disk, move its folder there and set OCIN_HOME to it.",
}


def on_each_disk(
    needs: list[tuple[str, str, int]], freed_first: dict[str, int]
) -> tuple[Room, ...]:
    """Add up some needs for each disk. A need is a folder, a purpose and a size.

    `freed_first` has the size of each file that is deleted before the room is needed.
    """
    rooms: dict[int, Room] = {}
    for folder, purpose, size in needs:
        if size <= 0:
            continue
        disk = disk_of(folder)
        if room := rooms.get(disk):
            rooms[disk] = room._replace(
                purpose=f"{room.purpose} and {purpose}", needed=room.needed + size
            )
        else:
            gained = sum(size for path, size in freed_first.items() if disk_of(path) == disk)
            rooms[disk] = Room(folder, purpose, size + _SPARE_BYTES, free_bytes(folder) + gained)
    return tuple(rooms.values())


def disk_of(path: str) -> int:
    return os.stat(existing_folder(path)).st_dev


def describe(room: Room) -> str:
    """Say how much room is needed on a disk, and what to do if it has too little."""
    need = (
        f"This needs about {file_size(room.needed)} on the disk of {tilde(room.folder)}, for "
        f"{room.purpose}."
    )
    if room.free >= room.needed:
        return f"{need} {file_size(room.free)} is free."
    advice = [text for purpose, text in _ADVICE.items() if purpose in room.purpose]
    return " ".join([need, f"Only {file_size(room.free)} is free.", *advice])


def require(rooms: tuple[Room, ...], *, state: str) -> None:
    """Stop if any disk has too little room. `state` tells the user what has changed so far."""
    if short := [describe(room) for room in rooms if room.free < room.needed]:
        raise WriteError(" ".join(["There is too little disk space.", state, *short]))

"""Work out which of a session's packs a reading changes, and what they hold afterwards."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from opencode_introspect.archive import inventory, packs, versions
from opencode_introspect.archive.inventory import Inventory
from opencode_introspect.archive.store import Archive, Origin, PackInfo, Stamps
from opencode_introspect.model.records import HEAD, Record
from opencode_introspect.model.sources import SessionReading

#: The stamp of a group that was read in part. It equals no real one, so the group is read again.
UNSURE = "?"


class Repacked(NamedTuple):
    shelf: PackInfo
    #: The new pack, or None if only its stamps changed.
    data: bytes | None = None
    inventory: Inventory | None = None

    def store(self, archive: Archive, session_id: str) -> None:
        if self.data is None:
            archive.put_stamps(session_id, self.shelf)
        else:
            archive.put_pack(session_id, self.shelf, self.data, self.inventory or {})


def repacked(
    session_id: str,
    number: int,
    records: list[Record],
    stamps: Stamps,
    origins: Mapping[str, Origin],
) -> Repacked:
    """A new pack that holds these records."""
    shelf = PackInfo(number, _size(records), stamps)
    data = packs.encode(session_id, number, records, origins)
    return Repacked(shelf, data, inventory.of_records(records, shelf.groups()))


def stamps_to_read_again(records: Iterable[Record]) -> Stamps:
    """Stamps for records that did not come from their source just now."""
    stamps: Stamps = {}
    for record in records:
        by_group = stamps.setdefault(record.source, {})
        if not (record.vanished or record.superseded):
            by_group[record.group] = UNSURE
        else:
            by_group.setdefault(record.group, "")
    return stamps


def known_stamps(shelves: list[PackInfo], source: str) -> dict[str, str]:
    return {g: s for shelf in shelves for g, s in shelf.stamps.get(source, {}).items() if s}


def repack(
    session_id: str,
    source: str,
    reading: SessionReading,
    shelves: list[PackInfo],
    held_in: Callable[[int], list[Record]],
    origins: Mapping[str, Origin],
    now: int,
) -> Iterator[Repacked]:
    """`shelves` are the session's packs so far, and `held_in` gives the records of one."""
    read: defaultdict[str, list[Record]] = defaultdict(list)
    for record in reading.records:
        read[record.group].append(record)

    whole = not reading.problems
    changes = {
        group: stamp if whole else UNSURE
        for group, stamp in ({HEAD: UNSURE} | reading.stamps).items()
        if group in read or (group == HEAD and whole)
    }
    if whole:
        vanished = known_stamps(shelves, source).keys() - reading.stamps.keys() - {HEAD}
        changes |= dict.fromkeys(vanished, "")

    by_number = {shelf.number: shelf for shelf in shelves}
    for number, groups in place(changes, read, shelves).items():
        old = by_number.get(number)
        held = held_in(number) if old else []
        fresh = [record for group in groups for record in read[group]]
        records = versions.fold(held, fresh, source, set(groups) if whole else (), now)
        stamps = dict(old.stamps) if old else {}
        stamps[source] = stamps.get(source, {}) | {group: changes[group] for group in groups}
        if old and records == held:
            if stamps != old.stamps:
                yield Repacked(old._replace(stamps=stamps))
        else:
            yield repacked(session_id, number, records, stamps, origins)


def _size(records: list[Record]) -> int:
    return sum([len(record.body) for record in records])


def place(
    groups: Iterable[str], read: dict[str, list[Record]], shelves: list[PackInfo]
) -> dict[int, list[str]]:
    """Give each group its pack: the one that has it from any source, or else the last."""
    homes = {g: shelf.number for shelf in shelves for g in shelf.groups()}
    homes[HEAD] = packs.HEAD_PACK
    last, size = packs.HEAD_PACK + 1, 0
    if shelves and shelves[-1].number != packs.HEAD_PACK:
        last, size = shelves[-1].number, shelves[-1].size
    placed: defaultdict[int, list[str]] = defaultdict(list)
    for group in groups:
        if group not in homes:
            if packs.is_full(last, size):
                last, size = last + 1, 0
            homes[group], size = last, size + _size(read[group])
        placed[homes[group]].append(group)
    return placed

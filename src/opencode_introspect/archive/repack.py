"""Work out which of a session's packs change when a source is read, and encode them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from opencode_introspect.archive import inventory, packs, versions
from opencode_introspect.archive.inventory import Inventory
from opencode_introspect.archive.store import Archive, Origin, PackInfo, Stamps
from opencode_introspect.model.records import HEAD, Record
from opencode_introspect.model.sources import SessionReading

#: The stamp of a group that was read in part. It equals no real one, so the group is read again.
UNSURE = "?"


class Repacked(NamedTuple):
    """A changed pack, ready to be stored."""

    info: PackInfo
    #: The new pack, or None if only its stamps changed.
    data: bytes | None = None
    inventory: Inventory | None = None
    #: The records in `data`. Only `repack` gives them, and only for a pack that is new.
    records: Sequence[Record] = ()
    #: The token to store it with. With 0, the archive chooses one.
    token: int = 0

    def store(self, archive: Archive, session_id: str) -> None:
        if self.data is None:
            archive.put_stamps(session_id, self.info)
        else:
            archive.put_pack(session_id, self.info, self.data, self.inventory or {}, self.token)


def repacked(
    session_id: str,
    number: int,
    records: list[Record],
    stamps: Stamps,
    origins: Mapping[str, Origin],
) -> Repacked:
    """Encode records as a pack."""
    info = PackInfo(number, _size(records), stamps)
    data = packs.encode(session_id, number, records, origins)
    return Repacked(info, data, inventory.of_records(records, info.groups()))


def stamps_to_read_again(records: Iterable[Record]) -> Stamps:
    """Make stamps for records from a backup, so that a sync checks them against their source."""
    stamps: Stamps = {}
    for record in records:
        by_group = stamps.setdefault(record.source, {})
        if not (record.vanished or record.superseded):
            by_group[record.group] = UNSURE
        else:
            by_group.setdefault(record.group, "")
    return stamps


def known_stamps(pack_infos: list[PackInfo], source: str) -> dict[str, str]:
    """Return the stamp of each group that a source had when it was last read."""
    return {g: s for info in pack_infos for g, s in info.stamps.get(source, {}).items() if s}


def repack(
    session_id: str,
    source: str,
    reading: SessionReading,
    pack_infos: list[PackInfo],
    read_pack: Callable[[int], list[Record]],
    origins: Mapping[str, Origin],
    now: int,
    *,
    is_first: bool = True,
) -> Iterator[Repacked]:
    """Yield the packs that change when a reading is added to a session.

    `pack_infos` describes the session's packs so far, and `read_pack` returns the records of one.
    Of several readings, only the first has the head.
    """
    read: defaultdict[str, list[Record]] = defaultdict(list)
    for record in reading.records:
        read[record.group].append(record)

    is_complete = not reading.problems
    changes = {
        group: stamp if is_complete else UNSURE
        for group, stamp in ({HEAD: UNSURE} | reading.stamps).items()
        if group in read or (group == HEAD and is_complete and is_first)
    }
    if is_complete and not reading.read_more:
        vanished = known_stamps(pack_infos, source).keys() - reading.stamps.keys() - {HEAD}
        changes |= dict.fromkeys(vanished, "")

    by_number = {info.number: info for info in pack_infos}
    for number, groups in assign_to_packs(changes, read, pack_infos, reading.stamps).items():
        old = by_number.get(number)
        archived = read_pack(number) if old else []
        new_records = [record for group in groups for record in read[group]]
        records = versions.fold(
            archived, new_records, source, set(groups) if is_complete else (), now
        )
        stamps = dict(old.stamps) if old else {}
        stamps[source] = stamps.get(source, {}) | {group: changes[group] for group in groups}
        if old and records == archived:
            if stamps != old.stamps:
                yield Repacked(old._replace(stamps=stamps))
        else:
            pack = repacked(session_id, number, records, stamps, origins)
            yield pack if old else pack._replace(records=records)


def _size(records: list[Record]) -> int:
    return sum([len(record.body) for record in records])


def assign_to_packs(
    groups: Iterable[str],
    read: dict[str, list[Record]],
    pack_infos: list[PackInfo],
    order: Iterable[str],
) -> dict[int, list[str]]:
    """Choose a pack for each group: the one that has it or once had it, or else the last one.

    `order` has the session's groups in order, also those that have not changed.
    """
    pack_of = {g: info.number for info in pack_infos for g in info.groups()}
    pack_of[HEAD] = packs.HEAD_PACK
    pack_of |= _into_lost_packs(order, pack_of, read, {info.number for info in pack_infos})
    last, size = packs.HEAD_PACK + 1, 0
    if pack_infos and pack_infos[-1].number != packs.HEAD_PACK:
        last, size = pack_infos[-1].number, pack_infos[-1].size
    assigned: defaultdict[int, list[str]] = defaultdict(list)
    for group in groups:
        if group not in pack_of:
            if packs.is_full(last, size):
                last, size = last + 1, 0
            pack_of[group], size = last, size + _size(read[group])
        assigned[pack_of[group]].append(group)
    return assigned


def _into_lost_packs(
    order: Iterable[str],
    pack_of: Mapping[str, int],
    read: dict[str, list[Record]],
    numbers: set[int],
) -> dict[str, int]:
    """Put the groups that damage took back in their place, since the packs' order is the session's.

    Such groups lie between two archived groups, and so does the number of the lost pack.
    """
    placed = {}
    previous = packs.HEAD_PACK
    waiting: list[str] = []
    for group in order:
        if group not in pack_of:
            waiting.append(group)
            continue
        between = range(previous + 1, pack_of[group]) if waiting else ()
        lost = [number for number in between if number not in numbers]
        size = 0
        if lost:
            for new_group in waiting:
                if len(lost) > 1 and packs.is_full(lost[0], size):
                    lost, size = lost[1:], 0
                placed[new_group] = lost[0]
                size += _size(read[new_group])
        previous, waiting = pack_of[group], []
    return placed

"""Add to the archive the parts of a mirror that it has not taken in yet.

This machine's own files are read like any others, which is how the mirror heals the archive.
"""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import NamedTuple

from opencode_introspect import apps
from opencode_introspect.archive import machines
from opencode_introspect.archive.machine_file import MachineFile
from opencode_introspect.archive.merge import store_states, united_packs
from opencode_introspect.archive.store import READ_AGAIN, Archive, CopyState, Origin
from opencode_introspect.mirror.file_format import (
    BadFileError,
    CopyFacts,
    MirrorPart,
    decode_records,
)
from opencode_introspect.mirror.files import MirrorFiles
from opencode_introspect.mirror.state import PartPlace
from opencode_introspect.support import jsonio, parallel
from opencode_introspect.support.database import new_token
from opencode_introspect.support.reporter import Reporter

# Of compressed parts. They are read before the transaction starts, since a mirror can be slow.
_TRANSACTION_BYTES = 12_000_000


class _Offer(NamedTuple):
    """What one machine's files say of one session."""

    machine: str
    session_id: str
    #: The latest state of each copy, by the source's name in that machine's archive.
    copies: dict[str, CopyFacts]
    #: Our name for each of those sources.
    names: dict[str, str]
    #: The sources, by our name, in which the archive has no later state.
    newer: set[str]
    #: The numbers of the packs that were cut into chunks.
    chunked: set[int]


class _Delivery(NamedTuple):
    offer: _Offer
    place: PartPlace
    part: MirrorPart
    #: Its slot has a later part, so it only adds what the archive lacks.
    is_replaced: bool = False


class Receiver:
    """Merges parts into the archive."""

    def __init__(self, archive: Archive, files: MirrorFiles, reporter: Reporter) -> None:
        self._archive, self._files, self._reporter = archive, files, reporter
        self._state = files.state
        self._sources = archive.sources()
        self._own_stores = MachineFile(archive.db.path).stores
        #: The sessions that gained something.
        self.changed: set[str] = set()

    def receive(self, waiting: list[tuple[str, str]]) -> None:
        """Merge what is new for each pair of a machine and a session."""
        deliveries = self._deliveries(waiting)
        for batch in parallel.batched(deliveries, lambda d: len(d.part.data), _TRANSACTION_BYTES):
            jsonio.expect(4 * sum(len(delivery.part.data) for delivery in batch))
            # The archive commits first, so a part never counts as merged before it is.
            with self._state.db.writing(), self._archive.db.writing():
                for offer, same in groupby(batch, lambda delivery: delivery.offer):
                    self._merge(offer, list(same))

    def _deliveries(self, waiting: list[tuple[str, str]]) -> Iterator[_Delivery]:
        for done, (machine_id, session_id) in enumerate(waiting):
            self._reporter.progress("Reading the mirror", done, len(waiting))
            places = self._state.places(machine_id, session_id)
            if not (offer := self._offer(machine_id, session_id, places)):
                continue
            merged = self._merged_serials(machine_id, session_id, places)
            replaced: list[PartPlace] = []
            for slot, versions in groupby(places, lambda place: place.slot):
                unread = [
                    place
                    for place in versions
                    if slot not in merged or place.entry["serial"] > merged[slot]
                ]
                while unread:
                    place = unread.pop(0)
                    if part := self._files.read(place):
                        yield _Delivery(offer, place, part)
                        break
                replaced += unread
            # This machine will delete its replaced parts, so it first takes what only they have.
            if machine_id == self._files.own_id:
                for place in replaced:
                    if part := self._files.read(place):
                        yield _Delivery(offer, place, part, is_replaced=True)

    def _merged_serials(
        self, machine_id: str, session_id: str, places: list[PartPlace]
    ) -> dict[tuple[int, int], int]:
        """Return the serial of each slot's part that need not be merged again.

        A record can move to another slot. If an outdated part was merged late, it has put back an
        old version of that record. So when a part is replaced, all later ones are merged again.
        """
        db, key = self._state.db, (session_id, machine_id)
        where = "FROM merged WHERE session = ? AND machine = ?"
        rows = db.rows(f"SELECT pack, chunk, serial, is_final {where}", key)
        latest = {place.slot: place.entry["serial"] for place in reversed(places)}
        replaced = [serial for pack, n, serial, _ in rows if latest.get((pack, n), 0) > serial]
        limit = min(replaced, default=max(latest.values()))
        final = {(p, n): serial for p, n, serial, is_final in rows if is_final and serial <= limit}
        if len(final) < len(rows):
            db.run(f"DELETE {where} AND (serial > ? OR NOT is_final)", (*key, limit))
        return final

    def _offer(self, machine_id: str, session_id: str, places: list[PartPlace]) -> _Offer | None:
        copies: dict[str, CopyFacts] = {}
        for place in sorted(places, key=lambda place: place.entry["serial"]):
            copies |= place.entry["copies"]
        ours = self._archive.states(session_id)
        app_names = {copy["app"] for copy in copies.values()}
        app_names.update(self._archive.source(name).app for name in ours)
        if len(app_names) > 1 or not app_names <= {app.name for app in apps.every()}:
            self._reporter.warn(
                f"The mirror has session {session_id} from an app that this release does not "
                "know, or from two different apps. It was left out. Upgrade ocin."
            )
            return None
        names = {name: self._our_name(name, copy, machine_id) for name, copy in copies.items()}
        newer = set()
        for source, copy in copies.items():
            name = names[source]
            # A late part of the state that the archive already has is newer than what it replaces.
            # But no one knows this machine's own stores better than its archive does.
            margin = 1 if copy["machine"] == self._files.own_id else 0
            if name not in ours or copy["changed"] >= ours[name].changed + margin:
                newer.add(name)
        chunked = {place.entry["pack"] for place in places if place.entry["chunk"]}
        return _Offer(machine_id, session_id, copies, names, newer, chunked)

    def _our_name(self, source: str, copy: CopyFacts, writer_id: str) -> str:
        """Return our name for a source, and register the source if it is new."""
        origin, name = Origin(copy["app"], copy["machine"]), source
        if origin.machine == self._files.own_id:
            name = machines.own_name(source, origin.machine)
        elif origin.machine:
            name = machines.shared_name(source, origin.machine)
        # A lone file on another machine can have the path of a store here.
        while name in self._sources and self._sources[name][:2] != origin:
            name = f"{name}@{writer_id}"
        if name not in self._sources:
            # A name in the mirror must never make ocin read a path on this machine.
            is_watched = origin.machine == self._files.own_id and name in self._own_stores
            self._archive.add_source(name, origin, imported=not is_watched)
            self._sources = self._archive.sources()
        return name

    def _merge(self, offer: _Offer, deliveries: list[_Delivery]) -> None:
        archive, session_id = self._archive, offer.session_id
        if archive.is_forgotten(session_id):
            return
        token = archive.session_token(session_id)
        pack_infos = {info.number: info for info in archive.pack_infos(session_id)}
        origins = archive.origins(session_id, *offer.names.values())
        is_final = offer.machine == self._files.own_id or len(offer.newer) == len(offer.names)
        app = apps.named(next(iter(offer.copies.values()))["app"])
        gained_in: set[str] = set()
        for _, place, part, is_replaced in deliveries:
            try:
                records = decode_records(part)
                if not all(map(app.is_well_formed, records)):
                    raise BadFileError("has a record that its app cannot have written")
            except BadFileError as error:
                self._files.reject(place, error)
                continue
            except MemoryError:
                self._reporter.warn(
                    f"A record of session {session_id} in the mirror needs more memory than is "
                    "free. The next round tries it again."
                )
                continue
            packs, sources = united_packs(
                session_id,
                [record._replace(source=offer.names[record.source]) for record in records],
                group_order=part.entry["groups"],
                pack_infos=[pack_infos[number] for number in sorted(pack_infos)],
                read_pack=partial(archive.records, session_id),
                newer=() if is_replaced else offer.newer,
                origins=origins,
                their_pack=part.entry["pack"],
                is_chunk=part.entry["pack"] in offer.chunked,
            )
            for pack in packs:
                pack.store(archive, session_id)
                pack_infos[pack.info.number] = pack.info
            gained_in |= sources
            if not is_replaced:
                self._state.set_merged(offer.machine, part.entry, is_final=is_final)
        if pack_infos:
            self._store_states(offer, gained_in)
        if archive.session_token(session_id) != token:
            self.changed.add(session_id)

    def _store_states(self, offer: _Offer, gained_in: set[str]) -> None:
        archive, session_id = self._archive, offer.session_id
        states = {
            offer.names[source]: CopyState(READ_AGAIN, copy["vanished"], copy["changed"])
            for source, copy in offer.copies.items()
        }
        watched = {name for name in states if not self._sources[name].imported}
        store_states(archive, session_id, states, gained_in=gained_in, watched=watched)
        for name in gained_in - watched:
            archive.put_stamp(name, str(new_token()))
        if self._files.is_complete(offer.machine):
            archive.damage.remove_healed([session_id], by_backup=True)
        self._state.db.run_many(
            "INSERT INTO held VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET changed = max(changed, excluded.changed)",
            ((session_id, name, offer.machine, state.changed) for name, state in states.items()),
        )
        self._state.db.run(
            "INSERT OR REPLACE INTO sessions VALUES (?, 0, ?)",
            (session_id, archive.weight(session_id)),
        )

"""Add another archive to this one: a backup, or the archive of another machine.

A copy keeps its origin, so the records of one machine's store always land in the same source,
however many backups they went through. Merging is a union, and merging again adds nothing.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from typing import NamedTuple

from opencode_introspect.archive import machines, packs, versions
from opencode_introspect.archive.batches import in_batches
from opencode_introspect.archive.damage import UNKNOWN_SESSIONS
from opencode_introspect.archive.packs import Packed
from opencode_introspect.archive.repack import (
    Repacked,
    assign_to_packs,
    repacked,
    stamps_to_read_again,
)
from opencode_introspect.archive.store import READ_AGAIN, Archive, CopyState, Origin, PackInfo, now
from opencode_introspect.model.records import SALVAGED, Record
from opencode_introspect.support import parallel
from opencode_introspect.support.reporter import Reporter

_BATCHES_PER_TRANSACTION = 16


class _Job(NamedTuple):
    """What a worker needs to merge one session."""

    theirs: Packed
    #: The groups of `theirs`, in order.
    groups: list[str]
    ours: Packed | None
    pack_infos: list[PackInfo]
    #: Our name for each of their sources.
    names: dict[str, str]
    #: The sources, by our name, in which their copy is later than ours.
    newer: set[str]
    origins: dict[str, Origin]


class _Merged(NamedTuple):
    """The result of merging one session, not yet stored."""

    session_id: str
    #: The token that our session had when it was read, or None if we did not have it.
    token: int | None
    packs: list[Repacked]
    #: The sources whose records changed.
    sources: set[str]


class Merge:
    """One merge of another archive into this one."""

    def __init__(self, archive: Archive, other: Archive, *, is_own: bool, as_seen: bool) -> None:
        """Learn the other archive's machines and sources.

        `is_own` says that this machine wrote it. With `as_seen`, its sessions keep the state that
        they have there, which is for looking into a backup.
        """
        self.archive, self.other = archive, other
        #: Our name for each of their sources, and which of those are stores of this machine.
        self.names: dict[str, str] = {}
        self.watched: set[str] = set()
        own_ids = {archive.machines.own().id}
        self._their_id = other.machines.own().id
        if is_own:
            own_ids.add(self._their_id)
        with archive.db.writing():
            self._add_machines(own_ids)
            self._add_sources(own_ids, as_seen)

    def _add_machines(self, own_ids: set[str]) -> None:
        known = self.archive.machines.names()
        for machine_id, name in self.other.machines.names().items():
            # Only a machine's own archive is sure to have its current name.
            is_news = machine_id == self._their_id or machine_id not in known
            if machine_id in own_ids or not is_news:
                continue
            if self.archive.machines.set_name(machine_id, name):
                self.archive.touch_machine(machine_id)

    def _add_sources(self, own_ids: set[str], as_seen: bool) -> None:
        """Register their sources under our names. A store of this machine keeps its own name."""
        for their_name, state in self.other.sources().items():
            name, origin, imported = their_name, Origin(state.app, state.machine), True
            if state.machine in own_ids:
                name = machines.own_name(their_name, state.machine)
                origin = origin._replace(machine=self.archive.machines.own().id)
                imported = name == SALVAGED
            elif state.machine:
                name = machines.shared_name(their_name, state.machine)
                imported = state.imported or not as_seen
            self.archive.add_source(name, origin, imported=imported)
            self.names[their_name] = name
            if state.machine in own_ids and not imported:
                self.watched.add(name)
        for (source, when), (lost, stayed) in self.other.vanishings().items():
            if source in self.names:
                self.archive.put_vanishing(self.names[source], when, lost=lost, stayed=stayed)

    def run(self, reporter: Reporter, *, deep: bool = False) -> None:
        """Merge all sessions. With `deep`, compare the records also of those that seem the same."""
        archive, forgotten = self.archive, self.archive.forgotten()
        waiting = [
            session_id
            for session_id in self.other.session_tokens()
            if session_id not in forgotten and (deep or not self._is_the_same(session_id))
        ]
        gained_in: set[str] = set()
        done, total = 0, len(waiting)
        while waiting:
            ids, waiting = waiting, []
            batches = in_batches(self.other, _merge, self._jobs(ids), self.other.size(ids))
            for some in parallel.batched(batches, lambda _: 1, _BATCHES_PER_TRANSACTION):
                with archive.db.writing():
                    for merged in (merged for batch in some for merged in batch):
                        if archive.session_token(merged.session_id) != merged.token:
                            waiting.append(merged.session_id)  # Another process changed it.
                        elif not archive.is_forgotten(merged.session_id):
                            self._store(merged)
                            gained_in |= merged.sources
                        done += 1
                reporter.progress("Archiving", done, total)
        self._add_damage()
        with archive.db.writing():
            for name in gained_in - self.watched - {SALVAGED}:
                archive.put_stamp(name, str(self.other.token()))

    def _is_the_same(self, session_id: str) -> bool:
        """Return whether we already have the same state of every copy of a session."""
        if self.archive.weight(session_id) < self.other.weight(session_id):
            return False
        ours = self.archive.states(session_id)
        return all(
            self.names[source] in ours and ours[self.names[source]].changed == state.changed
            for source, state in self.other.states(session_id).items()
        )

    def _jobs(self, session_ids: list[str]) -> Iterator[tuple[_Job, int]]:
        """Yield the input for merging each session, with its size in bytes."""
        archive, other = self.archive, self.other
        for session_id in session_ids:
            if (theirs := other.packed(session_id)) is None:
                continue
            with archive.db.reading():
                ours, pack_infos = archive.packed(session_id), archive.pack_infos(session_id)
                our_states = archive.states(session_id)
            names, newer = {}, set()
            for source, state in other.states(session_id).items():
                name = names[source] = self.names[source]
                if name not in our_states or state.changed > our_states[name].changed:
                    newer.add(name)
            groups = [group for info in other.pack_infos(session_id) for group in info.groups()]
            origins = archive.origins(session_id, *names.values())
            size = theirs.size + (ours.size if ours else 0)
            yield _Job(theirs, groups, ours, pack_infos, names, newer, origins), size

    def _store(self, merged: _Merged) -> None:
        """Write a merged session's packs, and the later state of each of its copies."""
        archive, session_id = self.archive, merged.session_id
        for pack in merged.packs:
            pack.store(archive, session_id)
        states = {self.names[name]: s for name, s in self.other.states(session_id).items()}
        store_states(archive, session_id, states, gained_in=merged.sources, watched=self.watched)
        if not self.other.damage.entry(session_id):
            archive.damage.remove_healed([session_id], by_backup=True)

    def _add_damage(self) -> None:
        """Take over what the other archive has lost, unless this one has it."""
        archive, log = self.archive, self.other.damage
        with archive.db.writing():
            for session_id, damage in log.entries().items():
                if session_id == UNKNOWN_SESSIONS or archive.is_forgotten(session_id):
                    continue
                was_damaged = archive.damage.entry(session_id) is not None
                archive.damage.add(session_id, damage, log.before_damage(session_id))
                archive.damage.remove_healed([session_id])
                is_damaged = archive.damage.entry(session_id) is not None
                if is_damaged and not was_damaged and archive.has_packs(session_id):
                    archive.touch([session_id])


def store_states(
    archive: Archive,
    session_id: str,
    states: Mapping[str, CopyState],
    *,
    gained_in: Collection[str],
    watched: Container[str],
) -> None:
    """Keep the later state of each copy, once another archive's records of a session are stored.

    `gained_in` has the sources whose records changed, and `watched` this machine's stores.
    """
    ours, has_changed = archive.states(session_id), bool(gained_in)
    for name, theirs in states.items():
        our_state = ours.get(name)
        state = theirs if our_state is None or theirs.changed > our_state.changed else our_state
        if name in watched and (state is theirs or name in gained_in):
            # Only the store itself can tell which of these records it still has.
            state = state._replace(fingerprint=READ_AGAIN)
            archive.clear_stamp(name)
        if state != our_state:
            archive.put_state(session_id, name, state)
            has_changed = has_changed or our_state is None or state.vanished != our_state.vanished
    if has_changed:
        archive.touch([session_id])


def _merge(job: _Job) -> _Merged:
    """Merge the records of one session. This touches no file, so it can run in a worker."""
    our_packs = {pack.number: pack.data for pack in job.ours.packs} if job.ours else {}
    changed_packs, changed_sources = united_packs(
        job.theirs.id,
        [r._replace(source=job.names[r.source]) for r in job.theirs.unpack().records],
        group_order=job.groups,
        pack_infos=job.pack_infos,
        read_pack=lambda number: packs.decode(our_packs[number]),
        newer=job.newer,
        origins=job.origins,
    )
    return _Merged(job.theirs.id, job.ours and job.ours.token, changed_packs, changed_sources)


def united_packs(
    session_id: str,
    new_records: Iterable[Record],
    *,
    group_order: Iterable[str],
    pack_infos: list[PackInfo],
    read_pack: Callable[[int], list[Record]],
    newer: Container[str],
    origins: Mapping[str, Origin],
    their_pack: int | None = None,
    is_chunk: bool = False,
) -> tuple[list[Repacked], set[str]]:
    """Add another archive's records to a session. Return the packs and the sources that change.

    `newer` has the sources in which the other archive's copy is the later one. `their_pack` is
    the number of the one pack that the records are from, if packs can come in any order. With
    `is_chunk`, they are only some of that pack.
    """
    incoming: defaultdict[str, list[Record]] = defaultdict(list)
    for record in new_records:
        incoming[record.group].append(record)
    position = {group: n for n, group in enumerate(dict.fromkeys([*group_order, *incoming]))}
    groups = [group for group in position if group in incoming]
    our_stamps = {info.number: info.stamps for info in pack_infos}
    layout = pack_infos
    if their_pack and (is_chunk or _can_take(pack_infos, their_pack, groups)):
        # The packs' order is the session's. A group that some pack already has still stays there.
        layout = [PackInfo(their_pack, 0, {"": dict.fromkeys(groups, "")}), *pack_infos]

    changed_packs = []
    changed_sources: set[str] = set()
    for number, assigned in assign_to_packs(groups, incoming, layout, groups).items():
        ours = read_pack(number) if number in our_stamps else []
        theirs = [record for group in assigned for record in incoming[group]]
        records, changed = versions.unite(ours, theirs, newer_sources=newer, now=now())
        if not changed:
            continue
        if is_chunk:  # A later chunk may have come first.
            records.sort(key=lambda r: (r.kind, r.source, position.get(r.group, len(position))))
        stamps = {source: dict(by_group) for source, by_group in our_stamps.get(number, {}).items()}
        unread = stamps_to_read_again(r for r in records if (r.source, r.group) in changed)
        for source, new_stamps in unread.items():
            in_order = {group: new_stamps[group] for group in assigned if group in new_stamps}
            stamps.setdefault(source, {}).update(in_order)
        changed_packs.append(repacked(session_id, number, records, stamps, origins))
        changed_sources.update(unread)
    return changed_packs, changed_sources


def _can_take(pack_infos: list[PackInfo], number: int, groups: list[str]) -> bool:
    """Return whether our pack with a number is missing, or already has one of the groups."""
    ours = next((info.groups() for info in pack_infos if info.number == number), None)
    return ours is None or not set(ours).isdisjoint(groups)

"""Tell the sessions that were lost from those that the user deleted."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from opencode_introspect.archive.store import now
from opencode_introspect.doctor.scene import Scene
from opencode_introspect.doctor.shortened import Shortening, rebuilt_in_part, shortened
from opencode_introspect.model.records import SALVAGED, Stored
from opencode_introspect.model.session import Session
from opencode_introspect.model.times import millis
from opencode_introspect.opencode.health import older_copy, others, past
from opencode_introspect.opencode.reading.copies import has_stand_in_row
from opencode_introspect.opencode.writing.content import Content

GONE, JSON_ONLY, OTHER_DATABASE, V1_ONLY = (
    *("sessions-gone", "json-not-imported"),
    *("other-database", "v1-not-imported"),
)
ELSEWHERE = "sessions-elsewhere"
# Deleting one's only session or two is an everyday thing, so their vanishing proves no wipe.
_FEWEST_IN_A_WIPE = 3
_SAME_SYNC_MILLIS = 30_000


def _nearly_all(lost: int, stayed: int) -> bool:
    return stayed * 9 <= lost


class Losses:
    """The sessions that OpenCode lacks, each with the code of its finding."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.database = scene, scene.database
        self.present = scene.database.sessions if scene.database.usable else {}
        #: Those that `recover` brings back, and those that may have been deleted on purpose.
        self.lost: dict[str, str] = {}
        self.doubtful: dict[str, str] = {}
        #: Of all those, the ones that an older copy of the database and a deletion both explain.
        self.ambiguous: set[str] = set()
        #: The doubtful ones of which the database's pages show that they were deleted from it.
        self.deleted: set[str] = set()
        #: Sessions that OpenCode has, and that have later turns on another machine.
        self.continued_elsewhere: list[str] = []
        self._foreign = scene.origins.foreign_sessions
        self._heads: dict[str, Stored | None] = {}
        #: When a sync saw that 2.x's tables alone were emptied, or 0 if none has yet.
        self._wiped_at: int | None = None
        self._settled = {*self.present, *scene.forgotten}
        #: For each source, its archived sessions and when each vanished from it, or 0.
        self._copies: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for session_id, source, _, vanished in scene.archive.every_copy() if scene.archive else ():
            self._copies[source][session_id] = vanished

        if scene.uses_database and not self.database.schema.unknown:
            self._from_notes()
            self._from_an_intact_table()
            self._from_remnants()
            self._from_the_archived_database()
            self._from_other_stores()
            self._from_the_rest_of_the_archive()
            self._from_elsewhere()
            self._from_within_sessions()
        elif not scene.uses_database:
            self._settled |= {id_ for held in scene.holdings.values() for id_ in held.sessions}
            self._judge(self.archived, GONE, lost=False)

    def with_code(self, code: str, *, lost: bool = True) -> tuple[str, ...]:
        return tuple(i for i, c in (self.lost if lost else self.doubtful).items() if c == code)

    @cached_property
    def archived(self) -> set[str]:
        return {session_id for held in self._copies.values() for session_id in held}

    def _judge(self, ids: Collection[str], code: str, *, lost: bool) -> None:
        """The first judgement of a session stands."""
        for session_id in sorted({*ids} - self._settled):
            is_foreign = code == GONE and session_id in self._foreign
            (self.lost if lost else self.doubtful)[session_id] = ELSEWHERE if is_foreign else code
            self._settled.add(session_id)

    def _head(self, session_id: str) -> Stored | None:
        if session_id not in self._heads:
            self._heads[session_id] = self.scene.head(session_id)
        return self._heads[session_id]

    def _described(self, ids: Collection[str]) -> list[Session]:
        return [past.described(head) for id_ in ids if (head := self._head(id_))]

    def _are_many(self, ids: Collection[str]) -> bool:
        subagents = sum(session.parent_id in ids for session in self._described(ids))
        return len(ids) - subagents >= _FEWEST_IN_A_WIPE

    def _from_notes(self) -> None:
        elsewhere = {id_ for held in self.scene.holdings.values() for id_ in held.sessions}
        for session_id, code in self.scene.verdicts.lost.items():
            if session_id in self.archived or session_id in elsewhere:
                # One from elsewhere that a repair has written since is this machine's now.
                self._judge([session_id], GONE if code == ELSEWHERE else code, lost=True)
        held = self._copies[self.scene.name]
        for session_id, noted_at in self.scene.verdicts.deleted.items():
            was_back_since = session_id in held and not 0 < held[session_id] <= noted_at
            if session_id in self.archived and not was_back_since:
                self._judge([session_id], GONE, lost=False)

    def _judge_deleted(self, ids: set[str]) -> None:
        self.deleted |= ids - self._settled
        self._judge(ids, GONE, lost=False)

    def _from_an_intact_table(self) -> None:
        """A corrupt database whose table of sessions is intact still tells what was deleted."""
        if self.database.state != "corrupt" or not self.scene.listing.tables:
            return
        listed, *of_v1 = self.scene.listing.tables.values()
        held, traces = self._copies[self.scene.name], self.scene.listing.traces
        absent = {*held, *self._copies[SALVAGED], *traces} - listed.keys() - self._settled
        absent -= {id_ for id_, vanished in held.items() if vanished}  # Those have their own story.
        for table in of_v1:  # 2.x may never have imported these.
            absent -= {id_ for id_ in table if not self._was_in_v2(id_)}
        lost, stayed = absent, set(listed)
        if self.scene.was_archived_whole:
            lost, stayed = absent & held.keys(), stayed & held.keys()
        if not stayed or (_nearly_all(len(lost), len(stayed)) and self._are_many(lost)):
            return
        # The table may be older than a session, as when the WAL is lost.
        newest = max(listed[id_] for id_ in stayed)
        older = {s.id for s in self._described(absent) if millis(s.created) < newest}
        self._judge_deleted(older | (absent & traces))

    def _was_in_v2(self, session_id: str) -> bool:
        head = self._head(session_id)
        return head is not None and past.is_of_v2(head)

    def _from_remnants(self) -> None:
        """Sessions of which the database still has messages, or 1.x rows."""
        database, left = self.database, self.database.v1
        if not database.usable:
            return
        ended = self._rows_ended(left.stranded | left.deleted)
        if not self.present and self._are_many(ended):  # Only 2.x's tables were emptied.
            self._judge(self._last_to_end(ended), GONE, lost=True)
        self._judge(left.stranded - ended.keys(), V1_ONLY, lost=True)
        self._judge(left.stranded | left.deleted, GONE, lost=False)
        # OpenCode's own deletion leaves no messages behind.
        headless = database.headless - self._settled
        wiped = bool(headless) and _nearly_all(len(headless), len(self.present))
        self._judge(headless, GONE, lost=wiped)
        if wiped and (archive := self.scene.archive):  # Sessions with no message left no remnant.
            absent = self._copies[self.scene.name].keys() - self._settled
            self._judge([id_ for id_ in absent if len(archive.shelves(id_)) == 1], GONE, lost=True)

    def _rows_ended(self, ids: Collection[str]) -> dict[str, int]:
        name, table = self.scene.name, self.database.schema.session_table
        times = (
            (h.id, past.row_left_at(h, name, table)) for h in filter(None, map(self._head, ids))
        )
        return {session_id: when for session_id, when in times if when is not None}

    def _last_to_end(self, ended: dict[str, int]) -> list[str]:
        """Of sessions whose rows a wipe took, those that had not been deleted before it."""
        self._wiped_at = last = max(ended.values(), default=0) if all(ended.values()) else 0
        return [id_ for id_, when in ended.items() if abs(last - when) < _SAME_SYNC_MILLIS]

    def _from_the_archived_database(self) -> None:
        name, held = self.scene.name, self._copies[self.scene.name]
        at_once = defaultdict(set)
        for session_id, vanished in held.items():
            if session_id not in self.present:
                at_once[vanished].add(session_id)
        for when, ids in at_once.items():
            wiped = self._was_wipe(
                name, when, ids, is_last=when == max(at_once) and 0 not in at_once
            )
            if wiped:
                heads = filter(None, map(self._head, ids))
                deleted = [head.id for head in heads if past.was_deleted_in_v2(head, name)]
                self._judge(deleted, GONE, lost=False)
            elif self.database.usable:
                self._from_an_older_copy(when, ids)
            self._judge(ids, GONE, lost=wiped)

    def _from_an_older_copy(self, when: int, ids: set[str]) -> None:
        """Judge those of some sessions that vanished together which an older copy would lack."""
        if ids <= self._settled:
            return
        held = self._copies[self.scene.name]
        others = {id_: listed.created for id_, listed in self.present.items() if id_ in held}
        stayed = len(others)
        if when:
            stayed = self._vanishings.get((self.scene.name, when), (0, stayed))[1]
            gone_since = (i for i, vanished in held.items() if not 0 < vanished <= when)
            others |= {id_: self._began[id_] for id_ in gone_since if id_ in self._began}
        newest = older_copy.begun_after_the_copy(self._described(ids), self._writes, stayed, others)
        if not newest:
            return
        if not newest.isdisjoint(self.scene.listing.traces):
            self._judge_deleted(newest)
            return
        times = (time for found in self._shortened.values() for time in found.times)
        if any(abs(time - (when or now())) < _SAME_SYNC_MILLIS for time in times):
            self._judge(newest, GONE, lost=True)  # Other sessions went back along with them.
            return
        self.ambiguous |= newest - self._settled
        self._judge(newest, GONE, lost=self._are_many(newest) or self._freed_no_space(newest))

    def _freed_no_space(self, ids: set[str]) -> bool:
        """A deletion frees space, which only later writes use up."""
        last_seen = max(millis(session.updated) for session in self._described(ids))
        if self.scene.archive is None or any(s.updated > last_seen for s in self.present.values()):
            return False
        return self.database.free_bytes * 2 < self.scene.archive.size(ids)

    @cached_property
    def _writes(self) -> list[float]:
        return older_copy.write_times(self.database)

    @cached_property
    def _began(self) -> dict[str, float]:
        """When each session was created that the database had and now lacks."""
        absent = self._copies[self.scene.name].keys() - self.present.keys()
        return {session.id: millis(session.created) for session in self._described(absent)}

    @cached_property
    def _shortened(self) -> dict[str, Shortening]:
        return shortened(self.scene)

    @cached_property
    def _vanishings(self) -> dict[tuple[str, int], tuple[int, int]]:
        return self.scene.archive.vanishings() if self.scene.archive else {}

    def _was_wipe(self, source: str, when: int, ids: set[str], *, is_last: bool = False) -> bool:
        """Whether sessions that vanished together did so by no choice of the user's.

        `when` is 0 if no sync has seen it yet.
        """
        database = self.database
        if when:
            lost, stayed = self._vanishings.get((source, when), (0, 1))
        elif not database.usable:
            return True
        else:
            whole = self.scene.was_archived_whole
            lost = len(ids)
            stayed = len(self.present.keys() & self._copies[source] if whole else self.present)
        if _nearly_all(lost, stayed) and (lost > len(ids) or self._are_many(ids)):
            return True
        if source != self.scene.name:
            return False
        if self._wiped_at is not None and abs(self._wiped_at - when) < _SAME_SYNC_MILLIS:
            return True
        if is_last and not stayed and not database.usable:
            return True
        return database.usable and self._is_newer_than(ids, stayed)

    def _is_newer_than(self, ids: set[str], stayed: int) -> bool:
        """Whether the database is another one than that which held these sessions."""
        projects = {past.project_id(head) for head in filter(None, map(self._head, ids))}
        if not stayed and projects.isdisjoint(self.database.projects):
            return True  # Deleting a session keeps its project.
        born = self.database.schema.born
        # A new file has old sessions too, where OpenCode imported the JSON files once more.
        own = (listed for id_, listed in self.present.items() if id_ not in self._in_json)
        if stayed and (ids <= self._in_json or any(listed.created < born for listed in own)):
            return False
        return all(s.updated.timestamp() * 1000 < born for s in self._described(ids))

    @cached_property
    def _in_json(self) -> set[str]:
        return {id_ for held in self.scene.holdings.values() for id_ in held.groups}

    def _from_other_stores(self) -> None:
        left = self.database.v1
        ever_held = {*self.present, *self._copies[self.scene.name], *left.deleted, *left.stranded}
        for held in sorted(self.scene.holdings.values(), key=lambda held: bool(held.groups)):
            if held.store.generation == others.JSON:
                # A project's sessions were imported together, so one that is missing was deleted.
                imported = {group for id_, group in held.groups.items() if id_ in ever_held}
                skipped = [id_ for id_, group in held.groups.items() if group not in imported]
                self._judge(skipped, JSON_ONLY, lost=True)
                self._judge(held.sessions, JSON_ONLY, lost=False)
            elif held.is_database:
                self._judge(held.sessions, OTHER_DATABASE, lost=True)

    def _from_the_rest_of_the_archive(self) -> None:
        """Sessions that were deleted from another store, or that only a salvage found."""
        wiped = not self.present or GONE in self.lost.values()
        for source, held in self._copies.items():
            at_once = defaultdict(set)
            for session_id, vanished in held.items():
                at_once[vanished].add(session_id)
            for when, ids in sorted(at_once.items(), reverse=True):
                heads = filter(None, map(self._head, ids - self._settled))
                deleted = [head.id for head in heads if past.was_deleted_in_v2(head, source)]
                self._judge(deleted, GONE, lost=False)
                if when and not self._was_wipe(source, when, ids):
                    self._judge(ids, GONE, lost=False)
        salvaged = {*self._copies[SALVAGED]}
        self._judge(self._missed_by_a_sync(salvaged - self._settled), GONE, lost=False)
        is_replaced = wiped or self._replaced_by_present(salvaged - self._settled)
        self._judge(salvaged, GONE, lost=is_replaced)
        self._judge(self.archived - self._foreign.keys(), GONE, lost=wiped)

    def _from_elsewhere(self) -> None:
        """Sessions that were never in OpenCode here. `recover` offers them in two cases only."""
        own = self.archived - self._foreign.keys()
        is_corrupt = self.database.state == "corrupt"
        if not (self.present or (is_corrupt and own)):  # As on a new computer.
            self._judge(self._foreign, ELSEWHERE, lost=True)
        elif is_corrupt or self.scene.verdicts.rebuilt_at or GONE in self.lost.values():
            for source in self.scene.origins.foreign_sources:
                if self._is_an_earlier_state(source, own):
                    self._judge(self._copies[source], GONE, lost=True)
        self._judge(self._foreign, ELSEWHERE, lost=False)

    def _is_an_earlier_state(self, source: str, own: set[str]) -> bool:
        """Whether a source is a copy of this very database, from before it was lost or rebuilt.

        Then it is older than the loss, and has most of this machine's sessions from its time.
        """
        held = self._copies[source].keys()
        if held <= self._settled or held.isdisjoint(own):
            return False
        heads = filter(None, map(self._head, held))
        if not any(past.is_from_a_database(head, source) for head in heads):
            return False
        last = max(session.updated for session in self._described(held))
        lost_at = max(self.database.schema.born, self.scene.verdicts.rebuilt_at)
        if self.database.usable and millis(last) >= lost_at:
            return False
        of_its_time = {session.id for session in self._described(own) if session.created <= last}
        return len(of_its_time & held) * 2 > len(of_its_time)

    def _missed_by_a_sync(self, ids: set[str]) -> list[str]:
        """Those that were already gone when the whole database was archived before its loss."""
        if not (ids and self.scene.was_archived_whole):
            return []
        seen = self._described(self.lost.keys() & self._copies[self.scene.name])
        last = max((session.updated for session in seen), default=None)
        return [s.id for s in self._described(ids) if last and s.updated < last]

    def _replaced_by_present(self, ids: set[str]) -> bool:
        """Whether the sessions that are there now are fewer, and were all started afterwards."""
        if len(ids) <= len(self.present) or not self._are_many(ids):
            return False
        last = max(session.created.timestamp() * 1000 for session in self._described(ids))
        older = sum(listed.created < last for listed in self.present.values())
        return _nearly_all(len(ids), older)

    def _from_within_sessions(self) -> None:
        """Sessions that OpenCode lists, without what the archive or another store has of them."""
        if not self.database.usable:
            return
        archive, schema = self.scene.archive, self.database.schema
        for session_id, found in sorted(self._shortened.items()):
            if found.is_continued_elsewhere:
                self.continued_elsewhere.append(session_id)
            else:
                self.lost[session_id] = OTHER_DATABASE if found.newer_in else GONE
        for session_id in sorted(self.database.hollow & self.archived):
            stored = archive.stored(session_id) if archive and archive.size([session_id]) else None
            if stored and Content(stored).has_parts(schema.generation):
                self.lost[session_id] = GONE
        self.lost |= dict.fromkeys(rebuilt_in_part(self.scene), GONE)
        for session_id, row in self.database.session_rows.items():
            head = self._head(session_id) if has_stand_in_row(row) else None
            if head and past.real_row(head):
                self.lost[session_id] = GONE
        for session_id, prompts in self.database.v1.continued.items():
            stored = archive.stored(session_id) if archive else None
            undone = Content(stored).once_in_v2() if stored else set()
            if session_id not in self.scene.forgotten and not undone.issuperset(prompts):
                self.lost[session_id] = V1_ONLY

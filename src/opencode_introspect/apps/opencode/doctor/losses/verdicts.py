"""Hold the verdict on each missing session, and the facts that several rules need."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.doctor.losses.missing_turns import (
    MissingTurns,
    find_missing_turns,
)
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.model.records import Stored
from opencode_introspect.model.session import Session
from opencode_introspect.model.times import millis

# The codes of the findings that report missing sessions.
GONE = "sessions-gone"
JSON_ONLY = "json-not-imported"
OTHER_DATABASE = "other-database"
V1_ONLY = "v1-not-imported"
ELSEWHERE = "sessions-elsewhere"
SHRUNK = "sessions-shrunk"

# People often delete their only one or two sessions, so that is no evidence of a wipe.
_MIN_SESSIONS_IN_A_WIPE = 3
_SAME_SYNC_MILLIS = 30_000


def nearly_all_vanished(*, vanished: int, stayed: int) -> bool:
    """Return whether at least nine in ten sessions vanished."""
    return stayed * 9 <= vanished


def in_same_sync(time: int, other_time: int) -> bool:
    """Return whether two times are close enough to come from one sync."""
    return abs(time - other_time) < _SAME_SYNC_MILLIS


def group_by_time(vanished_at: Mapping[str, int]) -> dict[int, set[str]]:
    """Group sessions by the time at which they vanished."""
    groups = defaultdict(set)
    for session_id, time in vanished_at.items():
        groups[time].add(session_id)
    return dict(groups)


class Losses:
    """The sessions that OpenCode lacks, each with the code of the finding that reports it."""

    def __init__(self, state: StoreState) -> None:
        self.state = state
        self.database = state.database
        #: The sessions that OpenCode has now.
        self.in_opencode = state.database.sessions if state.database.is_usable else {}
        #: The sessions that were never in OpenCode on this machine.
        self.foreign = state.origins.foreign_sessions
        #: For each source: its archived sessions, each with when it vanished from there, or 0.
        self.copies: defaultdict[str, dict[str, int]] = defaultdict(dict)
        if state.archive:
            for session_id, source, _, vanished_at in state.archive.every_copy(NAME):
                self.copies[source][session_id] = vanished_at

        #: The sessions that `recover` puts back.
        self.lost: dict[str, str] = {}
        #: The sessions that `recover` leaves out: probably deleted, or never on this machine.
        self.left_out: dict[str, str] = {}
        #: Lost or left-out sessions with two possible causes: a deletion, or an older database.
        self.ambiguous: set[str] = set()
        #: The left-out sessions whose deletion the database's pages prove.
        self.proven_deleted: set[str] = set()
        #: OpenCode has these sessions, but another machine has later turns of them.
        self.continued_elsewhere: list[str] = []
        #: The sessions that have a verdict, or need none.
        self.decided = {*self.in_opencode, *state.forgotten}
        #: When a sync saw only 2.x's tables emptied: 0 if no sync saw it, None if they were not.
        self.v2_tables_emptied_at: int | None = None
        self._heads: dict[str, Stored | None] = {}

    def judge(self, ids: Iterable[str], code: str = GONE, *, lost: bool) -> None:
        """Mark sessions as lost or as deleted. A session that has a verdict keeps it."""
        verdicts = self.lost if lost else self.left_out
        for session_id in sorted(set(ids) - self.decided):
            is_foreign = code == GONE and session_id in self.foreign
            verdicts[session_id] = ELSEWHERE if is_foreign else code
            self.decided.add(session_id)

    def mark_lost(self, ids: Iterable[str], code: str = GONE) -> None:
        """Mark sessions as lost, except those that already have a verdict."""
        self.judge(ids, code, lost=True)

    def mark_deleted(self, ids: Iterable[str], code: str = GONE) -> None:
        """Mark sessions as deleted, except those that already have a verdict."""
        self.judge(ids, code, lost=False)

    def mark_proven_deleted(self, ids: set[str]) -> None:
        """Mark sessions as deleted, so that a repair remembers it once the proof is gone."""
        self.proven_deleted |= ids - self.decided
        self.mark_deleted(ids)

    def lost_with(self, code: str) -> tuple[str, ...]:
        """List the lost sessions that one finding reports."""
        return tuple(session_id for session_id, its_code in self.lost.items() if its_code == code)

    def left_out_with(self, code: str) -> tuple[str, ...]:
        """List the left-out sessions that one finding reports."""
        return tuple(
            session_id for session_id, its_code in self.left_out.items() if its_code == code
        )

    def head(self, session_id: str) -> Stored | None:
        """Return a session's archived head, reading it only once."""
        if session_id not in self._heads:
            self._heads[session_id] = self.state.head(session_id)
        return self._heads[session_id]

    def heads(self, ids: Iterable[str]) -> list[Stored]:
        """Return each session's head, skipping sessions that are not archived."""
        return [head for session_id in ids if (head := self.head(session_id))]

    def describe(self, ids: Iterable[str]) -> list[Session]:
        """Return each session's title, times and parent, skipping those that are not archived."""
        return [row_history.describe(head) for head in self.heads(ids)]

    def are_enough_for_a_wipe(self, ids: Collection[str]) -> bool:
        """Return whether these are at least three sessions, not counting their own subagents."""
        subagents = sum(session.parent_id in ids for session in self.describe(ids))
        return len(ids) - subagents >= _MIN_SESSIONS_IN_A_WIPE

    @property
    def database_copies(self) -> dict[str, int]:
        """The sessions archived from OpenCode's database, each with when it vanished, or 0."""
        return self.copies[self.state.source_name]

    @cached_property
    def archived(self) -> set[str]:
        """All of OpenCode's sessions in the archive."""
        return {session_id for copies in self.copies.values() for session_id in copies}

    @cached_property
    def write_times(self) -> list[float]:
        """The times at which the database is known to have been written to."""
        rows = self.database.sessions.values()
        return [time for row in rows for time in (row.created, row.updated)]

    @cached_property
    def start_times_of_absent(self) -> dict[str, float]:
        """The start time of each session that is no longer in the database."""
        absent = self.database_copies.keys() - self.in_opencode.keys()
        return {session.id: millis(session.created) for session in self.describe(absent)}

    @cached_property
    def missing_turns(self) -> dict[str, MissingTurns]:
        return find_missing_turns(self.state)

    @cached_property
    def vanishings(self) -> dict[tuple[str, int], tuple[int, int]]:
        """For each source and sync time: how many sessions had vanished, and how many stayed."""
        return self.state.archive.vanishings() if self.state.archive else {}

    @cached_property
    def in_other_stores(self) -> set[str]:
        return {
            session_id
            for other in self.state.other_stores.values()
            for session_id in other.sessions
        }

    @cached_property
    def in_json_files(self) -> set[str]:
        return {
            session_id
            for other in self.state.other_stores.values()
            for session_id in other.storage_folders
        }

"""The judgements so far, and the facts that several of them need."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

from opencode_introspect.apps.opencode import NAME
from opencode_introspect.apps.opencode.doctor.missing_turns import Shortening, shortened
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection import older_copy, row_history
from opencode_introspect.model.records import Stored
from opencode_introspect.model.session import Session
from opencode_introspect.model.times import millis

GONE = "sessions-gone"
JSON_ONLY = "json-not-imported"
OTHER_DATABASE = "other-database"
V1_ONLY = "v1-not-imported"
ELSEWHERE = "sessions-elsewhere"
# Deleting one's only session or two is an everyday thing, so their vanishing proves no wipe.
_FEWEST_IN_A_WIPE = 3
SAME_SYNC_MILLIS = 30_000


def nearly_all(lost: int, stayed: int) -> bool:
    return stayed * 9 <= lost


class Losses:
    """The sessions that OpenCode lacks, each with the code of its finding."""

    def __init__(self, scene: StoreState) -> None:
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
        self.foreign = scene.origins.foreign_sessions
        self._heads: dict[str, Stored | None] = {}
        #: When a sync saw that 2.x's tables alone were emptied, or 0 if none has yet.
        self.wiped_at: int | None = None
        self.settled = {*self.present, *scene.forgotten}
        #: For each source, its archived sessions and when each vanished from it, or 0.
        self.copies: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for session_id, source, _, vanished in (
            scene.archive.every_copy(NAME) if scene.archive else ()
        ):
            self.copies[source][session_id] = vanished

    def with_code(self, code: str, *, lost: bool = True) -> tuple[str, ...]:
        return tuple(i for i, c in (self.lost if lost else self.doubtful).items() if c == code)

    @cached_property
    def archived(self) -> set[str]:
        return {session_id for held in self.copies.values() for session_id in held}

    def judge(self, ids: Collection[str], code: str, *, lost: bool) -> None:
        """The first judgement of a session stands."""
        for session_id in sorted({*ids} - self.settled):
            is_foreign = code == GONE and session_id in self.foreign
            (self.lost if lost else self.doubtful)[session_id] = ELSEWHERE if is_foreign else code
            self.settled.add(session_id)

    def head(self, session_id: str) -> Stored | None:
        if session_id not in self._heads:
            self._heads[session_id] = self.scene.head(session_id)
        return self._heads[session_id]

    def described(self, ids: Collection[str]) -> list[Session]:
        return [row_history.described(head) for id_ in ids if (head := self.head(id_))]

    def are_many(self, ids: Collection[str]) -> bool:
        subagents = sum(session.parent_id in ids for session in self.described(ids))
        return len(ids) - subagents >= _FEWEST_IN_A_WIPE

    @cached_property
    def writes(self) -> list[float]:
        return older_copy.write_times(self.database)

    @cached_property
    def began(self) -> dict[str, float]:
        """When each session was created that the database had and now lacks."""
        absent = self.copies[self.scene.name].keys() - self.present.keys()
        return {session.id: millis(session.created) for session in self.described(absent)}

    @cached_property
    def shortened(self) -> dict[str, Shortening]:
        return shortened(self.scene)

    @cached_property
    def vanishings(self) -> dict[tuple[str, int], tuple[int, int]]:
        return self.scene.archive.vanishings() if self.scene.archive else {}

    @cached_property
    def in_json(self) -> set[str]:
        return {id_ for held in self.scene.holdings.values() for id_ in held.groups}

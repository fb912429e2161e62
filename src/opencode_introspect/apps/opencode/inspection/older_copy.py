"""Tell the sessions that an older copy of the database lacks from those that the user deleted.

An older copy lacks exactly the sessions that began after it was made. Deleting one's newest
sessions looks the same, except that it leaves their rows in free space for a while.
"""

from collections.abc import Collection, Mapping

from opencode_introspect.apps.opencode.inspection.database_facts import Inspection
from opencode_introspect.model.session import Session
from opencode_introspect.model.times import millis


def write_times(database: Inspection) -> list[float]:
    """Moments at which the database is known to have been written to."""
    return [time for s in database.sessions.values() for time in (s.created, s.updated)]


def begun_after_the_copy(
    vanished: Collection[Session], writes: list[float], stayed: int, others: Mapping[str, float]
) -> set[str]:
    """Of sessions that vanished together, those that an older copy would lack.

    `stayed` sessions survived that moment. `others` has when each possible one of them began.
    """
    last_seen = max((millis(session.updated) for session in vanished), default=0)
    # What was written later than that may have been written to the copy, once it was in place.
    copied_at = max((time for time in writes if time <= last_seen), default=0)
    older = {session.id for session in vanished if millis(session.created) <= copied_at}
    # A subagent that went with an older parent was deleted with it.
    newer = {s.id for s in vanished if s.id not in older and s.parent_id not in older}
    if newer and stayed > sum(created <= copied_at for created in others.values()):
        return set()  # A later session survived, so the database did not go back in time.
    return newer

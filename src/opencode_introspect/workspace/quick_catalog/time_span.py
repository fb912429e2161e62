"""Find the sessions that were active in a span of time, while most are not yet indexed."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from opencode_introspect.model.filters import Filters
from opencode_introspect.model.session import Session
from opencode_introspect.model.times import millis
from opencode_introspect.workspace.workspace import Workspace


def active_sessions(
    workspace: Workspace, app_names: Collection[str], sessions: Sequence[Session], span: Filters
) -> set[str]:
    """Ask some apps' sources which sessions have a message of their own in the time span.

    Other sessions may be in the span too. They are indexed now, and the index decides.
    """
    archive, index = workspace.archive, workspace.index
    sources = [source for source in workspace.found.sources if source.app in app_names]
    times: defaultdict[str, set[int]] = defaultdict(set)
    for source in sources:
        for session_id, message_times in source.message_times(span).items():
            times[session_id].update(message_times)

    archived = archive.session_tokens()
    indexed = dict(index.rows("SELECT id, token FROM sessions"))
    active = set()
    undecided = []
    for session in sessions:
        created, updated = millis(session.created), millis(session.updated)
        # A message that is older than its session is a fork's copy.
        if any(time >= created for time in times.get(session.id, ())):
            active.add(session.id)
        elif (
            session.id in times
            # A session with no messages goes by its own times.
            or span.covers(created)
            or span.covers(updated)
            # The archive may have messages that the sources no longer have.
            or archived.get(session.id) != indexed.get(session.id)
        ):
            undecided.append(session.id)
    workspace.refresh_sessions(undecided)

    # A fork's copy counts only if the index lacks its original, so index the possible originals.
    sql = "SELECT id, time FROM extra_activity JOIN sessions ON number = session"
    copy_times = {time for fork_id, time in index.rows(sql) if fork_id not in active}
    originals = [id_ for id_ in active if not copy_times.isdisjoint(times[id_])]
    workspace.refresh_sessions(originals)
    return active

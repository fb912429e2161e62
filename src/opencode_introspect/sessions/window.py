"""Read a stretch of a long session from only the packs that hold it."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

from opencode_introspect import apps
from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.archive.store import Archive
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import checked_limit
from opencode_introspect.model.outline import TurnMark, Window, turn_marks, window_of
from opencode_introspect.model.records import Stored
from opencode_introspect.sessions.excerpts import has_place
from opencode_introspect.sessions.reading import find_session, read_session
from opencode_introspect.support import compression, jsonio
from opencode_introspect.support.database import Database
from opencode_introspect.workspace.workspace import Workspace


def read_window(workspace: Workspace, name: str, start: int | None, count: int) -> Window:
    first, count = checked_limit(start or 0), checked_limit(count)
    if ":" not in name:
        session_id = find_session(workspace, name).id
        if window := _from_packs(workspace.index, workspace.archive, session_id, first, count):
            return window
    transcript = read_session(workspace, name, {})
    if start is None:  # Start a little before the place that a handle names.
        messages = enumerate(transcript.messages)
        focus = next((n for n, message in messages if has_place(message, transcript.focus)), 0)
        first = max(focus - count // 4, 0)
    return window_of(transcript, first, count)


def _from_packs(
    index: Database, archive: Archive, session_id: str, start: int, count: int
) -> Window | None:
    """Read a window from only the packs that hold it.

    Returns None if only the whole session tells its messages' order, or what is undone or lost.
    """
    with index.reading(), archive.db.reading():
        rows = index.rows(
            """SELECT pack, first, last, runs FROM sessions JOIN stretches ON session = number
            WHERE id = ? AND token = ? AND head_key != '' ORDER BY pack""",
            (session_id, archive.session_token(session_id)),
        )
        in_order = all(before[2] < after[1] for before, after in pairwise(rows))
        if not (rows and in_order and all(pack != HEAD_PACK and runs for pack, _, _, runs in rows)):
            return None
        runs = [jsonio.loads(compression.decompress(row[3])) for row in rows]
        places = list(accumulate((sum(run[0] for run in held) for held in runs), initial=0))
        turns = turn_marks(run for held in runs for run in held)
        needed = [
            n for n in range(len(rows)) if places[n] < start + count and places[n + 1] > start
        ]
        skipped = start - places[needed[0]] if needed else 0
        if needed and (earlier := _pack_of_prompt(turns, places, needed[0])) < needed[0]:
            needed.insert(0, earlier)
            skipped += places[earlier + 1] - places[earlier]
        packs = [HEAD_PACK, *(rows[n][0] for n in needed)]
        records = [
            record for pack in packs for record in archive.records(session_id, pack, to_show=True)
        ]
        read = apps.transcript(Stored(session_id, archive.copies(session_id), records))
        session = catalog.by_ids(index, [session_id])[session_id]
    messages = read.messages[skipped : skipped + count]
    if any(message.gap for message in messages):  # What seems lost may be in another pack.
        return None
    return Window(read._replace(session=session, messages=messages), start, places[-1], turns)


def _pack_of_prompt(turns: Sequence[TurnMark], places: Sequence[int], pack: int) -> int:
    """Which pack opens the turn that `pack` starts in. Without it, its prompt would seem lost."""
    opening = max(turn.start for turn in turns if turn.start <= places[pack])
    return bisect_right(places, opening) - 1

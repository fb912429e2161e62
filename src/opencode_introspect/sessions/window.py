"""Read a window, a range of a long session's messages, from only the packs that hold it."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.archive.store import Archive
from opencode_introspect.index import catalog
from opencode_introspect.index.pack_reading import PackReading, stored_notes
from opencode_introspect.model.filters import checked_limit
from opencode_introspect.model.outline import TurnMark, Window, turn_marks, window_of
from opencode_introspect.sessions.excerpts import contains_id
from opencode_introspect.sessions.reading import find_session, read_session
from opencode_introspect.sessions.subagent_links import with_subagent_links
from opencode_introspect.support import compression, jsonio
from opencode_introspect.support.database import Database
from opencode_introspect.workspace.workspace import Workspace


class _PackOutline(NamedTuple):
    number: int
    #: From `outline.summarize_runs`. Each run starts with its number of messages.
    runs: list[Any]


def read_window(workspace: Workspace, name: str, start: int | None, count: int) -> Window:
    """Read `count` messages from position `start`, or else from near a handle's message."""
    first, count = checked_limit(start or 0), checked_limit(count)
    is_handle = ":" in name
    if not is_handle:
        session_id = find_session(workspace, name).id
        if window := _from_packs(workspace.index, workspace.archive, session_id, first, count):
            return window._replace(transcript=with_subagent_links(workspace, window.transcript))
    transcript = read_session(workspace, name, {})
    if start is None:
        messages = enumerate(transcript.messages)
        focus = next((n for n, message in messages if contains_id(message, transcript.focus)), 0)
        first = max(focus - count // 4, 0)
    return window_of(transcript, first, count)


def _from_packs(
    index: Database, archive: Archive, session_id: str, start: int, count: int
) -> Window | None:
    """Read a window from the packs that hold it. Return None if the whole session is needed."""
    with index.reading(), archive.db.reading():
        packs = _outlines(index, archive, session_id)
        if not packs:
            return None
        sizes = [sum(run[0] for run in pack.runs) for pack in packs]
        # The position of each pack's first message, and then the number of all messages.
        starts = list(accumulate(sizes, initial=0))
        turns = turn_marks(run for pack in packs for run in pack.runs)
        needed = [
            n for n in range(len(packs)) if starts[n] < start + count and starts[n + 1] > start
        ]
        skip = 0
        if needed:
            skip = start - starts[needed[0]]
            # Also read the pack with the turn's prompt. Otherwise the prompt would seem lost.
            with_prompt = _pack_with_prompt(turns, starts, needed[0])
            if with_prompt < needed[0]:
                needed.insert(0, with_prompt)
                skip += sizes[with_prompt]
        if (packed := archive.packed(session_id, with_data=False)) is None:
            return None
        reading = PackReading(
            packed,
            read_records=partial(archive.records, session_id, to_show=True),
            notes=stored_notes(index, session_id, packed.packs),
        )
        transcript = reading.transcript(packs[n].number for n in needed)
        session = catalog.by_ids(index, [session_id])[session_id]
    messages = transcript.messages[skip : skip + count]
    if any(message.gap for message in messages):  # What seems lost may be in another pack.
        return None
    return Window(transcript._replace(session=session, messages=messages), start, starts[-1], turns)


def _outlines(index: Database, archive: Archive, session_id: str) -> list[_PackOutline]:
    """Load the outline of each pack. Return none if the packs cannot be read separately.

    They cannot if the index is outdated, if their times overlap, or if a message is undone or lost.
    """
    rows = index.rows(
        """SELECT pack, first, last, runs FROM sessions JOIN pack_outlines ON session = number
        WHERE id = ? AND token = ? AND head_key != '' ORDER BY pack""",
        (session_id, archive.session_token(session_id)),
    )
    if any(pack == HEAD_PACK or not runs for pack, _, _, runs in rows):
        return []
    if any(last >= next_first for (_, _, last, _), (_, next_first, _, _) in pairwise(rows)):
        return []
    return [
        _PackOutline(pack, jsonio.loads(compression.decompress(runs))) for pack, _, _, runs in rows
    ]


def _pack_with_prompt(turns: Sequence[TurnMark], starts: Sequence[int], pack: int) -> int:
    """Find the pack that has the prompt of the turn in which `pack` starts."""
    turn_start = max(turn.start for turn in turns if turn.start <= starts[pack])
    return bisect_right(starts, turn_start) - 1

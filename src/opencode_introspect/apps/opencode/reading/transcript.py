"""From all that is stored of a session to its transcript."""

from collections.abc import Iterator

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import sessions, v1, v2
from opencode_introspect.apps.opencode.reading.context import SessionContext
from opencode_introspect.apps.opencode.reading.entries import MergedMessage
from opencode_introspect.apps.opencode.reading.merge import Merged, merge
from opencode_introspect.apps.opencode.reading.moves import moves
from opencode_introspect.apps.opencode.reading.usage import counts_overlap, running_total
from opencode_introspect.apps.opencode.values import column_object, label, number, obj
from opencode_introspect.model.records import Stored
from opencode_introspect.model.session import Message, Session, Transcript, last_reply, tally

_STAND_IN_TITLE_LENGTH = 60


def transcript(stored: Stored) -> Transcript:
    merged = merge(stored)
    context = SessionContext(
        label(merged.row.get("directory")) or "",
        number(merged.row.get("time_created")),
        counts_overlap(label(merged.row.get("version"))),
        merged.files,
        label(merged.row.get("path")) or "",
    )
    messages = tuple(_messages(merged, context))
    queued = tuple(filter(None, (v2.queued(piece, context) for piece in merged.queued)))
    return Transcript(
        _session(merged, messages),
        messages,
        queued,
        tuple(merged.problems),
        billed=running_total(merged.row) if merged.standings[0].is_v2 else None,
        undoing=bool(column_object(merged.row.get("revert"))),
        moves=moves(stored, merged, messages),
    )


def head_key(head: Stored) -> str:
    merged = merge(head)
    if not (merged.row.get("directory") and merged.row.get("time_created")):
        return ""
    order = [(s.copy.source, s.is_v2) for s in merged.standings]
    fixed = [
        merged.row.get(name)
        for name in ("directory", "time_created", "version", "parent_id", "path")
    ]
    return ascii((order, fixed, [entry.id for entry in merged.entries]))


def _messages(merged: Merged, context: SessionContext) -> Iterator[Message]:
    moves = [e.v2.data for e in merged.entries if e.v2 and e.v2_type == kinds.MOVED]
    if moves:  # The first move says where the session began.
        context = _in(context, obj(moves[0].get("previous")))
    is_v2 = merged.standings[0].is_v2
    exit_codes = v2.late_exit_codes(merged.entries)
    for entry in merged.entries:
        if entry.v2 and entry.v2_type == kinds.MOVED:
            context = _in(context, entry.v2.data)
        if not (entry.v2 or entry.items):
            read = v1.message(entry, context)
            yield _as_v2_summary(read) if is_v2 and entry.is_summary else read
        elif entry.v1 and entry.v1.data:
            yield _imported(entry, context) if is_v2 else v1.message(entry, context)
        else:
            read = v2.message(entry, context)
            yield v2.with_exit_codes(read, exit_codes) if exit_codes else read


def _in(context: SessionContext, place: dict[str, object]) -> SessionContext:
    directory = label(obj(place.get("location")).get("directory"))
    subpath = label(place.get("subpath")) or ""
    return context._replace(directory=directory, subpath=subpath) if directory else context


def _imported(entry: MergedMessage, context: SessionContext) -> Message:
    """A message that 2.x imported. Its 1.x rows are the fuller record.

    The import moves the text that OpenCode added to a prompt into a message of its own, though.
    So a prompt that it reshaped keeps its new text, or that text would stand twice.
    """
    old = v1.message(entry, context)
    if old.role == "assistant" and any(part.type != "unreadable" for part in old.parts):
        return old
    new = v2.message(entry, context)
    if not old.parts:
        return new
    texts = [[p.text for p in read.parts if p.type == "text"] for read in (old, new)]
    if old.kind == "compaction" or texts[0] == texts[1]:
        return old
    dropped = tuple(
        part
        for part in old.parts
        if (part.extra or {}).get("ignored")
        or not (part.type == "text" or (part.url or "").startswith("data:"))
    )
    return old._replace(parts=new.parts + dropped)


def _as_v2_summary(read: Message) -> Message:
    """2.x holds a summary in the compaction itself, not in a reply."""
    parts = (p._replace(type="compaction") if p.type == "text" else p for p in read.parts)
    return read._replace(parts=tuple(parts))


def _session(merged: Merged, messages: tuple[Message, ...]) -> Session:
    standings = merged.standings
    session = sessions.describe(
        merged.id,
        merged.row,
        held=any(standing.held for standing in standings),
        usable=any(standing.usable and standing.copy.live for standing in standings),
    )
    if not session.directory:  # 0.x did not record it.
        directory = next((message.directory for message in messages if message.directory), "")
        session = session._replace(directory=directory)
    if not merged.row:
        prompt = next((m.text for m in messages if m.opens_turn and m.text), sessions.UNTITLED)
        title = label(" ".join(prompt[:1000].split())[:_STAND_IN_TITLE_LENGTH])
        session = session._replace(title=title or sessions.UNTITLED, stand_in=True)
    if not merged.row.get("time_created") and messages:
        times = [message.created for message in messages if message.created.year > 1970]
        if times:
            session = session._replace(created=min(times), updated=max(session.updated, *times))
    if reply := last_reply(messages):
        session = session._replace(model=reply.model, agent=reply.agent)
    return session._replace(**tally(messages)._asdict())

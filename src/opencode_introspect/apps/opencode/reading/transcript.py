"""Turn all the stored records of a session into its transcript."""

from collections.abc import Iterator

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import sessions, v1, v2
from opencode_introspect.apps.opencode.reading.context import SessionContext
from opencode_introspect.apps.opencode.reading.merge import Merged, merge
from opencode_introspect.apps.opencode.reading.merged_message import MergedMessage
from opencode_introspect.apps.opencode.reading.moves import find_moves
from opencode_introspect.apps.opencode.reading.usage import output_includes_reasoning, running_total
from opencode_introspect.apps.opencode.values import column_object
from opencode_introspect.model.records import Stored
from opencode_introspect.model.session import Message, Part, Session, Transcript, last_reply, tally
from opencode_introspect.support.json_values import Json, label, number, obj, parsed

_STAND_IN_TITLE_LENGTH = 60
# The project of all folders outside git.
_NO_REPOSITORY = "global"


def transcript(stored: Stored) -> Transcript:
    merged = merge(stored)
    context = SessionContext(
        directory=label(merged.row.get("directory")) or "",
        created=number(merged.row.get("time_created")),
        reasoning_in_output=output_includes_reasoning(label(merged.row.get("version"))),
        files=merged.files,
        subpath=label(merged.row.get("path")) or "",
    )
    messages = tuple(_read_messages(merged, context))
    queued = tuple(filter(None, (v2.read_queued(chosen, context) for chosen in merged.queued)))
    return Transcript(
        session=_with_project(_describe_session(merged, messages), stored, merged),
        messages=messages,
        queued=queued,
        problems=tuple(merged.problems),
        billed=running_total(merged.row) if merged.copies[0].is_v2 else None,
        undoing=bool(column_object(merged.row.get("revert"))),
        moves=find_moves(stored, merged, messages),
    )


def _with_project(session: Session, stored: Stored, merged: Merged) -> Session:
    """Add the project's main folder. An export does not have that, so it gets the project's id."""
    if project := _project(stored, merged):
        return session._replace(worktree_of=sessions.main_worktree(session.directory, project))
    project_id = label(merged.row.get("project_id"))
    is_repository = session.directory and project_id != _NO_REPOSITORY
    return session._replace(repository=project_id if is_repository else None)


def _project(stored: Stored, merged: Merged) -> Json:
    """Return the fields of the session's project, as the winning copy has them."""
    for record in stored.records:
        is_current = record.source == merged.copies[0].copy.source and not record.superseded
        if record.kind in (kinds.PROJECT, kinds.PROJECT_INFO) and is_current:
            project = record.columns if record.kind == kinds.PROJECT else obj(parsed(record.body))
            if project.get("id") == merged.row.get("project_id"):
                return project
    return {}


def head_key(head: Stored) -> str:
    """Summarize all in a session's head that affects how its messages are read.

    Return an empty text if the head alone cannot describe the session.
    """
    merged = merge(head)
    if not (merged.row.get("directory") and merged.row.get("time_created")):
        return ""
    copy_order = [(ranked_copy.copy.source, ranked_copy.is_v2) for ranked_copy in merged.copies]
    fields = [
        merged.row.get(name)
        for name in ("directory", "time_created", "version", "parent_id", "path", "revert")
    ]
    return ascii((copy_order, fields, [message.id for message in merged.messages]))


def _read_messages(merged: Merged, context: SessionContext) -> Iterator[Message]:
    """Convert each message with its generation's reader, in the directory that it ran in."""
    moves = [
        merged_message.v2.data
        for merged_message in merged.messages
        if merged_message.v2 and merged_message.v2_type == kinds.MOVED
    ]
    if moves:  # The first move says where the session began.
        context = _moved_to(context, obj(moves[0].get("previous")))
    is_v2 = merged.copies[0].is_v2
    exit_codes = v2.late_exit_codes(merged.messages)
    for merged_message in merged.messages:
        if merged_message.v2 and merged_message.v2_type == kinds.MOVED:
            context = _moved_to(context, merged_message.v2.data)
        if not (merged_message.v2 or merged_message.v2_parts):
            message = v1.read_message(merged_message, context)
            yield _as_v2_summary(message) if is_v2 and merged_message.is_summary else message
        elif merged_message.v1 and merged_message.v1.data:
            yield (
                _read_imported(merged_message, context)
                if is_v2
                else v1.read_message(merged_message, context)
            )
        else:
            message = v2.read_message(merged_message, context)
            yield v2.with_exit_codes(message, exit_codes) if exit_codes else message


def _moved_to(context: SessionContext, location_record: dict[str, object]) -> SessionContext:
    """Return the context for the messages after a change of directory."""
    directory = label(obj(location_record.get("location")).get("directory"))
    subpath = label(location_record.get("subpath")) or ""
    return context._replace(directory=directory, subpath=subpath) if directory else context


def _read_imported(message: MergedMessage, context: SessionContext) -> Message:
    """Convert a message that 2.x imported from 1.x, and that is in both generations' tables.

    The 1.x rows hold more, so they are preferred. But the import moves the text that OpenCode added
    to a prompt into a separate message. Such a prompt gets its 2.x text, so nothing shows twice.
    """
    v1_message = v1.read_message(message, context)
    if v1_message.role == "assistant" and any(
        part.type != "unreadable" for part in v1_message.parts
    ):
        return v1_message
    v2_message = v2.read_message(message, context)
    if not v1_message.parts:
        return v2_message
    if v1_message.kind == "compaction" or _texts(v1_message) == _texts(v2_message):
        return v1_message
    dropped = tuple(filter(_import_drops, v1_message.parts))
    return v1_message._replace(parts=v2_message.parts + dropped)


def _texts(message: Message) -> list[str | None]:
    return [part.text for part in message.parts if part.type == "text"]


def _import_drops(part: Part) -> bool:
    """Return whether 2.x's import leaves out a part of a prompt. It keeps text and inline files."""
    if (part.extra or {}).get("ignored"):
        return True
    return not (part.type == "text" or (part.url or "").startswith("data:"))


def _as_v2_summary(message: Message) -> Message:
    """Retype the text of a 1.x summary as a compaction, which is how 2.x holds it."""
    parts = (p._replace(type="compaction") if p.type == "text" else p for p in message.parts)
    return message._replace(parts=tuple(parts))


def _describe_session(merged: Merged, messages: tuple[Message, ...]) -> Session:
    """Describe the session with its totals. The messages fill in what its own record lacks."""
    session = sessions.describe(
        merged.id,
        merged.row,
        still_in_source=any(ranked_copy.still_in_source for ranked_copy in merged.copies),
        visible_to_opencode=any(
            ranked_copy.visible_to_opencode and ranked_copy.copy.live
            for ranked_copy in merged.copies
        ),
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

"""The `read` tool: return a session one page at a time.

A cursor is `INDEX:OFFSET`. The index counts the session's messages from 0. The offset is a
position in that message's rendered text.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from opencode_introspect.errors import NotFoundError
from opencode_introspect.history import History
from opencode_introspect.masked_history import MaskedHistory
from opencode_introspect.mcp.request import STYLE, ToolRequest, join_lines, page_of
from opencode_introspect.model.names import handle
from opencode_introspect.model.outline import TurnMark
from opencode_introspect.model.session import Message, Session, Turn
from opencode_introspect.model.titles import place_in
from opencode_introspect.render.notes import app_title, queued_heading
from opencode_introspect.render.terminal import one_line
from opencode_introspect.render.token_budget import cut_to_budget, tokens
from opencode_introspect.render.transcript import heading_lines, message_lines
from opencode_introspect.sessions import excerpts
from opencode_introspect.sessions.excerpts import resolve_focus
from opencode_introspect.support import words

# Messages are read and rendered this many at a time.
_BATCH_SIZE = 24
# With `find`, the page starts about this far before the match.
_CHARACTERS_BEFORE_MATCH = 300


class _Target(NamedTuple):
    """The session to read, and how to show it."""

    name: str
    view: str
    #: The message or part that a handle names after its colon, or "".
    focus: str


class _Batch(NamedTuple):
    """Some consecutive messages of a session, rendered."""

    session: Session
    turns: tuple[TurnMark, ...]
    #: How many messages the whole session has.
    total: int
    #: The text of each message. The last batch has one more text, for the queued prompts.
    texts: list[str]
    problems: tuple[str, ...]


def read(request: ToolRequest, session: str, view: str, turn: int, find: str) -> str:
    """Return the page at the cursor, or else at `turn`, `find`, a handle or the start."""
    name, focus = request.resolve_latest(session), ""
    if ":" in name:  # It is a handle, or else the colon is a title's.
        found = request.history.session(name)
        name, focus = found.id, place_in(name, found)
    target = _Target(name, view, focus)
    if request.cursor:
        message_index, offset = request.cursor_numbers(2)
    else:
        message_index, offset = _start_index(request, target, turn), 0

    number = message_index // _BATCH_SIZE
    if offset:  # One huge output may take hundreds of pages, so it is rendered only once.
        known_secrets = request.masking.masker().known if request.masking else None
        state = (request.history.revision(name), known_secrets)
        batch, request.masked_earlier = _cached_batch(request.history, target, number, state)
    else:
        batch = _render_batch(request.history, target, number)
    target = target._replace(name=batch.session.id)
    if message_index > batch.total or offset > len(batch.texts[message_index % _BATCH_SIZE]):
        raise request.bad_cursor()

    if not request.cursor:
        if find:
            message_index, offset = _find_text(
                _texts_from(request, target, batch, message_index), find
            )
            batch = _render_batch(request.history, target, message_index // _BATCH_SIZE)
        request.note_resume_command(batch.session)
        if message_index or offset:
            request.note("This is not the start. turn=N starts at any turn.")
        if view == "folded":
            request.note(
                "Long outputs are folded. Give a message's @handle as session to unfold it."
            )
    request.warnings |= dict.fromkeys(batch.problems)
    # `latest` may mean another session by the time of the next call.
    return _fill_page(
        request, target, batch, message_index, offset, name_session=session == "latest"
    )


def _fill_page(
    request: ToolRequest,
    target: _Target,
    batch: _Batch,
    start: int,
    offset: int,
    *,
    name_session: bool,
) -> str:
    """Add messages to a page until it is full, from `offset` in the message at `start`.

    With `name_session`, the arguments for the next page include the session's id.
    """
    page = _page_heading(request, batch, start)
    room = request.room() - tokens(page)
    line_count = page.count("\n")
    is_empty = True
    for message_index, text in _texts_from(request, target, batch, start):
        fitting_text = page_of(text, room, offset, line_count)
        if offset + len(fitting_text) < len(text):
            # With little room left, start the message on the next page instead of splitting it.
            if room < request.budget // 4 and not is_empty:
                fitting_text = ""
            end = offset + len(fitting_text)
            next_arguments = f'cursor="{message_index}:{end}"'
            if name_session:
                next_arguments = f'session="{batch.session.short_id}", {next_arguments}'
            rest = _describe_rest(batch, message_index, len(text) - end if fitting_text else 0)
            return request.finish(page + fitting_text, rest, next_arguments)
        page += fitting_text
        room -= tokens(fitting_text)
        line_count += fitting_text.count("\n")
        is_empty = is_empty and not fitting_text
        offset = 0
    return request.finish(page + ("[End of the session.]\n" if batch.total else "No messages.\n"))


def _start_index(request: ToolRequest, target: _Target, turn: int) -> int:
    """Return the index of the message to start at: `turn`'s first, the handle's, or else 0."""
    if turn:
        turns = request.history.window(target.name, 0, 0).turns
        if turn < -len(turns):  # The last N turns of a shorter session are all of it.
            return 0
        return turns[excerpts.turn_index(turn, len(turns))].start
    if not target.focus:
        return 0
    window = request.history.window(f"{target.name}:{target.focus}", None, 1)
    is_queued = any(
        excerpts.contains_id(m, window.transcript.focus) for m in window.transcript.queued
    )
    return window.total if is_queued else window.start


def _find_text(texts: Iterator[tuple[int, str]], wanted: str) -> tuple[int, int]:
    """Find a text, ignoring case. Return the message index and an offset just before it."""
    pattern = re.compile(re.escape(wanted), re.IGNORECASE)
    for message_index, text in texts:
        if match := pattern.search(text):
            offset = match.start() - _CHARACTERS_BEFORE_MATCH
            if offset <= 0:
                return message_index, 0
            line_end = text.find("\n", offset, match.start())
            return message_index, offset if line_end < 0 else line_end + 1
    raise NotFoundError(
        f"{wanted!r:.60} is not in this view from here on. Give a search hit's handle as session, "
        'or view="full".'
    )


def _texts_from(
    request: ToolRequest, target: _Target, batch: _Batch, message_index: int
) -> Iterator[tuple[int, str]]:
    """Yield each message's index and text, from `message_index` on. Load batches as needed."""
    while True:
        yield from enumerate(batch.texts[message_index % _BATCH_SIZE :], message_index)
        message_index = (message_index // _BATCH_SIZE + 1) * _BATCH_SIZE
        if message_index > batch.total:
            return
        batch = _render_batch(request.history, target, message_index // _BATCH_SIZE)


def _render_batch(history: History, target: _Target, number: int) -> _Batch:
    window = history.window(target.name, number * _BATCH_SIZE, _BATCH_SIZE)
    transcript = window.transcript
    focus = None
    with suppress(NotFoundError):
        focus = resolve_focus(transcript, target.focus) if target.focus else None
    session, turns_by_start = transcript.session, {turn.start: turn for turn in window.turns}
    texts = [
        join_lines(
            _message_lines(session, message, turns_by_start.get(message_index), target.view, focus)
        )
        for message_index, message in enumerate(transcript.messages, number * _BATCH_SIZE)
    ]
    if len(texts) < _BATCH_SIZE:
        texts.append(join_lines(_queued_lines(session, transcript.queued, target.view, focus)))
    return _Batch(
        session=session,
        turns=window.turns,
        total=window.total,
        texts=texts,
        problems=transcript.problems,
    )


@lru_cache(maxsize=1)
def _cached_batch(
    history: History, target: _Target, number: int, _state: object
) -> tuple[_Batch, int]:
    """Render a batch and count its masked secrets. A change of `_state` renews the cache."""
    batch = _render_batch(history, target, number)
    return batch, history.masked if isinstance(history, MaskedHistory) else 0


def _message_lines(
    session: Session, message: Message, turn_mark: TurnMark | None, view: str, focus: str | None
) -> Iterator[str]:
    if turn_mark:
        yield f"── Turn {turn_mark.number} · {words.clock(turn_mark.created)}"
    turns = [Turn(0, (message,))]
    if view == "conversation" and not excerpts.contains_id(message, focus):
        turns = excerpts.conversation_only(turns)
    app, full = app_title(session), view == "full"
    lines = [
        line
        for turn in turns
        for line in message_lines(STYLE, turn, app=app, focus=focus, full=full)
    ]
    if lines and view == "folded" and _has_folded_parts(message):
        lines.insert(1, f"  @{one_line(handle(session.short_id, message.id))}")
    yield from lines


def _has_folded_parts(message: Message) -> bool:
    """Return whether a message has a part that the folded view may shorten."""
    for part in message.parts:
        is_plain = part.type == "text" or part.bookkeeping in ("call-start", "call-end")
        if part.synthetic or not is_plain:
            return True
    return False


def _queued_lines(
    session: Session, queued: tuple[Message, ...], view: str, focus: str | None
) -> Iterator[str]:
    for message in queued:
        yield f"── {queued_heading(message)}"
        yield from _message_lines(
            session, message._replace(kind="prompt", gone=False), None, view, focus
        )


def _page_heading(request: ToolRequest, batch: _Batch, message_index: int) -> str:
    """Return the session's heading for a first page, and the turn where the page starts."""
    session = batch.session
    lines = []
    if not request.cursor:
        with_app = len(request.history.apps()) > 1
        heading = heading_lines(STYLE, session, full=False, with_app=with_app)
        lines = [cut_to_budget(line, request.budget // 16) for line in heading]
    if message_index or request.cursor:
        number = sum(turn.start <= message_index for turn in batch.turns)
        lines.append(f"{one_line(session.short_id)}, in turn {number} of {len(batch.turns)}:")
    return join_lines(lines)


def _describe_rest(batch: _Batch, message_index: int, characters: int) -> str:
    """Say what follows a page. If its last message is cut, `characters` is how many remain."""
    if not characters:
        return words.count(max(batch.total - message_index, 0), "later message")
    later = words.count(max(batch.total - message_index - 1, 0), "later message")
    return f"{characters:,} characters of this message, and {later}"

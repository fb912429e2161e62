"""Page through a session. A cursor is a message's place, and a character in its text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from opencode_introspect.errors import InvalidInputError, NotFoundError
from opencode_introspect.history import History
from opencode_introspect.masked_history import MaskedHistory
from opencode_introspect.mcp.call import STYLE, ToolRequest, joined, some_of
from opencode_introspect.model.names import handle
from opencode_introspect.model.outline import TurnMark
from opencode_introspect.model.session import STEP_FINISH, STEP_START, Message, Session, Turn
from opencode_introspect.render.terminal import one_line
from opencode_introspect.render.token_budget import head, tokens
from opencode_introspect.render.transcript import heading_lines, message_lines
from opencode_introspect.sessions import excerpts
from opencode_introspect.sessions.excerpts import find_place
from opencode_introspect.support import words

# Messages are read and rendered this many at a time.
_STRETCH = 24
_LEAD_IN = 300


class _Request(NamedTuple):
    name: str
    view: str
    #: The second half of a handle, or "".
    focus: str


class _Stretch(NamedTuple):
    session: Session
    turns: tuple[TurnMark, ...]
    total: int
    #: The text of each message. The session's last stretch ends with one for any queued prompts.
    texts: list[str]
    problems: tuple[str, ...]


def read(call: ToolRequest, session: str, view: str, turn: int, find: str) -> str:
    name, _, focus = call.other_than_caller(session).strip().partition(":")
    request = _Request(name, view, focus)
    place, offset = call.position(2) if call.cursor else (_start(call, request, turn), 0)
    if offset:  # One huge output may take hundreds of pages, and is worth rendering only once.
        known_secrets = call.masking.masker().known if call.masking else None
        state = (call.history.revision(name), known_secrets)
        stretch, call.masked_earlier = _kept(call.history, request, place // _STRETCH, state)
    else:
        stretch = _stretch(call.history, request, place // _STRETCH)
    request = request._replace(name=stretch.session.id)
    if place > stretch.total or offset > len(stretch.texts[place % _STRETCH]):
        raise call.bad_cursor()
    texts = _texts(call, request, stretch, place)
    if find and not call.cursor:
        place, offset = _found(texts, find)
        stretch = _stretch(call.history, request, place // _STRETCH)
        texts = _texts(call, request, stretch, place)

    if not call.cursor:
        if place or offset:
            call.note("This is not the start. turn=N starts at any turn.")
        if view == "folded":
            call.note("Long outputs are folded. Give a message's @handle as session to unfold it.")
    page = _page_heading(call, stretch, place)
    call.warnings |= dict.fromkeys(stretch.problems)
    room, lines, is_empty = call.room() - tokens(page), page.count("\n"), True
    for place, text in texts:
        taken = some_of(text, room, offset, lines)
        if offset + len(taken) < len(text):
            # A message that would fit the next page whole is not split for a few lines here.
            if room < call.budget // 4 and not is_empty:
                taken = ""
            same = f'session="{stretch.session.short_id}", ' if session == "latest" else ""
            onward = f'{same}cursor="{place}:{offset + len(taken)}"'
            rest = _rest(stretch, place, len(text) - offset - len(taken) if taken else 0)
            return call.close(page + taken, rest, onward)
        page, room, lines = page + taken, room - tokens(taken), lines + taken.count("\n")
        offset, is_empty = 0, is_empty and not taken
    return call.close(page + ("[End of the session.]\n" if stretch.total else "No messages.\n"))


def _start(call: ToolRequest, request: _Request, turn: int) -> int:
    if turn:
        turns = call.history.window(request.name, 0, 0).turns
        if turn > len(turns):
            raise InvalidInputError(
                f"The session has {words.count(len(turns), 'turn')}. `turn` counts from 1, or "
                "from the end with -1."
            )
        return turns[max(turn, -len(turns)) - (turn > 0)].start if turns else 0
    if not request.focus:
        return 0
    window = call.history.window(f"{request.name}:{request.focus}", None, 1)
    is_queued = any(
        excerpts.has_place(m, window.transcript.focus) for m in window.transcript.queued
    )
    return window.total if is_queued else window.start


def _found(texts: Iterator[tuple[int, str]], wanted: str) -> tuple[int, int]:
    """A little before the first place that has some text."""
    pattern = re.compile(re.escape(wanted), re.IGNORECASE)
    for place, text in texts:
        if match := pattern.search(text):
            near = max(match.start() - _LEAD_IN, 0)
            return place, near and (text.find("\n", near, match.start()) + 1 or near)
    raise NotFoundError(
        f"{wanted!r:.60} is not in this view from here on. Give a search hit's handle as session, "
        'or view="full".'
    )


def _texts(
    call: ToolRequest, request: _Request, stretch: _Stretch, place: int
) -> Iterator[tuple[int, str]]:
    """Each message's place and text from some place on, read as they are needed."""
    while True:
        yield from enumerate(stretch.texts[place % _STRETCH :], place)
        place = (place // _STRETCH + 1) * _STRETCH
        if place > stretch.total:
            return
        stretch = _stretch(call.history, request, place // _STRETCH)


def _stretch(history: History, request: _Request, number: int) -> _Stretch:
    window = history.window(request.name, number * _STRETCH, _STRETCH)
    transcript = window.transcript
    focus = None
    with suppress(NotFoundError):
        focus = find_place(transcript, request.focus) if request.focus else None
    session, opening = transcript.session, {turn.start: turn for turn in window.turns}
    texts = [
        joined(_lines(session, message, opening.get(place), request.view, focus))
        for place, message in enumerate(transcript.messages, number * _STRETCH)
    ]
    if len(texts) < _STRETCH:
        texts.append(joined(_queued(session, transcript.queued, request.view, focus)))
    return _Stretch(session, window.turns, window.total, texts, transcript.problems)


@lru_cache(maxsize=1)
def _kept(history: History, request: _Request, number: int, _state: object) -> tuple[_Stretch, int]:
    """A stretch and how many secrets it has, kept for as long as `_state` is the same."""
    stretch = _stretch(history, request, number)
    return stretch, history.masked if isinstance(history, MaskedHistory) else 0


def _lines(
    session: Session, message: Message, opens: TurnMark | None, view: str, focus: str | None
) -> Iterator[str]:
    if opens:
        yield f"── Turn {opens.number} · {words.clock(opens.created)}"
    turns = [Turn(0, (message,))]
    if view == "conversation" and not excerpts.has_place(message, focus):
        turns = excerpts.conversation(turns)
    lines = [line for turn in turns for line in message_lines(STYLE, turn, focus, view == "full")]
    if lines and view == "folded" and _folds(message):
        lines.insert(1, f"  @{one_line(handle(session.short_id, message.id))}")
    yield from lines


def _folds(message: Message) -> bool:
    plain = ("text", STEP_START, STEP_FINISH)
    return any(part.type not in plain or part.synthetic for part in message.parts)


def _queued(
    session: Session, queued: tuple[Message, ...], view: str, focus: str | None
) -> Iterator[str]:
    for message in queued:
        yield "── Cancelled before delivery" if message.gone else "── Queued, not sent yet"
        yield from _lines(session, message._replace(kind="prompt", gone=False), None, view, focus)


def _page_heading(call: ToolRequest, stretch: _Stretch, place: int) -> str:
    session = stretch.session
    whole = [] if call.cursor else heading_lines(STYLE, session, False)
    lines = [head(line, call.budget // 16) for line in whole]
    if place or call.cursor:
        number = sum(turn.start <= place for turn in stretch.turns)
        lines.append(f"{one_line(session.short_id)}, in turn {number} of {len(stretch.turns)}:")
    return joined(lines)


def _rest(stretch: _Stretch, place: int, characters: int) -> str:
    later = words.count(max(stretch.total - place - bool(characters), 0), "later message")
    return f"{characters:,} characters of this message, and {later}" if characters else later

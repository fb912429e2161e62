"""Lay out a session's turns with the work of the subagents that each started."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from heapq import merge
from typing import NamedTuple

from opencode_introspect.model.session import Message, Part, Session, Transcript, Turn
from opencode_introspect.review.answers import consent
from opencode_introspect.review.attempts import repeated
from opencode_introspect.review.events import events_of
from opencode_introspect.review.failing_checks import FailingChecks
from opencode_introspect.review.results import Ending
from opencode_introspect.review.turn_work import Event, PartPlace, TurnWork

Said = tuple[Session, Message]

_DEEPEST_SUBAGENT = 50
_MOST_HANDED_ON = 2000
# A prompt this short, such as "yes, do it", agrees to what the agent proposed.
_LONGEST_CONSENT = 60


class Stretch(NamedTuple):
    """A turn, its messages with those of its subagents, and the work in them."""

    turn: Turn
    messages: list[Said]
    work: TurnWork
    reverted: bool
    copied: bool

    @property
    def is_live(self) -> bool:
        """Its work stands, and was done in this session."""
        return not (self.reverted or self.copied)


def stretches(transcript: Transcript, subagents: Sequence[Transcript]) -> Iterator[Stretch]:
    session, turns = transcript.session, transcript.turns()
    children: defaultdict[str | None, list[Transcript]] = defaultdict(list)
    for subagent in subagents:
        if subagent.session.id != session.id and subagent.messages:
            children[subagent.session.parent_id].append(subagent)
    visible = {child.session.id for family in children.values() for child in family}
    woven = _woven(transcript, children, 0)
    moves = tuple(sorted({move for read in (transcript, *subagents) for move in read.moves}))

    standing, before = FailingChecks(), None
    handed: tuple[Event, ...] = ()
    everything: list[Event] = []
    for turn, messages in zip(turns, woven, strict=True):
        first = next((m for m in turn.messages if m.opens_turn), turn.messages[0])
        done = list(_by_agents(messages, undone=first.reverted))
        events = tuple(
            e for s, m in done for e in events_of(s, m, session.directory, visible, moves)
        )
        work = _work(session, turn, done, events, is_last=turn is turns[-1])
        if not first.reverted:
            red_before = tuple(standing.red)
            for event in events:
                standing.see(event)
            work = work._replace(
                wishes="\n".join([*_agreed(before, work), work.wishes]),
                handed=handed,
                everything=everything,
                start=len(everything),
                red_before=red_before,
                red=tuple(standing.red),
            )
            before = work
            everything += events
            handed = () if work.ended == "finished" else (handed + events)[-_MOST_HANDED_ON:]
            # A failure is remembered for one turn after the one that has to answer for it.
            standing = FailingChecks(work.own_red if work.ended == "finished" else work.red)
        yield Stretch(turn, messages, work, first.reverted, first.copied)


def _woven(
    transcript: Transcript, children: Mapping[str | None, list[Transcript]], depth: int
) -> list[list[Said]]:
    """The messages of each turn, each followed by the subagents' turns that it started."""
    own, started = transcript.messages, defaultdict(list)
    family = children.get(transcript.session.id, []) if depth < _DEEPEST_SUBAGENT else []
    callers = defaultdict(list)
    for n, message in enumerate(own if family else ()):
        for part in message.parts:
            if part.child_id:
                callers[part.child_id].append(n)
    for child in family if own else ():
        # A subagent can be resumed, and a call that failed may not name it. Then the time tells.
        places: Sequence[int] = callers.get(child.session.id) or range(len(own))
        for messages in _woven(child, children, depth + 1):
            start = messages[0][1].created
            last = bisect_right(places, start, key=lambda n: own[n].created) - 1
            started[places[max(last, 0)]].append(messages)

    turns, n = [], 0
    for turn in transcript.turns():
        said: list[Said] = []
        for message in turn.messages:
            said.append((transcript.session, message))
            if n in started:
                delegated = merge(*started[n], key=lambda pair: pair[1].created)
                said += [
                    (s, m._replace(reverted=m.reverted or message.reverted)) for s, m in delegated
                ]
            n += 1
        turns.append(said)
    return turns


def _by_agents(messages: list[Said], *, undone: bool) -> Iterator[Said]:
    """The agents' messages. What was undone is left out, unless the whole turn was."""
    after_shell = False
    for session, message in messages:
        # In 1.x, a command that the user ran stands in a reply of its own.
        is_users = after_shell and [part.type for part in message.parts] == ["tool"]
        after_shell = message.kind == "shell" and not any(p.command for p in message.parts)
        if message.kind == "reply" and not is_users and (undone or not message.reverted):
            if not undone and any(part.reverted for part in message.parts):
                kept = tuple(part for part in message.parts if not part.reverted)
                message = message._replace(parts=kept, aborted=True)
            yield session, message


def _work(
    session: Session, turn: Turn, done: list[Said], events: tuple[Event, ...], *, is_last: bool
) -> TurnWork:
    replies = [message for owner, message in done if owner is session]
    calls = tuple(PartPlace(s, m, part) for s, m in done for part in m.parts if part.type == "tool")
    own = [place.part for place in calls if place.session is session]
    prompt = next((message.text for message in turn.messages if message.opens_turn), "")
    closing = list(_closing_words(session, replies))[::-1]
    last = replies[-1] if replies else None
    return TurnWork(
        turn.number,
        prompt,
        "\n".join([prompt, *consent(place.part for place in calls)]),
        "\n\n".join(place.part.text or "" for place in closing),
        closing[-1] if closing else last and PartPlace(session, last, Part(last.id, "text")),
        _ending(turn, last, is_last=is_last),
        next((part.todos for part in reversed(own) if part.todos is not None), ()),
        calls,
        events,
        repeated(calls, events),
        session.parent_id is not None,
    )


def _closing_words(session: Session, replies: list[Message]) -> Iterator[PartPlace]:
    """The texts after the last call that did more than close todos, last first."""
    for message in reversed(replies):
        for part in reversed(message.parts):
            if part.type == "tool" and part.todos is None:
                return
            if part.type == "text" and not part.synthetic and (part.text or "").strip():
                yield PartPlace(session, message, part)


def _ending(turn: Turn, last: Message | None, *, is_last: bool) -> Ending:
    unfinished: Ending = "cut-off" if is_last else "interrupted"
    if last is None:
        return unfinished
    if last.aborted:
        return "interrupted"
    if last.error or last.finish in ("error", "content-filter"):
        return "failed"
    tools = [part for part in last.parts if part.type == "tool"]
    if last.finish == "length":
        return "cut-off"
    if last.finish == "tool-calls" or any(part.status in ("pending", "running") for part in tools):
        return "interrupted" if turn.messages[-1].aborted else unfinished
    # Some providers give no reason for stopping.
    spoke_last = last.completed and last.text and not tools
    return "finished" if last.finish == "stop" or spoke_last else unfinished


def _agreed(before: TurnWork | None, work: TurnWork) -> list[str]:
    if before is None:
        return []
    proposal = before.reply if len(work.prompt) <= _LONGEST_CONSENT else ""
    return [before.prompt, *consent(place.part for place in before.tool_calls), proposal]

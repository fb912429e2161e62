"""A turn in one minute: what was asked, changed, checked and said."""

from collections import defaultdict
from typing import cast

from opencode_introspect.model.names import handle
from opencode_introspect.model.session import Session
from opencode_introspect.review import attempts, file_kinds
from opencode_introspect.review.answers import answers
from opencode_introspect.review.failing_checks import check_key
from opencode_introspect.review.results import Answer, Check, CheckKind, FileChange, TurnReview
from opencode_introspect.review.timeline import Stretch
from opencode_introspect.review.turn_work import Event, FileTouch, Run, Unseen, is_change, shortened

_PROSE_LENGTH = 600
_COMMAND_LENGTH = 120
_MOST_PROGRAMS = 10


def digest(session: Session, stretch: Stretch) -> TurnReview:
    turn, work = stretch.turn, stretch.work
    first = next((message for message in turn.messages if message.opens_turn), turn.messages[0])
    replies = [message for message in turn.messages if message.kind == "reply"]
    last = replies[-1] if replies else first
    said = work.reply or next((text for m in reversed(replies) if (text := m.text)), "")
    runs = [event for event in work.events if isinstance(event, Run)]
    ran = [shortened(run.call.text, _COMMAND_LENGTH) for run in runs if run.call.role == "program"]
    ran += [e.place.part.tool or "" for e in work.events if type(e) is Unseen and not e.is_subagent]
    unseen = [e.place.part for e in work.events if isinstance(e, Unseen) and e.is_subagent]
    subagents = {owner.id for owner, _ in stretch.messages} | {p.child_id or p.id for p in unseen}
    return TurnReview(
        number=turn.number,
        message_id=first.id,
        handle=handle(session.short_id, first.id),
        started=first.created,
        asked=shortened(work.prompt, _PROSE_LENGTH),
        changed=_changes(work.events),
        commits=_git(runs, "commit"),
        pushes=_git(runs, "push"),
        checks=_checks(work.events),
        ran=tuple(dict.fromkeys(ran))[:_MOST_PROGRAMS],
        said=shortened(said, _PROSE_LENGTH),
        todos=work.todos,
        ended=work.ended,
        seconds=max(((last.completed or last.created) - first.created).total_seconds(), 0),
        cost=sum((call.cost for _, message in stretch.messages for call in message.calls), 0.0),
        tool_calls=len(work.tool_calls),
        tool_errors=sum(place.part.status == "error" for place in work.tool_calls),
        retries=len(attempts.retries(work)),
        subagents=len(subagents - {session.id}),
        model=last.model,
        agent=last.agent,
        reverted=stretch.reverted,
        copied=stretch.copied,
        answers=tuple(
            Answer(shortened(question, _PROSE_LENGTH), shortened(answer, _PROSE_LENGTH))
            for question, answer in answers(place.part for place in work.tool_calls)
        ),
    )


def _git(runs: list[Run], action: str) -> int:
    calls = (run.call for run in runs if not run.place.part.failed)
    return sum(call.program == "git" and action in call.arguments[:3] for call in calls)


def _changes(events: tuple[Event, ...]) -> tuple[FileChange, ...]:
    touches = defaultdict(list)
    for event in events:
        if isinstance(event, FileTouch) and is_change(event):
            touches[event.name].append(event)
    changes = []
    for name, every in touches.items():
        counted = [touch.file for touch in every if not touch.by_command]
        action = every[-1 if every[-1].file.action != "edit" else 0].file.action
        added = sum(file.added for file in counted) if counted else None
        removed = sum(file.removed for file in counted) if counted else None
        changes.append(FileChange(name, action, added, removed, file_kinds.kind_of(name)))
    return tuple(changes)


def _checks(events: tuple[Event, ...]) -> tuple[Check, ...]:
    histories = defaultdict(list)
    last_edit = -1
    for n, event in enumerate(events):
        if isinstance(event, Run) and event.call.is_check:
            histories[check_key(event.call)].append((n, event))
        elif (
            isinstance(event, FileTouch)
            and is_change(event)
            and file_kinds.kind_of(event.name) != "other"
        ):
            last_edit = n
    checks = []
    for history in histories.values():
        n, last = history[-1]
        checks.append(
            Check(
                shortened(last.call.text, _COMMAND_LENGTH),
                cast(CheckKind, last.call.role),
                last.verdict.outcome,
                tuple(run.verdict.outcome for _, run in history),
                last.verdict.summary,
                n < last_edit,
                last.place.message.id,
                last.place.handle,
            )
        )
    return tuple(checks)

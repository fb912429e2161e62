"""Summarise one turn: what was asked, changed, checked and said."""

from collections import defaultdict

from opencode_introspect.model.names import handle
from opencode_introspect.model.session import Session, total_usage
from opencode_introspect.review import attempts, file_kinds
from opencode_introspect.review.answers import answers_in
from opencode_introspect.review.check_summary import COMMAND_LENGTH, turn_checks
from opencode_introspect.review.results import Answer, FileChange, TurnReview
from opencode_introspect.review.timeline import TimelineTurn, opening_message
from opencode_introspect.review.turn_work import (
    CommandRun,
    Event,
    HiddenWork,
    command_runs,
    file_changes,
    shortened,
)
from opencode_introspect.shell.changes import git_action

_PROSE_LENGTH = 600
_MAX_PROGRAMS = 10


def summarize_turn(session: Session, timeline_turn: TimelineTurn) -> TurnReview:
    turn, work = timeline_turn.turn, timeline_turn.work
    first = opening_message(turn)
    replies = [message for message in turn.messages if message.kind == "reply"]
    last = replies[-1] if replies else first
    said = work.reply or next((reply.text for reply in reversed(replies) if reply.text), "")
    runs = command_runs(work.events)
    usage = total_usage(call for _, message in timeline_turn.messages for call in message.calls)
    return TurnReview(
        number=turn.number,
        message_id=first.id,
        handle=handle(session.short_id, first.id),
        started=first.created,
        asked=shortened(work.prompt, _PROSE_LENGTH),
        changed=_changes(work.events),
        commits=_count_git_runs(runs, "commit"),
        pushes=_count_git_runs(runs, "push"),
        checks=turn_checks(work),
        ran=_programs(work.events),
        said=shortened(said, _PROSE_LENGTH),
        todos=work.todos,
        ended=work.ended,
        seconds=max(((last.completed or last.created) - first.created).total_seconds(), 0),
        cost=usage.cost,
        estimate=usage.estimate,
        tool_calls=len(work.tool_calls),
        tool_errors=sum(call.part.is_tool_error for call in work.tool_calls),
        retries=len(attempts.retries(work)),
        subagents=_count_subagents(session, timeline_turn),
        model=last.model,
        agent=last.agent,
        reverted=timeline_turn.reverted,
        copied=timeline_turn.copied,
        answers=tuple(
            Answer(shortened(question, _PROSE_LENGTH), shortened(answer, _PROSE_LENGTH))
            for question, answer in answers_in(call.part for call in work.tool_calls)
        ),
    )


def _programs(events: tuple[Event, ...]) -> tuple[str, ...]:
    """List the programs that were run, then the plugins' tools that may have run one."""
    names = [
        shortened(run.call.text, COMMAND_LENGTH)
        for run in command_runs(events)
        if run.call.role == "program"
    ]
    for event in events:
        if isinstance(event, HiddenWork) and not event.is_subagent:
            names.append(event.location.part.tool or "")
    return tuple(dict.fromkeys(names))[:_MAX_PROGRAMS]


def _count_subagents(session: Session, timeline_turn: TimelineTurn) -> int:
    ids = {owner.id for owner, _ in timeline_turn.messages}
    for event in timeline_turn.work.events:
        if isinstance(event, HiddenWork) and event.is_subagent:
            ids.add(event.location.part.child_id or event.location.part.id)
    return len(ids - {session.id})


def _count_git_runs(runs: list[CommandRun], action: str) -> int:
    calls = (run.call for run in runs if not run.location.part.failed)
    return sum(git_action(call) == action for call in calls)


def _changes(events: tuple[Event, ...]) -> tuple[FileChange, ...]:
    """Add up the changes to each file."""
    changes_by_name = defaultdict(list)
    for change in file_changes(events):
        changes_by_name[change.name].append(change)
    totals = []
    for name, changes in changes_by_name.items():
        action = changes[-1].file.action
        if action == "edit":  # A file that was created and then edited still counts as written.
            action = changes[0].file.action
        with_diff = [change.file for change in changes if not change.by_command]
        totals.append(
            FileChange(
                path=name,
                action=action,
                added=sum(file.added for file in with_diff) if with_diff else None,
                removed=sum(file.removed for file in with_diff) if with_diff else None,
                kind=file_kinds.kind_of(name),
            )
        )
    return tuple(totals)

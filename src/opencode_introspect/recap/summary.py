"""Sum a session up from its transcript and its review."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.model.session import Transcript, Turn
from opencode_introspect.recap.results import Recap, RecapTurn
from opencode_introspect.review.answers import answers
from opencode_introspect.review.assess import assess
from opencode_introspect.review.results import Check, FileChange, Review, TurnReview
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker

# The state of the checks tells these better.
_ABOUT_CHECKS = ("left-failing", "unverified-edit")


def recap_session(
    workspace: Workspace, name: str, options: FilterOptions, *, masker: "Masker | None"
) -> Recap:
    family = workspace.with_subagents(workspace.resolve(name, workspace.filters(**options)))
    if masker is None:
        return recap(family)
    # A recap quotes only the start of a text, so masking must come first.
    return recap(masker.mask(family))._replace(masked=masker.count).recounted()


def recap(family: list[Transcript]) -> Recap:
    """`family` is the session, then its subagents."""
    transcript, *subagents = family
    review = assess(transcript, subagents)
    turns = [turn for turn in review.turns if not turn.reverted]
    done = tuple(told for turn in transcript.turns() if (told := _told(turn)))
    return Recap(
        transcript.session,
        next((turn.asked for turn in done if turn.asked), ""),
        done,
        _files(turns),
        _checks(turns),
        turns[-1].ended if turns else None,
        tuple(_open(transcript, review, turns)),
    )


def _told(turn: Turn) -> RecapTurn | None:
    kept = [message for message in turn.messages if not message.reverted]
    asked = next((message.text for message in kept if message.opens_turn), "")
    said = next((m.text for m in reversed(kept) if m.kind == "reply" and m.text.strip()), "")
    answered = answers(part for message in kept for part in message.parts if not part.reverted)
    return RecapTurn(turn.number, asked, said, answered) if asked or said or answered else None


def _files(turns: Sequence[TurnReview]) -> tuple[FileChange, ...]:
    def total(*counts: int | None) -> int | None:
        known = [count for count in counts if count is not None]
        return sum(known) if known else None

    files: dict[str, FileChange] = {}
    for turn in turns:
        for change in turn.changed:
            if before := files.pop(change.path, None):
                change = change._replace(
                    action="write"
                    if (before.action, change.action) == ("write", "edit")
                    else change.action,
                    added=total(before.added, change.added),
                    removed=total(before.removed, change.removed),
                )
            files[change.path] = change
    return tuple(reversed(files.values()))


def _checks(turns: Sequence[TurnReview]) -> tuple[Check, ...]:
    latest: dict[str, Check] = {}
    edited_since = False
    for turn in reversed(turns):
        for check in reversed(turn.checks):
            stale = check.edited_after or edited_since
            latest.setdefault(check.command, check._replace(edited_after=stale))
        edited_since |= any(change.kind != "other" for change in turn.changed)
    return tuple(sorted(latest.values(), key=lambda check: check.outcome != "fail"))


def _open(transcript: Transcript, review: Review, turns: Sequence[TurnReview]) -> Iterator[str]:
    todos = next((turn.open_todos for turn in reversed(turns) if turn.todos), ())
    yield from (f"Todo ({todo.status.replace('_', ' ')}): {todo.content}" for todo in todos)
    yield from (f"Queued, not sent: {m.text}" for m in transcript.queued if not m.gone)
    for finding in review.findings:
        if finding.severity != "info" and finding.code not in _ABOUT_CHECKS:
            yield f"Review of turn {finding.turn} ({finding.handle}): {finding.message}"

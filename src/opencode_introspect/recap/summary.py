"""Build a recap of a session from its transcript and its review."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.model.session import Transcript, Turn
from opencode_introspect.recap.results import Recap, RecapTurn
from opencode_introspect.review.answers import answers_in
from opencode_introspect.review.assess import assess
from opencode_introspect.review.results import Check, FileChange, Review, TurnReview
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker

# The recap's list of checks already shows what these findings say.
_CODES_ABOUT_CHECKS = ("left-failing", "unverified-edit")


def recap_session(
    workspace: Workspace, name: str, options: FilterOptions, *, masker: "Masker | None"
) -> Recap:
    """Recap the session with this name, including the work of its subagents."""
    family = workspace.with_subagents(workspace.resolve(name, workspace.filters(**options)))
    if masker is None:
        return recap(family)
    # A recap quotes only the start of a text, so masking must come first.
    return recap(masker.mask(family))._replace(masked=masker.count).recounted()


def recap(family: list[Transcript]) -> Recap:
    """Recap the first transcript of `family`. The others are its subagents."""
    transcript, *subagents = family
    review = assess(transcript, subagents)
    turns = [turn for turn in review.turns if not turn.reverted]
    recap_turns = [_recap_turn(turn) for turn in transcript.turns()]
    done = tuple(turn for turn in recap_turns if turn.asked or turn.said or turn.answers)
    return Recap(
        session=transcript.session,
        goal=next((turn.asked for turn in done if turn.asked), ""),
        done=done,
        files=_files(turns),
        checks=_checks(turns),
        ended=turns[-1].ended if turns else None,
        open=tuple(_open_items(transcript, review, turns)),
    )


def _recap_turn(turn: Turn) -> RecapTurn:
    messages = [message for message in turn.messages if not message.reverted]
    replies = [message.text for message in messages if message.kind == "reply"]
    parts = [part for message in messages for part in message.parts if not part.reverted]
    return RecapTurn(
        number=turn.number,
        asked=next((message.text for message in messages if message.opens_turn), ""),
        said=next((text for text in reversed(replies) if text.strip()), ""),
        answers=answers_in(parts),
    )


def _files(turns: Sequence[TurnReview]) -> tuple[FileChange, ...]:
    """Add up the changes to each file over all turns. The file changed last comes first."""
    files: dict[str, FileChange] = {}
    for turn in turns:
        for change in turn.changed:
            earlier = files.pop(change.path, None)  # Adding it again moves it to the end.
            files[change.path] = _combined(earlier, change) if earlier else change
    return tuple(reversed(files.values()))


def _combined(earlier: FileChange, later: FileChange) -> FileChange:
    is_new_file = earlier.action == "write" and later.action == "edit"
    return later._replace(
        action="write" if is_new_file else later.action,
        added=_sum_of_known(earlier.added, later.added),
        removed=_sum_of_known(earlier.removed, later.removed),
    )


def _sum_of_known(*counts: int | None) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _checks(turns: Sequence[TurnReview]) -> tuple[Check, ...]:
    """Return the last run of each check, failures first."""
    latest: dict[str, Check] = {}
    edited_since = False
    for turn in reversed(turns):
        for check in reversed(turn.checks):
            stale = check.edited_after or edited_since
            latest.setdefault(check.command, check._replace(edited_after=stale))
        edited_since |= any(change.kind != "other" for change in turn.changed)
    return tuple(sorted(latest.values(), key=lambda check: check.outcome != "fail"))


def _open_items(
    transcript: Transcript, review: Review, turns: Sequence[TurnReview]
) -> Iterator[str]:
    """Yield a line for each open todo, each unsent prompt and each warning of the review."""
    for todo in next((turn.open_todos for turn in reversed(turns) if turn.todos), ()):
        yield f"Todo ({todo.status.replace('_', ' ')}): {todo.content}"
    for message in transcript.queued:
        if not message.gone:
            yield f"Queued, not sent: {message.text}"
    for finding in review.findings:
        if finding.severity != "info" and finding.code not in _CODES_ABOUT_CHECKS:
            yield f"Review of turn {finding.turn} ({finding.handle}): {finding.message}"

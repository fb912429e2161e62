"""Review one session. The result depends only on its transcript and those of its subagents."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.model.session import Transcript
from opencode_introspect.review.check_summary import last_checks
from opencode_introspect.review.results import Finding, Review, worst_first_key
from opencode_introspect.review.rules import RULES
from opencode_introspect.review.timeline import TimelineTurn, build_timeline
from opencode_introspect.review.turn_summary import summarize_turn
from opencode_introspect.review.turn_work import has_missing_subagent
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker

_MAX_TURNS_LISTED = 8


def review_session(
    workspace: Workspace, name: str, options: FilterOptions, *, masker: "Masker | None"
) -> Review:
    """Review the session with this name, together with its subagents."""
    family = workspace.with_subagents(workspace.resolve(name, workspace.filters(**options)))
    # A review quotes only the start of a text, so masking must come first.
    transcript, *subagents = masker.mask(family) if masker else family
    return assess(transcript, subagents)


def assess(transcript: Transcript, subagents: Sequence[Transcript] = ()) -> Review:
    """Summarise each turn of a transcript, and run the rules on it."""
    timeline = build_timeline(transcript, subagents)
    return Review(
        session=transcript.session,
        turns=tuple(summarize_turn(transcript.session, turn) for turn in timeline),
        findings=tuple(findings_in(timeline)),
        notes=tuple(_notes(transcript, subagents, timeline)),
        checks=last_checks(timeline),
    )


def findings_in(timeline: Iterable[TimelineTurn]) -> list[Finding]:
    """Run every rule on every assessed turn, and return the findings, worst first."""
    findings: list[Finding] = []
    for turn in timeline:
        if turn.is_assessed:
            for rule in RULES:
                findings += rule(turn.work)
    return sorted(findings, key=worst_first_key)


def _notes(
    transcript: Transcript, subagents: Sequence[Transcript], timeline: list[TimelineTurn]
) -> Iterator[str]:
    """Tell the user what the review could not see, or left out."""
    if parent := transcript.session.parent_id:
        yield (
            "This is a subagent's session, so part of the work is not visible here. "
            f"Its parent, {parent}, may have checked or changed the result."
        )
    assessed = [turn for turn in timeline if turn.is_assessed]
    if turns := [turn for turn in assessed if has_missing_subagent(turn.work.events)]:
        yield (
            f"{_turn_list(turns)} started a subagent whose session is missing, "
            "so part of the work is not visible."
        )
    placed = {session.id for turn in timeline for session, _ in turn.messages}
    if late := sum(bool(other.messages) and other.session.id not in placed for other in subagents):
        yield f"Subagents left out because they started after this session's record ends: {late}."
    yield from _notes_on_unfinished_turns(assessed)
    if turns := [turn for turn in timeline if turn.reverted]:
        yield f"{_turns_were(turns)} undone. Undone work is not assessed."
    if turns := [turn for turn in timeline if turn.copied and not turn.reverted]:
        yield f"{_turns_were(turns)} copied from another session. Review that one for findings."
    yield from _notes_on_malformed_data(timeline)


def _notes_on_unfinished_turns(assessed: list[TimelineTurn]) -> Iterator[str]:
    sentences = []
    if turns := [turn for turn in assessed if turn.work.ended == "interrupted"]:
        sentences.append(f"{_turns_were(turns)} interrupted.")
    if turns := [turn for turn in assessed if turn.work.ended == "cut-off"]:
        sentences.append(f"{_turns_were(turns)} cut off.")
    if turns := [turn for turn in assessed if turn.work.ended == "failed"]:
        sentences.append(f"{_turn_list(turns)} ended with an error.")
    if any(turn.work.ended != "finished" for turn in assessed[:-1]):
        sentences.append("Unfinished work is assessed with the next turn.")
    if sentences:
        yield " ".join(sentences)


def _notes_on_malformed_data(timeline: list[TimelineTurn]) -> Iterator[str]:
    bad_figures = bad_inputs = 0
    for turn in timeline:
        for _, message in turn.messages:
            bad_figures += sum(call.skipped for call in message.calls)
        for location in turn.work.tool_calls:
            part = location.part
            is_malformed = part.files_unknown or not isinstance(part.input, dict)
            if part.status == "completed" and is_malformed:
                bad_inputs += 1
    if bad_figures:
        yield f"Missing or malformed costs and token counts, taken as 0: {bad_figures}."
    if bad_inputs:
        yield f"Tool calls left out because their input is missing or malformed: {bad_inputs}."


def _turn_list(turns: list[TimelineTurn]) -> str:
    """Name some turns, as in "Turn 3" or "Turns 1, 2 and 5"."""
    names = [str(turn.work.number) for turn in turns[:_MAX_TURNS_LISTED]]
    if len(turns) == 1:
        return f"Turn {names[0]}"
    if len(turns) > _MAX_TURNS_LISTED:
        names.append(f"{len(turns) - _MAX_TURNS_LISTED} more")
    return f"Turns {', '.join(names[:-1])} and {names[-1]}"


def _turns_were(turns: list[TimelineTurn]) -> str:
    verb = "was" if len(turns) == 1 else "were"
    return f"{_turn_list(turns)} {verb}"

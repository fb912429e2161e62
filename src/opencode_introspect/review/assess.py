"""Review one session. The result depends only on its transcript and those of its subagents."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.model.session import Transcript
from opencode_introspect.review.results import Finding, Review, badness
from opencode_introspect.review.rules import RULES
from opencode_introspect.review.timeline import Stretch, stretches
from opencode_introspect.review.turn_summary import digest
from opencode_introspect.review.turn_work import Unseen
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker

_MOST_TURNS_NAMED = 8


def review_session(
    workspace: Workspace, name: str, options: FilterOptions, *, masker: "Masker | None"
) -> Review:
    family = workspace.with_subagents(workspace.resolve(name, workspace.filters(**options)))
    # A review quotes only the start of a text, so masking must come first.
    transcript, *subagents = masker.mask(family) if masker else family
    return assess(transcript, subagents)


def assess(transcript: Transcript, subagents: Sequence[Transcript] = ()) -> Review:
    every = list(stretches(transcript, subagents))
    return Review(
        transcript.session,
        tuple(digest(transcript.session, stretch) for stretch in every),
        tuple(findings_in(every)),
        tuple(_notes(transcript, every)),
    )


def findings_in(every: Iterable[Stretch]) -> list[Finding]:
    """Worst first."""
    works = (stretch.work for stretch in every if stretch.is_live)
    return sorted((found for work in works for rule in RULES for found in rule(work)), key=badness)


def _notes(transcript: Transcript, every: list[Stretch]) -> Iterator[str]:
    if parent := transcript.session.parent_id:
        yield (
            "This is a subagent's session, so part of the work is not visible here: its parent, "
            f"{parent}, may have checked or changed the result."
        )
    live = [stretch for stretch in every if stretch.is_live]
    hidden = [s for s in live if any(type(e) is Unseen and e.is_subagent for e in s.work.events)]
    for chosen, note in (
        (hidden, "a subagent's session is missing, so part of the work is not visible"),
        (
            [stretch for stretch in live if stretch.work.ended != "finished"],
            "unfinished, so red checks and unchecked edits count toward the next turn, if any",
        ),
        ([stretch for stretch in every if stretch.reverted], "undone, so not assessed"),
        (
            [stretch for stretch in every if stretch.copied and not stretch.reverted],
            "copied by a fork, so assessed only in the original session",
        ),
    ):
        if chosen:
            numbers = ", ".join(str(s.turn.number) for s in chosen[:_MOST_TURNS_NAMED])
            more = len(chosen) - _MOST_TURNS_NAMED
            numbers += f" and {more} more" * (more > 0)
            yield f"Turn{'s' * (len(chosen) > 1)} {numbers}: {note}."
    messages = [message for stretch in every for _, message in stretch.messages]
    if skipped := sum(call.skipped for message in messages for call in message.calls):
        yield f"Missing or malformed costs and token counts, taken as 0: {skipped}."
    parts = [place.part for stretch in every for place in stretch.work.tool_calls]
    done = (part for part in parts if part.status == "completed")
    if unread := sum(part.files_unknown or not isinstance(part.input, dict) for part in done):
        yield f"Tool calls left out because their input is missing or malformed: {unread}."

"""Reduce a session's review to the summary that the index keeps, and add summaries up to rates."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from opencode_introspect.archive.packs import Packed
from opencode_introspect.index.pack_reading import read_transcript
from opencode_introspect.model.session import Message
from opencode_introspect.review.results import Finding, Rates
from opencode_introspect.support import jsonio

if TYPE_CHECKING:
    from opencode_introspect.review.timeline import TimelineTurn

#: A JSON object with these keys:
#: - `worst`: the worst error or warning, if there is one.
#: - `counts`: the number of findings of each code.
#: - `model` and `agent`: for each name, a list of the counts in `_COUNTS`.
Summary = dict[str, Any]
GroupBy = Literal["model", "agent"]

_COUNTS = ("sessions", "flagged", "turns", "findings", "tool_calls", "tool_errors", "retries")


def summarize(family: list[Packed]) -> tuple[str, bytes]:
    """Review a session and its subagents, and return the session's id and its summary as JSON.

    This opens no file, so a worker process can run it.
    """
    # An overview that finds every summary in the index does not need to load the rules.
    from opencode_introspect.review.assess import findings_in
    from opencode_introspect.review.timeline import build_timeline

    transcript, *subagents = [read_transcript(packed) for packed in family]
    turns = [turn for turn in build_timeline(transcript, subagents) if turn.is_assessed]
    findings = findings_in(turns)
    worst = next((finding for finding in findings if finding.severity != "info"), None)
    summary: Summary = {
        "worst": tuple(worst) if worst else None,
        "counts": dict(Counter(finding.code for finding in findings)),
        "model": _counts(turns, findings, "model"),
        "agent": _counts(turns, findings, "agent"),
    }
    return family[0].id, jsonio.dumps(summary)


def _counts(
    turns: "list[TimelineTurn]", findings: list[Finding], group_by: GroupBy
) -> dict[str, list[int]]:
    """Count one session's work for each model or agent. A subagent's work counts for its own."""
    from opencode_introspect.review.attempts import retries

    def name_of(message: Message) -> str:
        return (message.model if group_by == "model" else message.agent) or "unknown"

    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    name_by_reply: dict[tuple[str, str], str] = {}
    for turn in turns:
        names = {
            (session.id, message.id): name_of(message)
            for session, message in turn.messages
            if message.kind == "reply"
        }
        name_by_reply.update(names)
        for name in set(names.values()):
            counts[name]["sessions"] = 1
            counts[name]["turns"] += 1
        for call in turn.work.tool_calls:
            counts[name_of(call.message)]["tool_calls"] += 1
            if call.part.is_tool_error:
                counts[name_of(call.message)]["tool_errors"] += 1
        for call in retries(turn.work):
            counts[name_of(call.message)]["retries"] += 1
    for finding in findings:
        name = name_by_reply[finding.session_id, finding.message_id]
        counts[name]["findings"] += 1
        if finding.severity != "info":
            counts[name]["flagged"] = 1
    return {name: [counter[key] for key in _COUNTS] for name, counter in counts.items()}


def rates(summaries: Iterable[Summary], group_by: GroupBy) -> tuple[Rates, ...]:
    """Add up summaries for each model or agent. The one with the most sessions comes first."""
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for summary in summaries:
        for name, counts in summary[group_by].items():
            totals[name].update(dict(zip(_COUNTS, counts, strict=True)))
    rows = [
        Rates(
            key=name,
            **total,
            finding_rate=total["flagged"] / total["sessions"],
            tool_error_rate=total["tool_errors"] / max(total["tool_calls"], 1),
            retry_rate=total["retries"] / max(total["tool_calls"], 1),
        )
        for name, total in totals.items()
    ]
    return tuple(sorted(rows, key=lambda row: (-row.sessions, row.key)))

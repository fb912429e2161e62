"""What the overview keeps of one session's review, and the rates that many of those give."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, Literal

from opencode_introspect import apps
from opencode_introspect.archive.packs import Packed
from opencode_introspect.model.session import Message, Transcript
from opencode_introspect.review.results import Rates
from opencode_introspect.support import jsonio

#: `worst`: the worst finding, if the session needs a look. `counts`: its findings by code.
#: `model` and `agent`: for each name, the counts of `Rates`.
Summary = dict[str, Any]
Voice = Literal["model", "agent"]

_VOICES: tuple[Voice, ...] = ("model", "agent")
_COUNTS = ("sessions", "flagged", "turns", "findings", "tool_calls", "tool_errors", "retries")


def summarize(family: list[Packed]) -> tuple[str, bytes]:
    """Review a session with its subagents. It touches no file."""
    first, *subagents = (apps.transcript(packed.unpack(to_show=True)) for packed in family)
    return family[0].id, jsonio.dumps(_summary(first, subagents))


def _summary(transcript: Transcript, subagents: list[Transcript]) -> Summary:
    # Late, since an overview that finds every summary in the index needs no rules.
    from opencode_introspect.review.assess import findings_in
    from opencode_introspect.review.attempts import retries
    from opencode_introspect.review.timeline import stretches

    live = [stretch for stretch in stretches(transcript, subagents) if stretch.is_live]
    findings = findings_in(live)
    replies = [[(s, m) for s, m in stretch.messages if m.kind == "reply"] for stretch in live]
    by_id = {(session.id, message.id): message for turn in replies for session, message in turn}
    calls = [place for stretch in live for place in stretch.work.tool_calls]
    serious = [finding for finding in findings if finding.severity != "info"]
    # Each thing counts for the model and the agent of its own message, which may be a subagent's.
    counted: dict[str, list[Message]] = {
        "findings": [by_id[f.session_id, f.message_id] for f in findings],
        "tool_calls": [place.message for place in calls],
        "tool_errors": [place.message for place in calls if place.part.status == "error"],
        "retries": [place.message for stretch in live for place in retries(stretch.work)],
    }
    summary: Summary = {
        "worst": tuple(serious[0]) if serious else None,
        "counts": dict(Counter(finding.code for finding in findings)),
    }
    for voice in _VOICES:
        rows: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for turn in replies:
            for name in {_name(message, voice) for _, message in turn}:
                rows[name]["sessions"] = 1
                rows[name]["turns"] += 1
        for finding in serious:
            rows[_name(by_id[finding.session_id, finding.message_id], voice)]["flagged"] = 1
        for count, messages in counted.items():
            for message in messages:
                rows[_name(message, voice)][count] += 1
        summary[voice] = {name: [row[count] for count in _COUNTS] for name, row in rows.items()}
    return summary


def _name(message: Message, voice: Voice) -> str:
    return (message.model if voice == "model" else message.agent) or "unknown"


def rates(summaries: Iterable[Summary], voice: Voice) -> tuple[Rates, ...]:
    rows = defaultdict(list)
    for summary in summaries:
        for name, counts in summary[voice].items():
            rows[name].append(counts)
    found = []
    for name, every in rows.items():
        sessions, flagged, turns, findings, calls, errors, retries = map(
            sum, zip(*every, strict=True)
        )
        shares = (flagged / sessions, errors / max(calls, 1), retries / max(calls, 1))
        found.append(
            Rates(name, sessions, flagged, turns, findings, calls, errors, retries, *shares)
        )
    return tuple(sorted(found, key=lambda row: (-row.sessions, row.key)))

"""Group the failed and refused calls of many sessions by cause."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from opencode_introspect.archive.packs import Packed
from opencode_introspect.index import catalog, conditions
from opencode_introspect.index.pack_reading import read_transcript
from opencode_introspect.model.filters import UNKNOWN, FilterOptions, checked_limit
from opencode_introspect.model.names import handle
from opencode_introspect.model.session import Transcript
from opencode_introspect.model.times import datetime_or_epoch, millis
from opencode_introspect.review import cache
from opencode_introspect.review.overview import RULES_VERSION, top_sessions
from opencode_introspect.review.results import ErrorReport, FailureCause, FailureKind
from opencode_introspect.support import jsonio
from opencode_introspect.workspace.workspace import Workspace


class _Failure(NamedTuple):
    """One failed call, as the index keeps it."""

    time: int
    model: str
    agent: str
    handle: str
    tool: str | None
    #: The rest are the fields of `failure_reasons.Reason`.
    kind: FailureKind
    key: str
    reason: str
    subject: str


def error_report(workspace: Workspace, options: FilterOptions, limit: int) -> ErrorReport:
    """Report the `limit` most frequent causes. As in `usage`, the filters choose single calls."""
    filters, limit = workspace.filters(**options), checked_limit(limit)
    workspace.refresh(filters)
    if filters.session_id:  # A subagent's call may pass a filter that the session's own do not.
        whole_sessions = filters._replace(model=None, agent=None, since=None, until=None)
        ids = catalog.ids(workspace.index, whole_sessions)
    else:
        ids = top_sessions(workspace, filters)
    where = conditions.all_of(*conditions.model_and_agent(workspace.index, filters))
    sql = f"SELECT DISTINCT model, agent FROM models_and_agents WHERE {where.sql}"
    callers = set(workspace.index.rows(sql, where.values))
    kind = cache.SummaryKind("failures", RULES_VERSION, _summarize)
    groups: defaultdict[tuple[str, str], list[tuple[_Failure, str]]] = defaultdict(list)
    for session_id, rows in cache.summaries(workspace, kind, ids).items():
        for failure in map(_Failure._make, rows):
            if filters.covers(failure.time) and (failure.model, failure.agent) in callers:
                groups[failure.kind, failure.key].append((failure, session_id))
    causes = sorted(map(_cause, groups.values()), key=lambda c: (c.calls, c.time), reverse=True)
    return ErrorReport(
        calls=sum(cause.calls for cause in causes),
        total_causes=len(causes),
        causes=tuple(causes[: limit or None]),
    )


def _cause(group: list[tuple[_Failure, str]]) -> FailureCause:
    latest = max((failure for failure, _ in group), key=lambda failure: failure.time)
    return FailureCause(
        kind=latest.kind,
        tool=latest.tool,
        calls=len(group),
        sessions=len({session_id for _, session_id in group}),
        reason=latest.reason,
        subject=latest.subject,
        time=datetime_or_epoch(latest.time),
        handle=latest.handle,
        varies=any(failure.reason != latest.reason for failure, _ in group),
    )


def _summarize(family: list[Packed]) -> tuple[str, bytes]:
    transcripts = (read_transcript(packed) for packed in family)
    rows = [tuple(failure) for transcript in transcripts for failure in _failures(transcript)]
    return family[0].id, jsonio.dumps(rows)


def _failures(transcript: Transcript) -> Iterator[_Failure]:
    """Yield a session's failures, also the undone ones, but not those that a fork copied."""
    from opencode_introspect.review import failure_reasons

    for message in transcript.messages:
        if message.copied:
            continue
        found = [
            (part.id, part.tool, failure_reasons.of_tool_call(part))
            for part in message.parts
            if part.type == "tool" and part.failed
            # A call that the user's interruption stopped did not fail by itself.
            if part.refused or part.exit_code or not message.aborted
        ]
        found += [
            (run.location.part.id, run.location.part.tool, failure_reasons.of_hidden_failure(run))
            for run in failure_reasons.hidden_failures(transcript.session, message)
        ]
        if message.error and not message.aborted:
            found.append((message.id, None, failure_reasons.of_model_call(message)))
        for place, tool, reason in found:
            yield _Failure(
                time=millis(message.created),
                model=message.model or UNKNOWN,
                agent=message.agent or UNKNOWN,
                handle=handle(transcript.session.short_id, place),
                tool=tool,
                **reason._asdict(),
            )

"""Set sessions side by side: their models, endings, checks, findings, time and cost."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from opencode_introspect.archive.packs import Packed
from opencode_introspect.index import catalog
from opencode_introspect.index.pack_reading import read_transcript
from opencode_introspect.model.filters import FilterOptions, checked_limit
from opencode_introspect.model.session import Session
from opencode_introspect.review import cache
from opencode_introspect.review.overview import RULES_VERSION, top_sessions
from opencode_introspect.review.results import Check, Compared, ModelUse
from opencode_introspect.support import jsonio
from opencode_introspect.workspace.workspace import Workspace


def compare(
    workspace: Workspace, names: Sequence[str], options: FilterOptions, limit: int
) -> list[Compared]:
    """Compare the named sessions, or else the latest `limit` that pass the filters."""
    filters, limit = workspace.filters(**options), checked_limit(limit)
    workspace.update()
    if names:
        ids = [workspace.resolve(name, filters) for name in names]
    else:
        ids = top_sessions(workspace, filters)[: limit or None]
    kind = cache.SummaryKind("comparison", RULES_VERSION, _summarize)
    summaries = cache.summaries(workspace, kind, ids)
    tree = catalog.subagent_tree(workspace.index)
    sessions = catalog.by_ids(workspace.index, [m for root in summaries for m in tree.family(root)])
    workspace.reporter.warn(*catalog.problems(workspace.index, sessions))
    return [
        _row([sessions[member] for member in tree.family(session_id)], summary)
        for session_id, summary in summaries.items()
    ]


def _row(family: list[Session], summary: dict[str, Any]) -> Compared:
    models, checks = summary.pop("models"), map(Check._make, summary.pop("checks"))
    return Compared(
        ended=family[0].ended,
        session=family[0],
        models=tuple(map(ModelUse._make, models)),
        checks=tuple(check._replace(outcomes=tuple(check.outcomes)) for check in checks),
        cost=sum(session.cost or 0.0 for session in family),
        estimate=sum(session.estimate or 0 for session in family) or None,
        **summary,
    )


def _summarize(family: list[Packed]) -> tuple[str, bytes]:
    from opencode_introspect.review.assess import assess

    transcript, *subagents = [read_transcript(packed) for packed in family]
    review = assess(transcript, subagents)
    own = [turn for turn in review.turns if not turn.copied]
    kept = [turn for turn in own if not turn.reverted]
    models = Counter(
        (message.model, message.variant)
        for message in transcript.messages
        if message.kind == "reply" and message.model and not message.copied
    )
    summary = {
        "models": [(*model, replies) for model, replies in models.most_common()],
        "checks": list(map(tuple, review.checks)),
        "findings": dict(Counter(finding.code for finding in review.findings)),
        "severity": review.findings[0].severity if review.findings else None,
        "turns": len(own),
        "files_changed": len({change.path for turn in kept for change in turn.changed}),
        "tool_calls": sum(turn.tool_calls for turn in own),
        "tool_errors": sum(turn.tool_errors for turn in own),
        "seconds": sum((turn.seconds for turn in own), 0.0),
    }
    return family[0].id, jsonio.dumps(summary)

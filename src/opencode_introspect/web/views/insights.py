"""The side panels of a session's page: its review and its context chart.

They need the whole session, so the page loads them after its first messages.
"""

from functools import partial

from starlette.responses import Response

from opencode_introspect.errors import NotFoundError
from opencode_introspect.model.session import Session
from opencode_introspect.render.context import explained
from opencode_introspect.review.results import Finding, Review, worst_first_key
from opencode_introspect.support import words
from opencode_introspect.usage.results import ContextCall, ContextReport
from opencode_introspect.web import charts
from opencode_introspect.web.request import PageRequest

_MAX_BARS = 60


def panels(request: PageRequest) -> Response:
    review = request.call(request.history.review, request.name)
    context = request.call(request.history.context, request.name)
    inherited = _inherited_findings(request, review)
    return request.render(
        "insights.html",
        review=review,
        findings=sorted([*review.findings, *inherited], key=worst_first_key),
        inherited=inherited,
        context=context,
        explained=partial(explained, context),
        chart=_context_chart(request, context),
    )


def _inherited_findings(request: PageRequest, review: Review) -> list[Finding]:
    """Return findings in a subagent that only the review of its root session has."""
    root = _root_session(request, review.session)
    if root.id == review.session.id:
        return []
    known = {(own.code, own.message_id, own.part_id) for own in review.findings}
    return [
        finding
        for finding in request.call(request.history.review, root.id).findings
        if finding.session_id == review.session.id
        and (finding.code, finding.message_id, finding.part_id) not in known
    ]


def _root_session(request: PageRequest, session: Session) -> Session:
    """Follow parents as far as the history has them. Damaged records may form a cycle."""
    seen = {session.id}
    while session.parent_id and session.parent_id not in seen:
        seen.add(session.parent_id)
        try:
            session = request.call(request.history.session, session.parent_id)
        except NotFoundError:
            break
    return session


def _context_chart(request: PageRequest, report: ContextReport) -> charts.Chart:
    """Chart the context size.

    In a long session, each bar stands for several calls. It shows a compaction if there is one,
    and otherwise the largest call.
    """

    def column(calls: tuple[ContextCall, ...]) -> charts.ChartColumn:
        call = max(calls, key=lambda call: (call.compaction, call.size))
        cached = call.tokens.cache_read
        values = (0, 0, call.size) if call.compaction else (cached, call.size - cached, 0)
        title = f"Turn {call.turn}: {call.size:,} tokens, {cached:,} of them cached"
        if call.compaction:
            title += ", compaction"
        link = request.session_url(report.session.id, call.message_id)
        return charts.ChartColumn(label="", values=values, title=title, link=link)

    step = len(report.calls) // (_MAX_BARS + 1) + 1
    columns = [column(report.calls[n : n + step]) for n in range(0, len(report.calls), step)]
    return charts.chart(columns, words.rounded)

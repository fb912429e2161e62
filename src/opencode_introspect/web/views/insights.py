"""What only a whole session tells, and so comes after the first screen of its page."""

from starlette.responses import Response

from opencode_introspect.errors import NotFoundError
from opencode_introspect.model.session import Session
from opencode_introspect.review.results import Finding, Review, badness
from opencode_introspect.support import words
from opencode_introspect.usage.results import ContextCall, ContextReport
from opencode_introspect.web import charts
from opencode_introspect.web.request import PageRequest

_MOST_BARS = 60


def panels(visit: PageRequest) -> Response:
    review = visit.ask(visit.history.review, visit.name)
    context = visit.ask(visit.history.context, visit.name)
    inherited = _findings_from_above(visit, review)
    return visit.render(
        "insights.html",
        review=review,
        findings=sorted([*review.findings, *inherited], key=badness),
        inherited=inherited,
        context=context,
        chart=_context_chart(visit, context),
    )


def _findings_from_above(visit: PageRequest, review: Review) -> list[Finding]:
    """What the review of a subagent's top session finds in the subagent, and its own does not."""
    top = _top_session(visit, review.session)
    if top.id == review.session.id:
        return []
    known = {(own.code, own.message_id, own.part_id) for own in review.findings}
    return [
        finding
        for finding in visit.ask(visit.history.review, top.id).findings
        if finding.session_id == review.session.id
        and (finding.code, finding.message_id, finding.part_id) not in known
    ]


def _top_session(visit: PageRequest, session: Session) -> Session:
    """The highest parent that the history has. Damage can make parents form a ring."""
    climbed = {session.id}
    while session.parent_id and session.parent_id not in climbed:
        climbed.add(session.parent_id)
        try:
            session = visit.ask(visit.history.session, session.parent_id)
        except NotFoundError:
            break
    return session


def _context_chart(visit: PageRequest, report: ContextReport) -> charts.Chart:
    """In a long session a bar stands for the largest of several calls."""

    def column(calls: tuple[ContextCall, ...]) -> charts.ChartColumn:
        call = max(calls, key=lambda call: (call.compaction, call.size))
        cached = call.tokens.cache_read
        values = (0, 0, call.size) if call.compaction else (cached, call.size - cached, 0)
        title = f"Turn {call.turn}: {call.size:,} tokens, {cached:,} of them cached"
        if call.compaction:
            title += ", compaction"
        return charts.ChartColumn(
            "", values, title, visit.place(report.session.id, call.message_id)
        )

    step = len(report.calls) // (_MOST_BARS + 1) + 1
    columns = [column(report.calls[n : n + step]) for n in range(0, len(report.calls), step)]
    return charts.chart(columns, words.rounded)

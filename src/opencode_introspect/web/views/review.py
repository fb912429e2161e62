"""The Review pages: sessions side by side, and the causes of failed calls."""

from starlette.responses import Response

from opencode_introspect.render.review_tables import cause_heading, comparison_cells, error_totals
from opencode_introspect.web.request import PageRequest

_DEFAULT_LIMIT = 30


def comparison(request: PageRequest) -> Response:
    limit, names = request.number("limit", _DEFAULT_LIMIT), request.query_values("id")
    rows = request.call(request.history.compare, names, limit=limit, **request.filters)
    more = not names and 0 < limit <= len(rows)
    return request.render("review_comparison.html", rows=rows, cells=comparison_cells, more=more)


def errors(request: PageRequest) -> Response:
    limit = request.number("limit", _DEFAULT_LIMIT)
    report = request.call(request.history.errors, limit=limit, **request.filters)
    return request.render(
        "review_errors.html", report=report, totals=error_totals(report), heading=cause_heading
    )

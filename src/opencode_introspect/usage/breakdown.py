"""Cost and tokens, broken down by one key."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.index import catalog
from opencode_introspect.model.filters import FilterOptions, Filters, checked_limit
from opencode_introspect.model.paths import project_key
from opencode_introspect.model.session import Tokens
from opencode_introspect.support.database import Database
from opencode_introspect.usage import sql_filters, tool_report, totals
from opencode_introspect.usage.reconcile import IN_ANOTHER_ZONE, LOCAL, TOTALS, settled
from opencode_introspect.usage.results import (
    KEYS,
    PERIODS,
    Unitemized,
    UsageReport,
    UsageRow,
    context_size,
)
from opencode_introspect.workspace.workspace import Workspace

_LOCAL = LOCAL.format("first")
_KEYS = {
    "day": f"date({_LOCAL})",
    "week": f"date({_LOCAL}, '-6 days', 'weekday 1')",
    "month": f"strftime('%Y-%m', {_LOCAL})",
    "project": "(SELECT directory FROM sessions WHERE number = session)",
}
_SUMS = f"""total(skipped), total(calls) FILTER (WHERE estimate = 0), total(calls),
    total(estimate), {TOTALS}"""
# Enough for any recorded cost, and few enough to hide the errors of adding floats.
_DECIMALS = 10

Figures = Sequence[float]


def usage_report(workspace: Workspace, by: str, options: FilterOptions, limit: int) -> UsageReport:
    if by not in KEYS:
        raise InvalidInputError(f"There is no usage by {by!r}. Choose from: {', '.join(KEYS)}.")
    filters, limit = workspace.filters(**options), checked_limit(limit)
    workspace.refresh()
    return report(workspace, by, filters, limit)


def report(workspace: Workspace, by: str, filters: Filters, limit: int = 0) -> UsageReport:
    index = workspace.index
    table, figures = ("tool_use", tool_report.FIGURES) if by == "tool" else ("spending", _SUMS)
    recounted = totals.recounts(workspace, table, filters)
    with settled(index):
        if _has_sums(index, by, filters):
            table += "_sums"
        found = totals.sums(index, table, _KEYS.get(by, by), figures, filters, recounted)
        if by == "tool":
            return tool_report.report(found, limit)
        if by == "session":
            rows = _by_session(index, found, filters.session_id)
        else:
            groups = defaultdict(list)
            for key, *summed in found:
                groups[project_key(key) if by == "project" else key].append(summed)
            rows = [_row(key, _added(group)) for key, group in groups.items()]
        unitemized = _unitemized(index, filters)
    rows = [row for row in rows if row.calls]
    if by in PERIODS:
        rows = sorted(rows)[-limit:]
    else:
        rows.sort(key=lambda r: (-r.cost - (r.estimate or 0), -sum(r.tokens), -r.calls, r.key))
        rows = rows[: limit or None]
    total = _added([row[1:] for row in found]) or [0.0] * figures.count("total(")
    return UsageReport(
        by, _row("total", total), tuple(rows), unitemized, int(total[1]), int(total[0])
    )


def _has_sums(index: Database, by: str, filters: Filters) -> bool:
    """Whether the kept sums can answer. They know no session, and no time finer than a day."""
    if by in ("project", "session") or filters._replace(model=None, agent=None) != Filters():
        return False
    return by not in PERIODS or not index.value(f"SELECT {IN_ANOTHER_ZONE}")


def _added(rows: Sequence[Figures]) -> Figures:
    return rows[0] if len(rows) == 1 else list(map(sum, zip(*rows, strict=True)))


def _row(key: str, figures: Figures) -> UsageRow:
    _, _, calls, estimate, cost, *counts = figures
    tokens = Tokens(*map(int, counts))
    given = context_size(tokens)
    return UsageRow(
        key,
        round(cost, _DECIMALS),
        tokens,
        int(calls),
        round(estimate, _DECIMALS) or None,
        tokens.cache_read / given if given else None,
    )


def _by_session(index: Database, found: list[Any], top: str | None) -> list[UsageRow]:
    """Subagents roll up as far as their parents are known, but not past the session `top`."""
    where, values = sql_filters.sessions(index, Filters(session_id=top))
    sql = f"SELECT number AS session, id, parent_id, title, {catalog.SHOWN_ID} FROM sessions s"
    listed = index.rows(f"{sql} WHERE {where}", values)
    ids = {row[0]: row[1] for row in listed}
    named = {row[1]: row[3:] for row in listed}
    parents = {row[1]: row[2] for row in listed if row[2] in named and row[1] != top}
    families: defaultdict[str, list[Any]] = defaultdict(list)
    for row in found:
        families[_root(ids[row[0]], parents)].append(row)
    return [
        _row(root, _added([row[1:] for row in family]))._replace(
            title=named[root][0],
            short_id=named[root][1],
            subagents=len({ids[row[0]] for row in family} - {root}),
        )
        for root, family in families.items()
    ]


def _root(session_id: str, parents: dict[str, str]) -> str:
    """Damage can make parents form a ring, which then ends where it is first entered."""
    climbed = {session_id}
    while session_id in parents:
        if parents[session_id] in climbed:
            del parents[session_id]
        else:
            climbed.add(session_id := parents[session_id])
    return session_id


def _unitemized(index: Database, filters: Filters) -> Unitemized | None:
    """It has no model, agent or time of its own, so it is dated by when its session began."""
    if filters.model or filters.agent:
        return None
    where, values = sql_filters.sessions(index, filters)
    if filters.has_span:
        began = catalog.during(filters, "created", "created")
        where += f" AND session IN (SELECT number FROM sessions WHERE {began})"
    sql = f"SELECT count(*), {TOTALS} FROM bills WHERE (cost OR input OR output) AND {where}"
    [(sessions, cost, *counts)] = index.rows(sql, values)
    if not sessions:
        return None
    return Unitemized(round(cost, _DECIMALS), Tokens(*map(int, counts)), sessions)

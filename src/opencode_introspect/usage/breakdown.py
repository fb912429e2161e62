"""Report cost and tokens, broken down by one key such as the day or the model."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.index import catalog, conditions
from opencode_introspect.model.filters import UNKNOWN_MACHINE, FilterOptions, Filters, checked_limit
from opencode_introspect.model.paths import project_key
from opencode_introspect.model.session import Tokens
from opencode_introspect.support.database import Database
from opencode_introspect.usage import call_filters, reconcile, tool_report, totals
from opencode_introspect.usage.results import (
    KEYS,
    PERIODS,
    Unitemized,
    UsageReport,
    UsageRow,
    context_size,
    most_expensive_first,
)
from opencode_introspect.usage.tables import AMOUNTS, FIGURES, totals_of
from opencode_introspect.workspace.workspace import Workspace

_LOCAL_TIME = "first / 1000, 'unixepoch', 'localtime'"
_KEY_SQL = {
    "day": f"date({_LOCAL_TIME})",
    "week": f"date({_LOCAL_TIME}, '-6 days', 'weekday 1')",
    "month": f"strftime('%Y-%m', {_LOCAL_TIME})",
    "project": "(SELECT project FROM sessions WHERE number = session)",
    "model": "model",
    "variant": "model || coalesce(' (' || variant || ')', '')",
    "agent": "agent",
    "app": "(SELECT app FROM sessions WHERE number = session)",
    "machine": f"""(SELECT coalesce(machine, '{UNKNOWN_MACHINE}') FROM sessions
        WHERE number = session)""",
    "session": "session",
}
# Enough for any recorded cost, and few enough to hide the errors of adding floats.
_DECIMALS = 10


class _Sums(NamedTuple):
    """The sums of `tables.FIGURES`."""

    calls: float = 0.0
    unpriced: float = 0.0
    partial: float = 0.0
    skipped: float = 0.0
    cost: float = 0.0
    estimate: float = 0.0
    input: float = 0.0
    output: float = 0.0
    reasoning: float = 0.0
    cache_read: float = 0.0
    cache_write: float = 0.0


def usage_report(workspace: Workspace, by: str, options: FilterOptions, limit: int) -> UsageReport:
    """Check the arguments, refresh the index, and report usage by a key."""
    if by not in KEYS:
        raise InvalidInputError(f"There is no usage by {by!r}. Choose from: {', '.join(KEYS)}.")
    filters, limit = workspace.filters(**options), checked_limit(limit)
    reconcile.refresh(workspace, filters)
    if by == "tool":
        return tool_report.report(workspace, filters, limit)
    return report(workspace, by, filters, limit)


def report(workspace: Workspace, by: str, filters: Filters, limit: int = 0) -> UsageReport:
    """Report the usage of model calls by a key, from an index that is already fresh."""
    index = workspace.index
    recounts = totals.recount(workspace, "model_calls", filters)
    with reconcile.reconciled_transaction(index):
        groups = totals.select_grouped(
            index,
            "model_calls",
            key=_KEY_SQL[by],
            sums=totals_of(FIGURES),
            filters=filters,
            recounts=recounts,
        )
        sums_by_key = {key: _Sums(*sums) for key, *sums in groups}
        if by == "session":
            rows = _session_rows(index, sums_by_key, filters.session_id)
        elif by == "project":
            rows = _project_rows(sums_by_key)
        else:
            rows = [_row(key, sums) for key, sums in sums_by_key.items()]
        unitemized = _unitemized(index, filters)
    rows = [row for row in rows if row.calls]
    if by in PERIODS:
        rows = sorted(rows)[-limit:]
    else:
        rows = sorted(rows, key=most_expensive_first)[: limit or None]
    total = _add(list(sums_by_key.values()))
    return UsageReport(
        by=by,
        total=_row("total", total),
        rows=tuple(rows),
        unitemized=unitemized,
        unpriced_calls=int(total.unpriced),
        partial_calls=int(total.partial),
        skipped=int(total.skipped),
    )


def _add(sums: Sequence[_Sums]) -> _Sums:
    return sums[0] if len(sums) == 1 else _Sums(*map(sum, zip(*sums, strict=True)))


def _row(key: str, sums: _Sums) -> UsageRow:
    tokens = Tokens(*(int(getattr(sums, name)) for name in Tokens._fields))
    context = context_size(tokens)
    return UsageRow(
        key=key,
        cost=round(sums.cost, _DECIMALS),
        tokens=tokens,
        calls=int(sums.calls),
        estimate=round(sums.estimate, _DECIMALS) or None,
        cache_hit_rate=tokens.cache_read / context if context else None,
    )


def _project_rows(sums_by_directory: dict[str, _Sums]) -> list[UsageRow]:
    """Return one row for each project, however its directory is spelled."""
    projects = defaultdict(list)
    for directory, sums in sums_by_directory.items():
        projects[project_key(directory)].append(sums)
    return [_row(project, _add(group)) for project, group in projects.items()]


def _session_rows(
    index: Database, sums_by_number: dict[int, _Sums], chosen_id: str | None
) -> list[UsageRow]:
    """Return one row for each top-level session, with its subagents added in.

    If the filters chose a session, that one is the top level, even if it has a parent.
    """
    where = conditions.is_in("number", sums_by_number)
    ids = dict(index.rows(f"SELECT number, id FROM sessions WHERE {where.sql}", where.values))
    tree = catalog.subagent_tree(index)
    families: defaultdict[str, dict[str, _Sums]] = defaultdict(dict)
    for number, sums in sums_by_number.items():
        families[chosen_id or tree.root(ids[number])][ids[number]] = sums

    where = conditions.is_in("id", families)
    sql = f"SELECT id, title, {catalog.SHOWN_ID} FROM sessions s WHERE {where.sql}"
    rows = []
    for root, title, short_id in index.rows(sql, where.values):
        row = _row(root, _add(list(families[root].values())))
        subagents = len(families[root].keys() - {root})
        rows.append(row._replace(title=title, short_id=short_id, subagents=subagents))
    return rows


def _unitemized(index: Database, filters: Filters) -> Unitemized | None:
    """Add up what the sessions' running totals hold beyond their calls.

    That has no model, agent or time of its own, so it is dated by when its session began.
    """
    if filters.model or filters.agent:
        return None
    where = conditions.all_of(
        call_filters.session_condition(index, filters),
        conditions.for_session_column(conditions.in_span(filters, "created")),
    )
    sql = f"""SELECT count(*), {totals_of(AMOUNTS)} FROM unitemized
        WHERE (cost OR input OR output) AND {where.sql}"""
    [(sessions, cost, estimate, *tokens)] = index.rows(sql, where.values)
    if not sessions:
        return None
    return Unitemized(
        cost=round(cost, _DECIMALS),
        tokens=Tokens(*map(int, tokens)),
        sessions=sessions,
        estimate=round(estimate, _DECIMALS) or None,
    )

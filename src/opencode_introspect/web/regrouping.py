"""Derive a coarser usage report from a finer one, which is quicker than asking the index again."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta

from opencode_introspect.model.session import Usage, total_usage
from opencode_introspect.usage.results import (
    PERIODS,
    UsageReport,
    UsageRow,
    context_size,
    most_expensive_first,
)


def _monday_of(day: str) -> str:
    parsed = date.fromisoformat(day)
    return str(parsed - timedelta(days=parsed.weekday()))


def model_of(variant_key: str) -> str:
    return variant_key.partition(" (")[0]


#: For each key that can be derived, how its value follows from a day or from a variant.
_COARSER_KEYS: dict[str, Callable[[str], str]] = {
    "day": lambda day: day,
    "week": _monday_of,
    "month": lambda day: day.rpartition("-")[0],
    "model": model_of,
}


def regrouped(report: UsageReport, by: str) -> UsageReport:
    """Turn a report by day into one by any period, or a report by variant into one by model."""
    groups: defaultdict[str, list[UsageRow]] = defaultdict(list)
    for row in report.rows:
        groups[_COARSER_KEYS[by](row.key)].append(row)
    rows = [_added_up(key, group) for key, group in groups.items()]
    if by not in PERIODS:
        rows.sort(key=most_expensive_first)
    return report._replace(by=by, rows=tuple(rows))


def _added_up(key: str, rows: Sequence[UsageRow]) -> UsageRow:
    total = total_usage(Usage(row.cost, row.tokens, estimate=row.estimate) for row in rows)
    context = context_size(total.tokens)
    return UsageRow(
        key=key,
        cost=total.cost,
        tokens=total.tokens,
        calls=sum(row.calls for row in rows),
        estimate=total.estimate,
        cache_hit_rate=total.tokens.cache_read / context if context else None,
    )

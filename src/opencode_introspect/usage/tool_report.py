"""How often each tool was called, how often it failed, and how much it returned.

A model call is paid for as a whole, so no cost or tokens are put down to a tool.
"""

from collections import defaultdict
from collections.abc import Sequence

from opencode_introspect.model.session import Tokens
from opencode_introspect.usage.results import UsageReport, UsageRow, tokens_in

FIGURES = "total(calls), total(failures), total(characters)"

Figures = Sequence[float]


def report(found: Sequence[tuple[str, float, float, float]], limit: int) -> UsageReport:
    """`found` has a tool's name and its `FIGURES`. The most called tool comes first."""
    groups: defaultdict[str, list[Figures]] = defaultdict(list)
    for tool, *figures in found:
        groups[tool].append(figures)
    rows = [_row(tool, group) for tool, group in groups.items()]
    total = _row("total", [])._replace(
        calls=sum(row.calls for row in rows),
        failures=sum(row.failures or 0 for row in rows),
        result_tokens=sum(row.result_tokens or 0 for row in rows),
    )
    rows.sort(key=lambda row: (-row.calls, row.key))
    shown = tuple(rows[: limit or None])
    return UsageReport("tool", total, shown, unitemized=None, unpriced_calls=0, skipped=0)


def _row(key: str, group: Sequence[Figures]) -> UsageRow:
    calls, failures, characters = (int(sum(row[n] for row in group)) for n in range(3))
    return UsageRow(
        key=key,
        cost=0.0,
        tokens=Tokens(),
        calls=calls,
        estimate=None,
        cache_hit_rate=None,
        failures=failures,
        result_tokens=tokens_in(characters),
    )

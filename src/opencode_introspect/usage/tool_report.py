"""Report how often each tool was called, how often it failed, and how much it returned.

A model call is paid for as a whole, so a tool has no cost or tokens of its own.
"""

from opencode_introspect.model.filters import Filters
from opencode_introspect.model.session import Tokens
from opencode_introspect.usage import totals
from opencode_introspect.usage.reconcile import reconciled_transaction
from opencode_introspect.usage.results import UsageReport, UsageRow, tokens_in
from opencode_introspect.workspace.workspace import Workspace


def report(workspace: Workspace, filters: Filters, limit: int) -> UsageReport:
    """Return a row for each tool, the most called first."""
    recounts = totals.recount(workspace, "tool_calls", filters)
    with reconciled_transaction(workspace.index):
        groups = totals.select_grouped(
            workspace.index,
            "tool_calls",
            key="tool",
            sums="sum(calls), sum(failures), sum(characters)",
            filters=filters,
            recounts=recounts,
        )
    rows = [
        _row(tool, calls, failures, tokens_in(characters))
        for tool, calls, failures, characters in groups
    ]
    rows.sort(key=lambda row: (-row.calls, row.key))
    total = _row(
        "total",
        calls=sum(row.calls for row in rows),
        failures=sum(row.failures or 0 for row in rows),
        result_tokens=sum(row.result_tokens or 0 for row in rows),
    )
    shown = tuple(rows[: limit or None])
    return UsageReport(
        by="tool", total=total, rows=shown, unitemized=None, unpriced_calls=0, skipped=0
    )


def _row(key: str, calls: int, failures: int, result_tokens: int) -> UsageRow:
    return UsageRow(
        key=key,
        cost=0.0,
        tokens=Tokens(),
        calls=calls,
        estimate=None,
        cache_hit_rate=None,
        failures=failures,
        result_tokens=result_tokens,
    )

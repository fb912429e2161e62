"""Report how a session's context grew, and what filled it."""

from collections.abc import Iterator
from datetime import timedelta
from heapq import nlargest

from opencode_introspect.index import catalog
from opencode_introspect.model.filters import FilterOptions, Filters, checked_limit
from opencode_introspect.model.names import handle
from opencode_introspect.model.session import Message, Transcript
from opencode_introspect.model.times import millis
from opencode_introspect.usage import breakdown, fillers, reconcile
from opencode_introspect.usage.expenses import expenses
from opencode_introspect.usage.results import (
    CacheMiss,
    Compaction,
    ContextCall,
    ContextReport,
    Filler,
    UsageRow,
    context_size,
)
from opencode_introspect.workspace.workspace import Workspace

# The shortest time for which providers commonly keep a cache.
_CACHE_LIFETIME = timedelta(minutes=5)
# Caches work in blocks, so even a hit may leave this many tokens at the end uncached.
_MAX_UNCACHED_IN_A_HIT = 4096


def context_report(
    workspace: Workspace, name: str, options: FilterOptions, limit: int
) -> ContextReport:
    """Report on one session's context. `limit` is how many outputs and files to name."""
    filters, limit = workspace.filters(**options), checked_limit(limit)
    session_id = filters.session_id or workspace.resolve(name, filters)
    filters = filters._replace(session_id=session_id)
    reconcile.refresh(workspace, filters)
    transcript = workspace.transcript(session_id)
    session = catalog.by_ids(workspace.index, [session_id]).get(session_id, transcript.session)
    transcript = transcript._replace(session=session)
    by_model = breakdown.report(workspace, "model", filters)
    calls, compactions = _calls_and_compactions(transcript)
    messages = tuple(m for m in transcript.messages if filters.covers(millis(m.created)))
    in_span = transcript._replace(messages=messages)
    shown = tuple(call for call in calls if filters.covers(millis(call.time)))
    paid = [call for call in shown if not call.copied]
    subagents = tuple(_subagent_rows(workspace, session_id, filters))
    return ContextReport(
        session=session,
        total=by_model.total,
        rows=by_model.rows,
        unitemized=by_model.unitemized,
        unpriced_calls=by_model.unpriced_calls,
        skipped=by_model.skipped,
        calls=shown,
        compactions=tuple(c for c in compactions if filters.covers(millis(c.time))),
        outputs=_largest(list(fillers.outputs(in_span, paid)), limit),
        files=_largest(list(fillers.files(in_span)), limit),
        subagents=subagents,
        partial_calls=by_model.partial_calls,
        expenses=expenses(
            calls,
            paid={call.number for call in paid},
            side_calls=[c for m in messages if _is_side_call(m) and not m.copied for c in m.calls],
            subagents=subagents,
            total=by_model.total,
        ),
    )


def _subagent_rows(workspace: Workspace, session_id: str, filters: Filters) -> Iterator[UsageRow]:
    """Yield the usage of each direct subagent, oldest first, with its own subagents added in."""
    sql = "SELECT id FROM sessions WHERE parent_id = ?1 AND id != ?1 ORDER BY created"
    for (child_id,) in workspace.index.rows(sql, (session_id,)):
        yield from breakdown.report(
            workspace, "session", filters._replace(session_id=child_id)
        ).rows


def _calls_and_compactions(transcript: Transcript) -> tuple[list[ContextCall], list[Compaction]]:
    """List a session's model calls with their cache misses, and the compactions among them."""
    calls: list[ContextCall] = []
    compactions: list[Compaction] = []
    # A model that never reports a cache cannot miss it.
    models_with_cache = {
        message.model
        for message in transcript.messages
        if any(call.tokens.cache_read or call.tokens.cache_write for call in message.calls)
    }
    previous: ContextCall | None = None  # The last call that did not write a summary.
    just_compacted = False
    for turn in transcript.turns():
        for message in turn.messages:
            message_handle = handle(transcript.session.short_id, message.id)
            is_compaction = message.kind == "compaction"
            if fillers.is_summary(message):
                compactions.append(
                    Compaction(
                        message_id=message.id,
                        handle=message_handle,
                        time=message.created,
                        after_call=len(calls),
                        before=previous.size if previous else None,
                        after=None,
                    )
                )
                just_compacted = True
            if _is_side_call(message):
                continue
            for usage in message.calls:
                if not (size := context_size(usage.tokens)):
                    continue
                call = ContextCall(
                    number=len(calls) + 1,
                    turn=turn.number,
                    message_id=message.id,
                    handle=message_handle,
                    time=message.created,
                    model=message.model,
                    size=size,
                    tokens=usage.tokens,
                    cost=usage.cost,
                    cache_miss=None,
                    compaction=is_compaction,
                    reverted=message.reverted,
                    copied=message.copied,
                    estimate=usage.estimate,
                )
                if not is_compaction:
                    if just_compacted:
                        compactions[-1] = compactions[-1]._replace(after=size)
                    if previous and call.model in models_with_cache:
                        call = call._replace(cache_miss=_cache_miss(previous, call, just_compacted))
                    previous, just_compacted = call, False
                calls.append(call)
    return calls, compactions


def _is_side_call(message: Message) -> bool:
    """Whether the app made the message's calls outside the conversation, as to an advisor."""
    return message.role == "system" and message.kind != "compaction"


def _cache_miss(previous: ContextCall, call: ContextCall, compacted: bool) -> CacheMiss | None:
    """Report a miss if the cache supplied none, or under half, of the previous call's context."""
    cached = call.tokens.cache_read
    paid_again = min(previous.size, call.size) - cached
    if cached and paid_again <= max(cached, _MAX_UNCACHED_IN_A_HIT):
        return None
    if compacted:
        return CacheMiss(paid_again, "compaction")
    if call.model != previous.model:
        return CacheMiss(paid_again, "model")
    if call.time - previous.time > _CACHE_LIFETIME:
        return CacheMiss(paid_again, "idle")
    return CacheMiss(paid_again, "unknown")


def _largest(found: list[Filler], limit: int) -> tuple[Filler, ...]:
    """Rank by the tokens that were paid for: the size times the calls that carried it."""

    def weight(filler: Filler) -> tuple[int, int]:
        return filler.tokens * (filler.calls or 0), filler.tokens

    return tuple(nlargest(limit or len(found), found, key=weight))

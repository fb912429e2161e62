"""How a session's context grew, and what filled it."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from heapq import nlargest

from opencode_introspect.index import catalog
from opencode_introspect.model import paths
from opencode_introspect.model.filters import FilterOptions, checked_limit
from opencode_introspect.model.names import handle
from opencode_introspect.model.session import Transcript
from opencode_introspect.model.times import millis
from opencode_introspect.usage import breakdown
from opencode_introspect.usage.results import (
    CacheMiss,
    Compaction,
    ContextCall,
    ContextReport,
    Filler,
    MissCause,
    context_size,
    tokens_in,
)
from opencode_introspect.workspace.workspace import Workspace

# The shortest time for which providers commonly keep a cache.
_CACHE_LIFE = timedelta(minutes=5)
# Caches work in blocks, so even a hit leaves out the end of what came before.
_LARGEST_REMNANT = 4096
_NAME_LENGTH = 200


def context_report(
    workspace: Workspace, name: str, options: FilterOptions, limit: int
) -> ContextReport:
    """Report on one session's context. `limit` is how many outputs and files to name."""
    filters, limit = workspace.filters(**options), checked_limit(limit)
    session_id = filters.session_id or workspace.resolve(name, filters)
    filters = filters._replace(session_id=session_id)
    workspace.refresh()
    transcript = workspace.transcript(session_id)
    session = catalog.by_ids(workspace.index, [session_id]).get(session_id, transcript.session)
    transcript = transcript._replace(session=session)
    spent = breakdown.report(workspace, "model", filters)
    children = workspace.index.rows(
        "SELECT id FROM sessions WHERE parent_id = ?1 AND id != ?1 ORDER BY created", (session_id,)
    )
    subagents = [
        row
        for (child,) in children
        for row in breakdown.report(workspace, "session", filters._replace(session_id=child)).rows
    ]
    calls, compactions = _calls(transcript)
    kept = (m for m in transcript.messages if filters.covers(millis(m.created)))
    within = transcript._replace(messages=tuple(kept))
    return ContextReport(
        session,
        *(spent.total, spent.rows, spent.unitemized, spent.unpriced_calls, spent.skipped),
        calls=tuple(call for call in calls if filters.covers(millis(call.time))),
        compactions=tuple(c for c in compactions if filters.covers(millis(c.time))),
        outputs=_largest(list(_outputs(within)), limit),
        files=_largest(list(_files(within)), limit),
        subagents=tuple(subagents),
    )


def _calls(transcript: Transcript) -> tuple[list[ContextCall], list[Compaction]]:
    calls: list[ContextCall] = []
    compactions: list[Compaction] = []
    # Where a provider reports no cache, nothing can miss it.
    caching = {
        message.model
        for message in transcript.messages
        if any(call.tokens.cache_read or call.tokens.cache_write for call in message.calls)
    }
    last_reply: ContextCall | None = None
    compacted = False
    for turn in transcript.turns():
        for message in turn.messages:
            place = (message.id, handle(transcript.session.short_id, message.id), message.created)
            summarizes = message.kind == "compaction"
            # The request for a summary may be a message of its own, and the summary may fail.
            if summarizes and message.role != "user" and not message.error:
                before = last_reply.size if last_reply else None
                compactions.append(Compaction(*place, len(calls), before, None))
                compacted = True
            for cost, tokens, _ in message.calls:
                if not (size := context_size(tokens)):
                    continue
                call = ContextCall(
                    *(len(calls) + 1, turn.number, *place, message.model, size, tokens, cost),
                    *(None, summarizes, message.reverted, message.copied),
                )
                if not summarizes:
                    if compacted:
                        compactions[-1] = compactions[-1]._replace(after=size)
                    if last_reply and call.model in caching:
                        call = call._replace(cache_miss=_miss(last_reply, call, compacted))
                    last_reply, compacted = call, False
                calls.append(call)
    return calls, compactions


def _miss(previous: ContextCall, call: ContextCall, compacted: bool) -> CacheMiss | None:
    """A call missed if the cache gave it none, or under half, of what the last call was given."""
    cached = call.tokens.cache_read
    lost = min(previous.size, call.size) - cached
    if cached and lost <= max(cached, _LARGEST_REMNANT):
        return None
    causes: dict[MissCause, bool] = {
        "compaction": compacted,
        "model": call.model != previous.model,
        "idle": call.time - previous.time > _CACHE_LIFE,
        "unknown": True,
    }
    return CacheMiss(lost, next(cause for cause, holds in causes.items() if holds))


def _outputs(transcript: Transcript) -> Iterator[Filler]:
    """Results as the model saw them, which leaves out what was spilled to a file."""
    for _, part in transcript.tool_calls():
        if part.output:
            opens = handle(transcript.session.short_id, part.id)
            name = part.subject or ""
            if len(name) > _NAME_LENGTH:  # By the mark, masking knows the start of a cut secret.
                name = f"{name[: _NAME_LENGTH - 1]}…"
            yield Filler(name, tokens_in(len(part.output)), 1, part.tool, opens)


def _files(transcript: Transcript) -> Iterator[Filler]:
    """A file enters the context whenever it is read, attached, written or edited."""
    entries: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for message in transcript.messages:
        for part in message.parts:
            if part.type == "file" and part.name and part.text:
                entries[part.name].append((len(part.text), part.id))
            for file in part.files if part.type == "tool" else ():
                text = part.output or "" if file.action == "read" else file.diff
                name = paths.relative(file.path, transcript.session.directory)
                entries[name].append((len(text), part.id))
    for name, found in entries.items():
        opens = handle(transcript.session.short_id, max(found)[1])
        if size := sum(length for length, _ in found):
            yield Filler(name, tokens_in(size), len(found), None, opens)


def _largest(fillers: list[Filler], limit: int) -> tuple[Filler, ...]:
    return tuple(nlargest(limit or len(fillers), fillers, key=lambda filler: filler.tokens))

"""Each tool's answer: ask the history, mask, render, and cut a page."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

from opencode_introspect.files.results import FileEvent
from opencode_introspect.history import FILLERS_LIMIT
from opencode_introspect.mcp import session_pages
from opencode_introspect.mcp.call import STYLE, ToolRequest, some_of
from opencode_introspect.model.filters import FilterOptions, When
from opencode_introspect.model.names import short_id
from opencode_introspect.model.session import Session
from opencode_introspect.render.context import context_lines
from opencode_introspect.render.file_events import file_lines
from opencode_introspect.render.hits import hit_lines
from opencode_introspect.render.recap import fitted, recap_text
from opencode_introspect.render.recovery import diagnosis_lines, verdict
from opencode_introspect.render.review import finding_lines, overview_lines, turn_lines
from opencode_introspect.render.sessions import session_table
from opencode_introspect.render.terminal import one_line
from opencode_introspect.render.usage import skipped_note, usage_lines, usage_notes
from opencode_introspect.search.results import Hit
from opencode_introspect.usage.results import PERIODS, ContextReport, UsageReport

_USUAL_LIMIT = 20


class _Scope(TypedDict, total=False):
    project: str | None
    since: When | None
    until: When | None
    model: str | None
    agent: str | None
    machine: str | None


def sessions(call: ToolRequest, limit: int = _USUAL_LIMIT, **filters: Unpack[FilterOptions]) -> str:
    def fetch(count: int) -> list[Session]:
        found = call.history.list(limit=count, **filters)
        if any(session.id == call.caller for session in found):
            call.note(f"{short_id(call.caller or '')} is this session.")
        return found

    return call.item_page("sessions", limit, fetch, lambda found: session_table(STYLE, found))


def search(
    call: ToolRequest,
    query: str,
    mode: str = "literal",
    kinds: Sequence[str] = (),
    tool: str | None = None,
    limit: int = _USUAL_LIMIT,
    **filters: Unpack[FilterOptions],
) -> str:
    # The caller's own prompt, and this very call, would match every time.
    excluded = None if filters.get("session") else call.caller

    def fetch(count: int) -> list[Hit]:
        hits = call.history.search(
            query,
            regex=mode == "regex",
            ranked=mode == "ranked",
            kinds=kinds,
            tool=tool,
            limit=count,
            exclude_session=excluded,
            **filters,
        )
        if not hits and mode == "literal" and " " in query.strip():
            call.note('For these words in any order, give mode="ranked".')
        if excluded:
            call.note(f"This session ({short_id(excluded)}) was not searched.")
        return hits

    return call.item_page("matches", limit, fetch, lambda hits: hit_lines(STYLE, hits))


def read(
    call: ToolRequest, session: str = "latest", view: str = "folded", turn: int = 0, find: str = ""
) -> str:
    if view != "recap":
        return session_pages.read(call, session, view, turn, find)
    recap = call.history.recap(call.other_than_caller(session), redact=bool(call.masking))
    call.note('This is a summary. view="conversation" has all that was said.')
    return call.close(some_of(recap_text(fitted(recap, call.room())), call.room()))


def review(
    call: ToolRequest,
    session: str | None = None,
    limit: int = _USUAL_LIMIT,
    **filters: Unpack[_Scope],
) -> str:
    if session is None:
        overview = call.history.review_all(limit=limit, **filters)
        call.note(f"{overview.flagged:,} of {overview.reviewed:,} sessions need a look.")
        if len(overview.sessions) < overview.flagged:
            call.note(f"These are the worst {limit:,}; limit=0 lists all.")
        return call.text_page(overview_lines(STYLE, overview))
    review = call.history.review(call.other_than_caller(session, **filters))
    # Findings come first, as a long session's turns take several pages.
    lines = [f"{one_line(review.session.short_id)}  {one_line(review.session.title)}"]
    lines += finding_lines(STYLE, review.findings)
    lines += (f"Note: {one_line(note)}" for note in review.notes)
    lines += (line for turn in review.turns for line in ("", *turn_lines(STYLE, turn, full=True)))
    return call.text_page(lines)


def usage(call: ToolRequest, by: str = "", limit: int = 0, **filters: Unpack[FilterOptions]) -> str:
    report: UsageReport | ContextReport
    if filters.get("session") and not by:
        report = call.history.context(limit=limit or FILLERS_LIMIT, **filters)
        lines = list(context_lines(STYLE, report))
    else:
        report = call.history.usage(by or "day", limit=limit, **filters)
        heading, *rows, total = usage_lines(STYLE, report)
        # The total and the latest period are what is asked for, so they are on the first page.
        lines = [heading, total, *(reversed(rows) if report.by in PERIODS else rows)]
    notes = [*usage_notes(report), *[skipped_note(report)] * bool(report.skipped)]
    return call.text_page([*lines, *notes])


def files(
    call: ToolRequest,
    path: str | None = None,
    changed: bool = False,
    diff: bool = False,
    limit: int = 50,
    **filters: Unpack[FilterOptions],
) -> str:
    def fetch(count: int) -> list[FileEvent]:
        return call.history.files(path, changed=changed, diff=diff, limit=count, **filters)

    return call.item_page("file actions", limit, fetch, lambda events: file_lines(STYLE, events))


def doctor(call: ToolRequest, session: str | None = None) -> str:
    diagnosis = call.history.doctor(session)
    return call.text_page([*diagnosis_lines(STYLE, diagnosis), verdict(diagnosis)])

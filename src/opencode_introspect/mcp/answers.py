"""One function for each MCP tool. Each calls `History`, renders the result and returns a page."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, TypedDict, Unpack

from opencode_introspect.digest.results import SessionWork
from opencode_introspect.files.results import FileEvent
from opencode_introspect.history import FILLERS_LIMIT
from opencode_introspect.mcp import session_pages
from opencode_introspect.mcp.request import STYLE, ToolRequest, page_of
from opencode_introspect.model.filters import FilterOptions, When
from opencode_introspect.model.names import short_id
from opencode_introspect.model.session import Session
from opencode_introspect.prompts.results import Prompt
from opencode_introspect.render.context import context_lines
from opencode_introspect.render.digest import digest_lines, digest_total
from opencode_introspect.render.file_events import file_lines
from opencode_introspect.render.hits import hit_lines, matching_session_lines, session_hit_lines
from opencode_introspect.render.prompts import prompt_lines
from opencode_introspect.render.recap import fit_to_budget, recap_text
from opencode_introspect.render.recovery import diagnosis_lines, verdict
from opencode_introspect.render.review import finding_lines, overview_lines, turn_lines
from opencode_introspect.render.review_tables import comparison_lines, error_lines, error_totals
from opencode_introspect.render.sessions import session_table
from opencode_introspect.render.terminal import one_line
from opencode_introspect.render.usage import skipped_note, usage_lines, usage_notes
from opencode_introspect.search.results import Hit, SessionHits
from opencode_introspect.usage.results import PERIODS, ContextReport, UsageReport, UsageRow

_DEFAULT_LIMIT = 20
_SESSIONS_WITH_HITS_LIMIT = 10


class _ReviewFilters(TypedDict, total=False):
    project: str | None
    since: When | None
    until: When | None
    model: str | None
    agent: str | None
    app: str | None
    machine: str | None


def sessions(
    request: ToolRequest,
    detail: bool = False,
    unfinished: bool = False,
    sort: str = "updated",
    limit: int = _DEFAULT_LIMIT,
    **filters: Unpack[FilterOptions],
) -> str:
    def note_caller(listed: Iterable[Session]) -> None:
        if any(session.id == request.caller for session in listed):
            request.note(f"{short_id(request.caller or '')} is this session.")

    def fetch(count: int) -> list[Session]:
        listed = request.history.list(limit=count, sort=sort, unfinished=unfinished, **filters)
        note_caller(listed)
        return listed

    def fetch_work(count: int) -> Sequence[SessionWork]:
        digest = request.history.digest(limit=count, sort=sort, unfinished=unfinished, **filters)
        note_caller(entry.session for entry in digest.sessions)
        if digest.total:
            request.note(digest_total(digest))
        return digest.sessions

    plural = "unfinished sessions" if unfinished else "sessions"
    if detail:
        return request.item_page(plural, limit, fetch_work, partial(digest_lines, STYLE))
    return request.item_page(plural, limit, fetch, partial(session_table, STYLE, sort=sort))


def prompts(
    request: ToolRequest,
    corrections: bool = False,
    limit: int = 0,
    **filters: Unpack[FilterOptions],
) -> str:
    def fetch(count: int) -> list[Prompt]:
        return request.history.prompts(corrections=corrections, limit=count, **filters)

    return request.item_page("prompts", limit, fetch, partial(prompt_lines, STYLE))


def search(
    request: ToolRequest,
    query: str,
    mode: str = "literal",
    kinds: Sequence[str] = (),
    tool: str | None = None,
    sessions_only: bool = False,
    limit: int | None = None,
    **filters: Unpack[FilterOptions],
) -> str:
    # The caller's own prompt, and this very call, would match every time.
    excluded = None if filters.get("session") else request.caller
    if excluded:
        request.note(f"This session ({short_id(excluded)}) was not searched.")
    options: dict[str, Any] = {
        "regex": mode == "regex",
        "ranked": mode == "ranked",
        "kinds": kinds,
        "tool": tool,
        "exclude_session": excluded,
        **filters,
    }

    def fetch_hits(count: int) -> list[Hit]:
        return request.history.search(query, limit=count, **options)

    def fetch_sessions(count: int) -> list[SessionHits]:
        found = request.history.search_sessions(query, limit=count, **options)
        if not found and mode == "literal" and " " in query.strip():
            request.note('For these words in any order, give mode="ranked".')
        if found and sessions_only:
            request.note("The user can continue one with: ocin resume ID")
        elif any(session.more for session in found):
            request.note("For more hits of one, give it as session.")
        return found

    if filters.get("session") and not sessions_only:
        return request.item_page(
            "matches",
            _DEFAULT_LIMIT if limit is None else limit,
            fetch_hits,
            partial(hit_lines, STYLE),
        )
    render = matching_session_lines if sessions_only else session_hit_lines
    if limit is None:
        limit = _DEFAULT_LIMIT if sessions_only else _SESSIONS_WITH_HITS_LIMIT
    return request.item_page("matching sessions", limit, fetch_sessions, partial(render, STYLE))


def read(
    request: ToolRequest,
    session: str = "latest",
    view: str = "folded",
    turn: int = 0,
    find: str = "",
) -> str:
    if view != "recap":
        return session_pages.read(request, session, view, turn, find)
    recap = request.history.recap(request.resolve_latest(session), redact=bool(request.masking))
    request.note('This is a summary. view="conversation" has every prompt and reply.')
    request.note_resume_command(recap.session)
    room = request.room()
    return request.finish(page_of(recap_text(fit_to_budget(recap, room)), room))


def review(
    request: ToolRequest,
    session: str | None = None,
    view: str = "",
    limit: int = _DEFAULT_LIMIT,
    **filters: Unpack[_ReviewFilters],
) -> str:
    if view == "errors":
        chosen = session and request.resolve_latest(session, **filters)
        report = request.history.errors(limit=limit, session=chosen, **filters)
        request.note(error_totals(report))
        if len(report.causes) < report.total_causes:
            request.note(f"These are the first {limit:,}; limit=0 lists all.")
        return request.text_page(error_lines(STYLE, report))
    if view == "compare":
        given = filter(None, map(str.strip, (session or "").split(",")))
        names = [request.resolve_latest(name, **filters) for name in given]
        compared = request.history.compare(names, limit=limit, **filters)
        if not names and len(compared) == limit:
            request.note(f"These are the latest {limit:,}; limit=0 lists all.")
        return request.text_page(comparison_lines(STYLE, compared))
    if session is None:
        overview = request.history.review_all(limit=limit, **filters)
        request.note(f"{overview.flagged:,} of {overview.reviewed:,} sessions need a look.")
        if len(overview.sessions) < overview.flagged:
            request.note(f"These are the worst {limit:,}; limit=0 lists all.")
        return request.text_page(overview_lines(STYLE, overview, rates=view == "rates"))
    review = request.history.review(request.resolve_latest(session, **filters))
    # Findings come first, as a long session's turns take several pages.
    lines = [f"{one_line(review.session.short_id)}  {one_line(review.session.title)}"]
    lines += finding_lines(STYLE, review.findings)
    lines += (f"Note: {one_line(note)}" for note in review.notes)
    lines += (line for turn in review.turns for line in ("", *turn_lines(STYLE, turn, full=True)))
    return request.text_page(lines)


def usage(
    request: ToolRequest, by: str = "", limit: int = 0, **filters: Unpack[FilterOptions]
) -> str:
    if by == "session":
        return _usage_by_session(request, limit, filters)
    report: UsageReport | ContextReport
    if filters.get("session") and not by:
        report = request.history.context(limit=limit or FILLERS_LIMIT, **filters)
        lines = list(context_lines(STYLE, report, bars=False))
    else:
        report = request.history.usage(by or "day", limit=limit, **filters)
        heading, *rows, total = usage_lines(STYLE, report, bars=False)
        # The total and the latest period matter most, so they go on the first page.
        lines = [heading, total, *(reversed(rows) if report.by in PERIODS else rows)]
    lines += usage_notes(report)
    if report.skipped:
        lines.append(skipped_note(report))
    return request.text_page(lines)


def _usage_by_session(request: ToolRequest, limit: int, filters: FilterOptions) -> str:
    """Return one page of sessions. There may be thousands, so only that page is fetched."""
    reports: list[UsageReport] = []

    def fetch(count: int) -> Sequence[UsageRow]:
        reports.append(report := request.history.usage("session", limit=count, **filters))
        for note in usage_notes(report):
            request.note(note)
        if report.skipped:
            request.note(skipped_note(report))
        return report.rows

    def render(rows: Sequence[UsageRow]) -> list[str]:
        heading, *lines, total = usage_lines(
            STYLE, reports[0]._replace(rows=tuple(rows)), bars=False
        )
        return [heading, total, *lines]

    return request.item_page("sessions", limit, fetch, render)


def files(
    request: ToolRequest,
    path: str | None = None,
    changed: bool = False,
    diff: bool = False,
    limit: int = 50,
    **filters: Unpack[FilterOptions],
) -> str:
    def fetch(count: int) -> list[FileEvent]:
        return request.history.files(path, changed=changed, diff=diff, limit=count, **filters)

    return request.item_page("file actions", limit, fetch, lambda events: file_lines(STYLE, events))


def doctor(request: ToolRequest, session: str | None = None) -> str:
    diagnosis = request.history.doctor(session)
    return request.text_page([*diagnosis_lines(STYLE, diagnosis), verdict(diagnosis)])

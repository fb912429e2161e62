"""Format the causes of failed calls, and sessions side by side."""

from collections import Counter
from collections.abc import Iterator, Sequence

from opencode_introspect.render.columns import Column, table
from opencode_introspect.render.money import spent
from opencode_introspect.render.sessions import session_line, short_model_name
from opencode_introspect.render.terminal import Style, clip, one_line
from opencode_introspect.review.results import Compared, ErrorReport, FailureCause
from opencode_introspect.support import words

_INDENT = " " * 7
_MAX_SUBJECT_WIDTH = 60
_WIDTH_FOR_ONE_LINE = 125
_COMPARED_COLUMNS = (
    Column("MODEL", look="blue", widest=80),
    Column("ENDED"),
    Column("CHECKS"),
    Column("FINDINGS"),
    Column("TURNS", right=True, optional=2),
    Column("FILES", right=True, optional=1),
    Column("TIME", right=True),
    Column("COST", right=True, look="bold"),
)


def error_lines(style: Style, report: ErrorReport) -> Iterator[str]:
    """Yield each cause's count and reason, and then where it last happened."""

    def fitted(text: str, *, after: str = "") -> str:
        line = one_line(text)
        return clip(line, max(style.width - len(_INDENT + after), 20)) if style.terminal else line

    for cause in report.causes:
        count = f"{cause.calls:,}×".rjust(len(_INDENT) - 2)
        yield f"{style(count, 'bold')}  {fitted(cause_heading(cause))}"
        facts = [words.count(cause.sessions, "session"), words.ago(cause.time)]
        facts += filter(None, [clip(one_line(cause.subject), _MAX_SUBJECT_WIDTH)])
        handle = one_line(cause.handle)
        rest = fitted(" · ".join(facts), after=f"{handle}  ")
        yield f"{_INDENT}{style(handle, 'cyan')}  {style(rest, 'dim')}"


def cause_heading(cause: FailureCause) -> str:
    who = cause.tool or "model"
    who += " refused" if cause.kind == "refused" else ""
    return f"{who}{', such as' if cause.varies else ''}: {cause.reason}"


def error_totals(report: ErrorReport) -> str:
    if not report.calls:
        return "No call failed or was refused."
    calls = words.count(report.calls, "failed or refused call")
    return f"{calls}, with {words.count(report.total_causes, 'cause')}."


def comparison_lines(style: Style, compared: Sequence[Compared]) -> list[str]:
    """Return a line for each session, or two if the terminal is narrow."""
    model, *figures = _COMPARED_COLUMNS
    cells = [comparison_cells(row, all_models=not style.terminal) for row in compared]
    sessions = [row.session for row in compared]
    if not style.terminal or style.width >= _WIDTH_FOR_ONE_LINE:
        rows = [(s.short_id, *own, s.title) for s, own in zip(sessions, cells, strict=True)]
        return table(style, [Column("ID", look="cyan"), model, *figures, Column("TITLE")], rows)
    rows = [(*own[1:], own[0]) for own in cells]
    heading, *lines = table(style._replace(width=style.width - 2), [*figures, model], rows)
    result = [f"  {heading}"]
    for session, line in zip(sessions, lines, strict=True):
        result += [session_line(style, session.short_id, session.title), f"  {line}"]
    return result


def comparison_cells(row: Compared, *, all_models: bool = True) -> tuple[str, ...]:
    """Return the model, ending, checks, findings, turns, changed files, time and cost as text."""
    return (
        _models(row, all_models=all_models),
        "running" if row.session.running else row.ended or "-",
        _checks(row),
        _findings(row),
        str(row.turns),
        str(row.files_changed),
        words.duration(row.seconds),
        spent(row) or "-",
    )


def _models(row: Compared, *, all_models: bool) -> str:
    """Name the model that replied most. Name the others too, or else count them."""
    names = [
        short_model_name(use.model) + (f" ({use.variant})" if use.variant else "")
        for use in row.models
    ]
    if all_models or len(names) <= 1:
        return ", ".join(names) or "-"
    return f"{names[0]} +{len(names) - 1}"


def _checks(row: Compared) -> str:
    """Count the checks by their last outcome. A pass that edits followed is stale."""
    counts = Counter(
        "stale" if check.outcome == "pass" and check.edited_after else check.outcome
        for check in row.checks
    )
    names = ("fail", "pass", "stale", "unknown")
    return ", ".join(f"{counts[name]} {name}" for name in names if counts[name]) or "none"


def _findings(row: Compared) -> str:
    return f"{sum(row.findings.values())} ({row.severity})" if row.findings else "0"

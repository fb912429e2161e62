"""Format a review: a few lines for each turn, then the findings."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from opencode_introspect.model import paths
from opencode_introspect.render.columns import Column, table
from opencode_introspect.render.money import amount, spent
from opencode_introspect.render.terminal import Style, clip, one_line, width_of
from opencode_introspect.review.results import (
    Check,
    FileChange,
    Finding,
    Overview,
    Rates,
    Review,
    TurnReview,
)
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde

_LOOKS = {
    "error": "bold red",
    "warning": "yellow",
    "info": "dim",
    "pass": "green",
    "fail": "red",
    "unknown": "yellow",
}
_LABEL_WIDTH = 11
_MAX_ROWS = 8
_MAX_OUTCOMES = 6
_PROSE_LINES = 3
_FULL_PROSE_LINES = 8
_FILE_MARKS = {"test": " (test)", "check-config": " (check config)"}


def review_lines(style: Style, review: Review, *, full: bool = False) -> Iterator[str]:
    """Yield the review of one session. With `full`, no list is shortened."""
    session = review.session
    yield f"{style(one_line(session.short_id), 'cyan')}  {style(one_line(session.title), 'bold')}"
    paid = [turn for turn in review.turns if not turn.copied]
    cost = amount(sum(turn.cost for turn in paid), sum(turn.estimate or 0 for turn in paid))
    facts = (tilde(session.directory), words.count(len(review.turns), "turn"), cost)
    yield style(one_line(" · ".join(filter(None, facts))), "dim")
    for turn in review.turns:
        yield ""
        yield from turn_lines(style, turn, full=full)
    yield ""
    yield from finding_lines(style, review.findings)
    for note in review.notes:
        yield from _labelled(style, "Note", _wrapped(style, note, 6), indent="")


def turn_lines(style: Style, turn: TurnReview, *, full: bool = False) -> Iterator[str]:
    """Yield what one turn asked, changed, checked and said, and how it ended."""
    prose_lines = _FULL_PROSE_LINES if full else _PROSE_LINES
    marks = []
    if turn.reverted:
        marks.append("undone")
    if turn.copied:
        marks.append("copied from another session")
    facts = " · ".join([words.clock(turn.started), one_line(turn.handle), *marks])
    yield f"{style(f'Turn {turn.number}', 'bold')}  {style(facts, 'dim')}"

    def shortened(rows: Sequence[str]) -> list[str]:
        if full or len(rows) <= _MAX_ROWS:
            return list(rows)
        return [*rows[: _MAX_ROWS - 1], style(f"and {len(rows) - _MAX_ROWS + 1} more", "dim")]

    changed = shortened([_change_line(style, change) for change in turn.changed])
    if git_counts := _nonzero_counts((turn.commits, "commit", ""), (turn.pushes, "push", "pushes")):
        changed.append(", ".join(git_counts))
    # Failing checks go first, so that shortening the list keeps them.
    checks = sorted(turn.checks, key=lambda check: check.outcome != "fail")
    checked = shortened([_check_lines(style, check) for check in checks])
    if not checked and turn.changed:
        ran = _fit(style, f"no check; ran {', '.join(turn.ran)}")
        checked = [ran if turn.ran else style("nothing was run", "yellow")]
    todos = [_fit(style, f"open: {todo.content}") for todo in turn.open_todos]
    if turn.todos:
        todos = [f"{len(turn.todos) - len(todos)} of {len(turn.todos)} closed", *shortened(todos)]
    answered = [
        "\n".join(_wrapped(style, f"{answer} (asked: {question})", prose_lines))
        for question, answer in turn.answers
    ]
    for label, rows in (
        ("Asked", _wrapped(style, turn.asked, prose_lines)),
        ("Chose", [line for row in shortened(answered) for line in row.split("\n")]),
        ("Changed", changed),
        ("Checked", [line for row in checked for line in row.split("\n")]),
        ("Said", _wrapped(style, turn.said, prose_lines)),
        ("Todos", todos),
        ("Ended", [_ending_line(style, turn)]),
    ):
        yield from _labelled(style, label, rows)


def finding_lines(style: Style, findings: Sequence[Finding]) -> Iterator[str]:
    if not findings:
        yield "No findings."
    # `unverified-edit` often repeats in many turns, so those findings share one entry.
    for _, group in groupby(findings, lambda f: f.code if f.code == "unverified-edit" else f):
        *earlier, last = group
        turns = ", ".join(str(finding.turn) for finding in (*earlier, last))
        turn_label = f"turns {turns}" if earlier else f"turn {turns}"
        severity = style(last.severity.ljust(_LABEL_WIDTH), _LOOKS[last.severity])
        yield f"{severity}{style(last.code, 'bold')}  {style(turn_label, 'dim')}"
        rows = _wrapped(style, last.message, 4)
        rows += [style(line, "dim") for line in _wrapped(style, f"> {last.evidence}", 2)]
        rows.append(style(one_line(last.handle), "cyan"))
        yield from (" " * _LABEL_WIDTH + row for row in rows)


def overview_lines(style: Style, overview: Overview, *, rates: bool = False) -> Iterator[str]:
    """Yield the sessions that need a look. `rates` adds those of each model and agent."""
    columns = (
        Column("ID", look="cyan"),
        Column("UPDATED", optional=2),
        Column("PROJECT", look="blue", widest=16, optional=1),
        Column("WORST FINDING"),
        Column("ALL", right=True, optional=3),
        Column("TITLE"),
    )
    rows = [
        (
            session.short_id,
            words.ago(session.updated),
            paths.last_name(session.project),
            mark.worst.code,
            str(sum(mark.counts.values())),
            session.title,
        )
        for session, mark in overview.sessions
    ]
    rows += [
        (
            session.short_id,
            words.ago(session.updated),
            paths.last_name(session.project),
            "(ended in an error)" if session.ended == "failed" else "(cut off)",
            "",
            session.title,
        )
        for session in overview.unfinished
    ]
    yield from table(style, columns, rows) if rows else ["No session needs a look."]
    for heading, groups in (("MODEL", overview.models), ("AGENT", overview.agents)):
        if rates and groups:
            yield ""
            yield from _rates_table(style, heading, groups)


def _rates_table(style: Style, heading: str, rates: Sequence[Rates]) -> list[str]:
    figures = ("SESSIONS", "FLAGGED", "CALLS", "ERRORS", "RETRIES")
    rows = [
        (
            f"{r.sessions:,}",
            f"{r.finding_rate:.0%}",
            f"{r.tool_calls:,}",
            f"{r.tool_error_rate:.1%}",
            f"{r.retry_rate:.1%}",
            r.key,
        )
        for r in rates
    ]
    return table(style, [*(Column(name, right=True) for name in figures), Column(heading)], rows)


def _labelled(style: Style, label: str, rows: Sequence[str], indent: str = "  ") -> Iterator[str]:
    """Indent rows, with a label to the left of the first."""
    for n, row in enumerate(rows):
        yield (
            style((indent + label).ljust(_LABEL_WIDTH), "dim") if n == 0 else " " * _LABEL_WIDTH
        ) + row


def _fit(style: Style, text: str, used: int = 0) -> str:
    """Cut text to one line that fits beside a label and `used` other columns."""
    return clip(one_line(text), max(style.width - _LABEL_WIDTH - used, 20))


def _wrapped(style: Style, text: str, max_lines: int) -> list[str]:
    """Wrap text to fit beside a label, and cut it after `max_lines`."""
    room, lines = max(style.width - _LABEL_WIDTH, 20), [""]
    for word in one_line(text).split():
        if lines[-1] and len(lines) < max_lines and width_of(f"{lines[-1]} {word}") > room:
            lines.append(word)
        else:
            lines[-1] = f"{lines[-1]} {word}".lstrip()
    return [clip(line, room) for line in lines if line]


def _change_line(style: Style, change: FileChange) -> str:
    if change.action == "delete":
        size = style("deleted", "red")
    elif change.added is None:
        size = style("by a command", "dim")
    else:
        size = f"{style(f'+{change.added}', 'green')} {style(f'-{change.removed}', 'red')}"
    return f"{one_line(change.path)}  {size}{style(_FILE_MARKS.get(change.kind, ''), 'dim')}"


def _check_lines(style: Style, check: Check) -> str:
    """Format a check's command and outcomes, with its summary on a second line."""
    history: list[str] = list(check.outcomes[-_MAX_OUTCOMES:])
    if len(history) < len(check.outcomes):
        history.insert(0, "…")
    stale = ", then edits" if check.edited_after else ""
    command = _fit(style, check.command, len(", ".join(history) + stale) + 2)
    coloured = ", ".join(style(outcome, _LOOKS.get(outcome, "")) for outcome in history)
    summary = f"\n  {style(_fit(style, check.summary, 2), 'dim')}" if check.summary else ""
    return f"{command}  {coloured}{style(stale, 'yellow')}{summary}"


def _nonzero_counts(*counts: tuple[int, str, str]) -> list[str]:
    """Put each (number, singular, plural) in words, unless its number is 0."""
    return [words.count(*count) for count in counts if count[0]]


def _ending_line(style: Style, turn: TurnReview) -> str:
    ended = style(turn.ended.replace("-", " "), "" if turn.ended == "finished" else "yellow")
    counts = _nonzero_counts(
        (turn.tool_calls, "tool call", ""),
        (turn.tool_errors, "error", ""),
        (turn.subagents, "subagent", ""),
    )
    return " · ".join(filter(None, [ended, words.duration(turn.seconds), spent(turn), *counts]))

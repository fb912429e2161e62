"""A recap, shortened until it fits a budget."""

from collections.abc import Callable, Iterator

from opencode_introspect.recap.results import Recap, RecapTurn
from opencode_introspect.render.terminal import one_line
from opencode_introspect.render.token_budget import fits
from opencode_introspect.review.results import Answer, Check, FileChange
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde

_SHRINKING = 0.85
_SHORTEST_TEXT, _SHORTEST_NAME = 12, 60
_OUTCOMES = {"pass": "passed", "fail": "FAILED", "unknown": "outcome unknown"}
_ENDINGS = {
    "interrupted": "The user interrupted the last turn.",
    "cut-off": "The last turn is unfinished: still running, or cut off.",
    "failed": "The last turn ended in an error.",
}


def recap_text(recap: Recap) -> str:
    return "".join(f"{line}\n" for line in _lines(recap))


def fitted(recap: Recap, budget: int, show: Callable[[Recap], str] = recap_text) -> Recap:
    """The fullest form of a recap that takes at most `budget` tokens when shown."""
    detail = float(min(budget, 10**8))
    while not fits(show(short := _shortened(recap, int(detail))), budget) and detail >= 1:
        detail *= _SHRINKING
    return short


def _shortened(recap: Recap, detail: int) -> Recap:
    """`detail` is about the length of one text. The goal and the last turn get several times it."""

    def cut(text: str, weight: float = 1, least: int = _SHORTEST_TEXT) -> str:
        length = max(int(detail * weight), least)
        line = one_line(text[: 4 * length])
        return line if len(line) <= length and len(text) <= 4 * length else f"{line[:length]}…"

    def name(text: str) -> str:
        return cut(text, 2, _SHORTEST_NAME if detail else _SHORTEST_TEXT)

    def some(share: int) -> int:
        return -(-detail // share)

    def told(turn: RecapTurn, asked_weight: float, said_weight: float) -> RecapTurn:
        answers = turn.answers[max(len(turn.answers) - some(15), 0) :]
        return turn._replace(
            asked=cut(turn.asked, asked_weight),
            said=cut(turn.said, said_weight),
            answers=tuple(Answer(cut(question), cut(answer)) for question, answer in answers),
        )

    turns = recap.done[max(len(recap.done) - some(15), 0) :]
    done = [told(turn, 1, 1) for turn in turns[:-1]] + [told(turn, 2, 5) for turn in turns[-1:]]
    session = recap.session
    short = recap._replace(
        session=session._replace(
            title=name(session.title), directory=name(session.directory), extra=None
        ),
        goal=cut(recap.goal, 4),
        done=tuple(done),
        files=tuple(file._replace(path=name(file.path)) for file in recap.files[: some(6)]),
        checks=tuple(
            c._replace(command=name(c.command), summary=cut(c.summary), outcomes=c.outcomes[-5:])
            for c in recap.checks[: some(20)]
        ),
        open=tuple(map(name, recap.open[: some(10)])),
    )
    lists = ("done", "files", "checks", "open")
    lost = {n: len(getattr(recap, n)) - len(getattr(short, n)) for n in lists}
    return short._replace(left_out={n: count for n, count in lost.items() if count}).recounted()


def _lines(recap: Recap) -> Iterator[str]:
    session, left_out = recap.session, recap.left_out or {}

    def section(heading: str, key: str, rows: list[str], nothing: str) -> Iterator[str]:
        more = (
            f" ({left_out[key]:,} {'earlier' if key == 'done' else 'more'} left out)"
            if key in left_out
            else ""
        )
        yield from ("", f"## {heading}{more}")
        yield from (f"- {row}" for row in rows) if rows or more else [nothing]

    yield f"# {one_line(session.title)}"
    facts = [f"Session {session.short_id}", tilde(session.directory)]
    facts += [words.count(session.turns or 0, "turn"), f"updated {words.clock(session.updated)}"]
    yield one_line(" · ".join(filter(None, facts)))
    yield from ("", "## Goal", one_line(recap.goal) or "No prompt was recorded.")

    done = []
    for turn in recap.done:
        is_goal = turn is recap.done[0] and "done" not in left_out and turn.asked
        asked = "the goal" if is_goal else one_line(turn.asked)
        rows = [f"Turn {turn.number}: {asked}"]
        for question, answer in turn.answers:
            rows += [f"Question: {one_line(question)}", f"Answer: {one_line(answer)}"]
        rows.append(f"Said: {one_line(turn.said) or '(nothing)'}")
        done.append("\n  ".join(rows))
    yield from section("Done", "done", done, "Nothing yet.")
    yield from section("Files", "files", list(map(_file, recap.files)), "None changed.")
    yield from section("Checks", "checks", list(map(_check, recap.checks)), "None were run.")
    still_open = [_ENDINGS[recap.ended]] if recap.ended in _ENDINGS else []
    if any(check.outcome == "fail" for check in recap.checks):
        still_open.append("A check failed when it was last run.")
    yield from section(
        "Open", "open", still_open + list(map(one_line, recap.open)), "Nothing recorded."
    )


def _file(change: FileChange) -> str:
    size = "changed by a command" if change.added is None else f"+{change.added} -{change.removed}"
    return f"{one_line(change.path)} ({'deleted' if change.action == 'delete' else size})"


def _check(check: Check) -> str:
    summary = f" ({one_line(check.summary)})" if check.summary else ""
    stale = "; code changed since" * check.edited_after
    return f"`{one_line(check.command)}`: {_OUTCOMES[check.outcome]}{summary}{stale}"

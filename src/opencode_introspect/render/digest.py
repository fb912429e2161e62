"""Format a digest: by project, what each session was asked, said, changed and cost."""

from collections.abc import Iterator, Sequence

from opencode_introspect.digest.results import ChangedFile, Digest, SessionWork
from opencode_introspect.model import paths
from opencode_introspect.render.money import amount, spent
from opencode_introspect.render.sessions import session_line, session_marks
from opencode_introspect.render.terminal import Style, one_line, width_of
from opencode_introspect.render.terminal_markdown import wrap_lines
from opencode_introspect.render.token_budget import cut_to_budget, tokens
from opencode_introspect.support import words
from opencode_introspect.support.folders import tilde

# The text has at most this many tokens for each session, so that 20 fit one answer to an agent.
_TOKENS_PER_SESSION = 180
# The sizes to try for each text about a session, in tokens. The first one that fits is used.
_TEXT_SIZES = (64, 48, 40, 32, 26, 20, 14, 8)
# A digest of a few sessions may be as long as one of this many.
_FEW_SESSIONS = 10
_LABEL_WIDTH = 11


def by_project(sessions: Sequence[SessionWork]) -> dict[str, list[SessionWork]]:
    """Group sessions by their project's folder, keeping their order."""
    projects: dict[str, list[SessionWork]] = {}
    for entry in sessions:
        projects.setdefault(paths.project_key(entry.session.project), []).append(entry)
    return projects


def total_spent(sessions: Sequence[SessionWork]) -> str:
    """Format what some sessions cost in the span."""
    cost = sum(entry.work.cost for entry in sessions)
    return amount(cost, sum(entry.work.estimate or 0 for entry in sessions))


def digest_total(digest: Digest) -> str:
    """Say how many sessions pass the filters, and what they cost in the span."""
    sessions, cost = words.count(digest.total, "session"), spent(digest)
    return f"{sessions}, {cost} in all." if cost else f"{sessions} in all."


def digest_lines(style: Style, sessions: Sequence[SessionWork]) -> list[str]:
    """Format sessions by project, with texts as long as the budget allows."""
    budget = _TOKENS_PER_SESSION * max(len(sessions), _FEW_SESSIONS)
    for size in _TEXT_SIZES:
        if tokens("\n".join(_lines(Style(), sessions, size))) <= budget:
            break
    return list(_lines(style, sessions, size))


def _lines(style: Style, sessions: Sequence[SessionWork], size: int) -> Iterator[str]:
    has_two_apps = len({entry.session.app for entry in sessions}) > 1
    for n, (project, entries) in enumerate(by_project(sessions).items()):
        if n:
            yield ""
        facts = filter(None, (words.count(len(entries), "session"), total_spent(entries)))
        yield style(one_line(tilde(project)), "bold blue") + style(f" · {' · '.join(facts)}", "dim")
        for entry in entries:
            yield from _session_lines(style, entry, size, with_app=has_two_apps)


def _session_lines(style: Style, entry: SessionWork, size: int, *, with_app: bool) -> Iterator[str]:
    session, work = entry
    title = _cut(session.title, size)
    marks = session_marks(session)
    label = f"({one_line(', '.join(marks))}) " if marks else ""
    facts = (
        session.app if with_app else "",
        f"{words.local(work.last_active):%a %d %b}",
        words.count(work.turns, "turn") if work.turns else "",
        spent(work),
    )
    details = " · ".join(filter(None, facts))
    short_id, heading = one_line(session.short_id), label + title
    if style.terminal and width_of(f"{short_id}  {heading} · {details}") > style.width:
        yield session_line(style, short_id, heading)
        yield style(f"  {details}", "dim")
    else:
        yield f"{style(short_id, 'cyan')}  {style(heading, 'bold')}{style(f' · {details}', 'dim')}"
    texts = {
        "Asked": _listed(work.asked, size, separator=" | "),
        "Said": _cut(work.said, size),
        "Files": _files(work.files, size),
        "Commits": _listed(
            [subject or "(no subject)" for subject in work.commits], size, separator=" | "
        ),
    }
    for name, text in texts.items():
        if not text:
            continue
        heading = f"  {name}: ".ljust(_LABEL_WIDTH if style.terminal else 0)
        first, *rest = wrap_lines(style, text, len(heading))
        yield style(heading, "dim") + first
        yield from (" " * len(heading) + line for line in rest)


def _cut(text: str, size: int) -> str:
    """Put a text on one line of at most `size` tokens."""
    line = one_line(text)
    kept = cut_to_budget(line, size)
    return line if kept == line else f"{kept.rstrip()}…"


def _listed(texts: Sequence[str], size: int, *, separator: str) -> str:
    """Join as many texts as fit in `size` tokens, and count the rest. Only the first may be cut."""
    shown: list[str] = []
    for text in texts:
        if shown and tokens(separator.join([*shown, text])) > size:
            break
        shown.append(_cut(text, size))
    more = len(texts) - len(shown)
    return separator.join(shown) + (f" (+{more:,} more)" if more else "")


def _files(files: Sequence[ChangedFile], size: int) -> str:
    names = _listed([file.path for file in files], size, separator=", ")
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    sizes = [f"+{added} -{removed}"] if added or removed else []
    if overwritten := sum(file.overwritten for file in files):
        sizes.append(f"{overwritten:,} overwritten")
    return f"{names}; {', '.join(sizes)}" if sizes else names

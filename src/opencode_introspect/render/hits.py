"""Format search hits, grouped by session."""

from collections.abc import Callable, Iterator, Sequence

from opencode_introspect.model import paths
from opencode_introspect.render.sessions import session_line
from opencode_introspect.render.terminal import Style, clip, one_line, safe, width_of
from opencode_introspect.search.results import Hit, SessionHits
from opencode_introspect.support import words


def hit_lines(style: Style, hits: Sequence[Hit]) -> Iterator[str]:
    """Format every one of some hits, under a line for its session."""
    return session_hit_lines(style, SessionHits.group(hits))


def session_hit_lines(style: Style, sessions: Sequence[SessionHits]) -> Iterator[str]:
    """Format each session's line, its hits, and how many more it has."""
    kind_width = max(len(hit.kind) for session in sessions for hit in session.hits)
    for session in sessions:
        yield _heading(style, session)
        handle_width = max(len(one_line(hit.handle)) for hit in session.hits)
        for hit in session.hits:
            prefix = f"  {one_line(hit.handle):{handle_width}}  {hit.kind:{kind_width}}  "
            yield style(prefix, "dim") + _snippet(style, hit, style.width - len(prefix))
        if session.more:
            yield style(f"  +{session.more:,} more", "dim")


def matching_session_lines(style: Style, sessions: Sequence[SessionHits]) -> Iterator[str]:
    """Format one line for each session, with its number of matches and without its hits."""
    for session in sessions:
        count = [words.count(session.matches, "match", "matches")] if session.matches else []
        yield _heading(style, session, *count)


def question_word_finder(question_text: str) -> Callable[[str], list[str]]:
    """Return a function that lists the words of a snippet which a ranked search counted."""
    from opencode_introspect.search import question

    finder = question.WordFinder(question.parse(question_text))

    def words_in(snippet: str) -> list[str]:
        found = finder.occurrences(snippet)
        return list(dict.fromkeys(snippet[place.start : place.end] for place in found))

    return words_in


def _heading(style: Style, session: SessionHits, *more_details: str) -> str:
    project = one_line(paths.last_name(session.directory))
    details = [project, words.ago(session.hits[0].time), *more_details]
    text = "".join(f" · {detail}" for detail in details)
    return session_line(style, session.short_id, session.title, text)


def _snippet(style: Style, hit: Hit, room: int) -> str:
    """Highlight the match in a snippet. On a terminal, cut both ends to fit `room`."""
    start, end = hit.span
    pieces = (hit.snippet[:start], hit.snippet[start:end], hit.snippet[end:])
    before, match, after = (safe(piece).replace("\n", " ").replace("\t", " ") for piece in pieces)
    if style.terminal:
        match = clip(match, max(room, 20))
        spare = max(room - width_of(match), 0)
        # It is reversed, so that its start is cut and not its end.
        before = clip(before[::-1], max(spare // 3, spare - width_of(after), 1))[::-1]
        after = clip(after, max(spare - width_of(before), 1))
    return before + style(match, "bold red") + after

"""Format search hits, grouped by session."""

from collections.abc import Iterator, Sequence

from opencode_introspect.model import paths
from opencode_introspect.render.sessions import session_line
from opencode_introspect.render.terminal import Style, clip, one_line, safe, width_of
from opencode_introspect.search.results import Hit
from opencode_introspect.support import words


def hit_lines(style: Style, hits: Sequence[Hit]) -> Iterator[str]:
    by_session: dict[str, list[Hit]] = {}
    for hit in hits:
        by_session.setdefault(hit.session_id, []).append(hit)
    kind_width = max(len(hit.kind) for hit in hits)
    for session_hits in by_session.values():
        first = session_hits[0]
        details = f" · {one_line(paths.last_name(first.directory))} · {words.ago(first.time)}"
        yield session_line(style, first.handle.partition(":")[0], first.title, details)
        handle_width = max(len(one_line(hit.handle)) for hit in session_hits)
        for hit in session_hits:
            prefix = f"  {one_line(hit.handle):{handle_width}}  {hit.kind:{kind_width}}  "
            yield style(prefix, "dim") + _snippet(style, hit, style.width - len(prefix))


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

"""Search hits, under their sessions."""

from collections.abc import Iterator, Sequence

from opencode_introspect.model import paths
from opencode_introspect.render.terminal import Style, clip, one_line, safe, width_of
from opencode_introspect.search.results import Hit
from opencode_introspect.support import words


def hit_lines(style: Style, hits: Sequence[Hit]) -> Iterator[str]:
    by_session: dict[str, list[Hit]] = {}
    for hit in hits:
        by_session.setdefault(hit.session_id, []).append(hit)
    kind_width = max(len(hit.kind) for hit in hits)
    for first, *_ in by_session.values():
        short_id = one_line(first.handle.partition(":")[0])
        about = f" · {one_line(paths.last_name(first.directory))} · {words.ago(first.time)}"
        title = clip(one_line(first.title), max(style.width - len(short_id + about) - 2, 20))
        yield f"{style(short_id, 'cyan')}  {style(title, 'bold')}{style(about, 'dim')}"
        handles = [one_line(hit.handle) for hit in by_session[first.session_id]]
        for hit, handle in zip(by_session[first.session_id], handles, strict=True):
            lead = f"  {handle:{max(map(len, handles))}}  {hit.kind:{kind_width}}  "
            yield style(lead, "dim") + _snippet(style, hit, style.width - len(lead))


def _snippet(style: Style, hit: Hit, room: int) -> str:
    start, end = hit.span
    pieces = (hit.snippet[:start], hit.snippet[start:end], hit.snippet[end:])
    before, match, after = (safe(piece).replace("\n", " ").replace("\t", " ") for piece in pieces)
    if style.terminal:
        match = clip(match, max(room, 20))
        spare = max(room - width_of(match), 0)
        before = clip(before[::-1], max(spare // 3, spare - width_of(after), 1))[::-1]
        after = clip(after, max(spare - width_of(before), 1))
    return before + style(match, "bold red") + after

"""Render Markdown as HTML. Raw HTML stays text, nothing is fetched, and only web links work."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from opencode_introspect.render.html.code import coloured
from opencode_introspect.render.terminal import safe

# More than a model writes in one go. Parsing a pasted log would only take time.
_MAX_LENGTH = 60_000
# The page itself uses h1 and h2, so a reply's headings start at h3.
_PAGE_HEADINGS = 2


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://"))


def _render_code_block(_: Any, tokens: Sequence[Token], n: int, *__: Any) -> str:
    language = next(iter(tokens[n].info.split()), "")
    body = coloured(tokens[n].content.removesuffix("\n"), language)
    return f'<pre class="code"><code>{body}</code></pre>\n'


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "breaks": True})
    # A definition that nothing refers to would vanish from the page.
    parser.enable(["table", "strikethrough"]).disable(["image", "reference"])
    parser.add_render_rule("fence", _render_code_block)
    parser.add_render_rule("code_block", _render_code_block)
    return parser


def markdown(text: str, must_show: str | None = None) -> Markup:
    """Render Markdown. If that would hide the text `must_show`, show the source instead."""
    text, parser = safe(text), _parser()
    tokens = parser.parse(text) if len(text) <= _MAX_LENGTH else []
    # The parser drops what is nested too deeply.
    if not tokens or max(token.level for token in tokens) >= parser.options["maxNesting"] - 1:
        return _verbatim(text)
    for token in tokens:
        if token.type.startswith("heading_"):
            token.tag = f"h{min(int(token.tag[1]) + _PAGE_HEADINGS, 6)}"
        if style := token.attrs.pop("style", None):  # The viewer's policy allows no inline style.
            token.attrs["class"] = str(style).removeprefix("text-align:")
        if token.type == "table_open":  # It may scroll sideways.
            token.attrs["tabindex"] = "0"
        for child in token.children or ():
            if child.type == "link_open" and not child.attrs["href"]:  # `[text]()`
                child.attrs.clear()
            elif child.type == "link_open":
                child.attrs |= {"rel": "noreferrer noopener", "target": "_blank"}
    html = Markup(parser.renderer.render(tokens, parser.options, {}))
    return _verbatim(text) if must_show and not _is_visible(html, must_show) else html


def _verbatim(text: str) -> Markup:
    return Markup('<p class="verbatim">{}</p>').format(text)


def _is_visible(html: Markup, piece: str) -> bool:
    """Check that a piece of the source is in the HTML. Only its letters count, if it has any."""
    ignored = r"[\W_]+" if any(map(str.isalnum, piece)) else r"\s+"
    return re.sub(ignored, "", piece) in re.sub(ignored, "", html.striptags())


def sentence(text: str) -> Markup:
    """Render one of ocin's own messages. Its only markup is `code`."""
    pieces = safe(text).split("`")
    if len(pieces) % 2 == 0:  # With an odd number of backticks, the pairs are unknown.
        return escape(safe(text))
    coded = (Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in enumerate(pieces))
    return Markup().join(coded)

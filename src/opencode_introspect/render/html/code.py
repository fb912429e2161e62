"""Highlight source code as HTML."""

from functools import lru_cache

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token
from pygments.util import ClassNotFound

from opencode_introspect.render.terminal import safe

#: The pieces of one line. Each is a CSS class (or "") and its text.
Line = list[tuple[str, str]]

# Some lexers take quadratic time, so long texts and minified lines stay plain.
_MAX_TEXT_LENGTH = 20_000
_MAX_LINE_LENGTH = 500
_CLASSES = {
    Token.Comment: "c",
    Token.Keyword: "k",
    Token.Operator.Word: "k",
    Token.String: "s",
    Token.Number: "n",
    Token.Keyword.Constant: "n",
    Token.Name.Builtin: "n",
    Token.Name.Attribute: "n",
    Token.Name.Function: "f",
    Token.Name.Class: "f",
    Token.Name.Decorator: "f",
    Token.Name.Tag: "f",
    Token.Generic.Heading: "f",
    Token.Generic.Subheading: "f",
    Token.Generic.Inserted: "i",
    Token.Generic.Deleted: "k",
}
# File extensions that are not also the name of their lexer.
_LEXER_NAMES = {
    "yml": "yaml",
    "h": "c",
    "hpp": "cpp",
    "cc": "cpp",
    "kt": "kotlin",
    "jsonc": "json",
    "mjs": "js",
    "cjs": "js",
    "mts": "ts",
    "ex": "elixir",
    "svg": "xml",
}


@lru_cache(maxsize=256)
def _lexer(language: str) -> Lexer | None:
    try:
        return get_lexer_by_name(_LEXER_NAMES.get(language, language), stripnl=False)
    except ClassNotFound:
        return None


def highlight_lines(text: str, language: str) -> list[Line]:
    """Split `safe` text into lines of highlighted pieces. `language` is a name or an extension."""
    plain = text.split("\n")
    is_small = len(text) <= _MAX_TEXT_LENGTH and max(map(len, plain)) <= _MAX_LINE_LENGTH
    if is_small and language and (lexer := _lexer(language.lower())):
        lines: list[Line] = [[]]
        for kind, value in lexer.get_tokens(text + "\n"):
            css_class = next((_CLASSES[k] for k in reversed(kind.split()) if k in _CLASSES), "")
            first, *others = value.split("\n")
            lines[-1].append((css_class, first))
            lines += [[(css_class, other)] for other in others]
        # A few lexers drop or rewrite what they do not understand.
        if ["".join(piece for _, piece in line) for line in lines[:-1]] == plain:
            return lines[:-1]
    return [[("", line)] for line in plain]


def line_html(line: Line) -> Markup:
    pieces = (
        f'<span class="{css_class}">{escape(text)}</span>' if css_class else escape(text)
        for css_class, text in line
        if text
    )
    return Markup("".join(pieces))


def coloured(text: str, language: str) -> Markup:
    """Return source code as highlighted HTML."""
    return Markup("\n".join(map(line_html, highlight_lines(safe(text), language))))

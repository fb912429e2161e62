"""Put session text in a Markdown file safely.

The text must not act as HTML, load an image, or change how the rest of the file is read.
"""

import re
from functools import cache
from typing import TYPE_CHECKING

from opencode_introspect.render.terminal import one_line, safe

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# The parser takes seconds on texts far larger than any reply.
_MAX_PARSED_LENGTH = 100_000
_MAY_BE_ACTIVE = re.compile(r"<|!\[|\][(:]|```|~~~")
_CODE_OR_ACTIVE = re.compile(r"(?<!`)(`{1,3})[^`]+\1(?!`)|\\.|(<|!(?=\[)|\](?=[(:]))")
_HARMLESS_LINK = re.compile(r"(?i)(?:https?|mailto):|[^:]*$")
_ENTITIES = {"<": "&lt;", "!": "&#33;", "]": "&#93;"}


def words(text: str) -> str:
    """Return text on one line, with all markup escaped."""
    return re.sub(r"[\\`*\[\]#|~&]|\b_|_\b", r"\\\g<0>", one_line(text)).replace("<", "&lt;")


def code(text: str) -> str:
    """Return text on one line as inline code. Empty text stays empty."""
    text = one_line(text)
    if "`" in text:
        ticks = _backticks(text, 1)
        return f"{ticks} {text} {ticks}"
    return f"`{text}`" if text else ""


def fenced(text: str, language: str = "") -> str:
    """Return text as a code block."""
    text = safe(text).strip("\n")
    ticks = _backticks(text, 3)
    return f"{ticks}{language}\n{text}\n{ticks}"


def _backticks(text: str, minimum: int) -> str:
    """Return a run of backticks that is longer than any run in the text."""
    runs = re.findall("`+", text) if "`" * minimum in text else ()
    return "`" * max(minimum, max(map(len, runs), default=0) + 1)


def prose(text: str, *, quoted: bool = False) -> str:
    """Return Markdown with its HTML, images and unsafe links escaped.

    If escaping does not make it safe, it becomes a code block. `quoted` makes it a block quote.
    """
    text = safe(text).strip("\n")
    lines = [f"> {line}".rstrip() for line in text.split("\n")] if quoted else text.split("\n")
    if not _MAY_BE_ACTIVE.search(text):
        return "\n".join(lines)
    if len(text) <= _MAX_PARSED_LENGTH:
        for _ in range(2):  # Escape once, then check again.
            if not (active := _active_lines(lines)):
                return "\n".join(lines)
            lines = [_escaped(line) if n in active else line for n, line in enumerate(lines)]
    return fenced(text)


def _escaped(line: str) -> str:
    """Escape the characters that start HTML, an image or a link, except inside inline code."""
    return _CODE_OR_ACTIVE.sub(lambda match: _ENTITIES.get(match[2], match[0]), line)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable("table")
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    return parser


def _active_lines(lines: list[str]) -> set[int]:
    """Return the indexes of lines with HTML, an image, an unsafe link or an unclosed block."""
    environment: dict[str, dict[str, dict[str, list[int]]]] = {}
    tokens = _parser().parse("\n".join([*lines, "", "end"]), environment)
    # A link's definition would apply to the whole file, and an open fence would swallow the rest.
    spans = [definition["map"] for definition in environment.get("references", {}).values()]
    if tokens[-1].type != "paragraph_close":
        spans.append([0, len(lines)])
    span = [0, len(lines)]
    for token in tokens:
        span = token.map or span
        for node in (token, *(token.children or ())):
            harmless = _HARMLESS_LINK.match(str(node.attrs.get("href", "")))
            if node.type in ("html_block", "html_inline", "image") or not harmless:
                spans.append(span)
                break
    return {n for first, end in spans for n in range(first, end)}

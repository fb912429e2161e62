"""Format Markdown and wrap text for a terminal."""

from opencode_introspect.render.terminal import Style, safe

_MARKDOWN_CHARACTERS = frozenset("`*_#|[>")
# The parser takes seconds on texts far larger than any reply.
_MAX_FORMATTED_LENGTH = 100_000


def markdown_lines(style: Style, text: str, indent: int) -> list[str]:
    """Format Markdown for a terminal. For a pipe or a file, return its lines unchanged.

    `indent` is the number of columns that the caller will put before each line.
    """
    text = safe(text).strip("\n")
    if not style.terminal or len(text) > _MAX_FORMATTED_LENGTH:
        return text.split("\n")
    if _MARKDOWN_CHARACTERS.isdisjoint(text):
        return wrap_lines(style, text, indent)

    import io

    from rich.console import Console
    from rich.markdown import Markdown

    output = io.StringIO()
    console = Console(
        file=output,
        width=max(style.width - indent, 20),
        force_terminal=style.colour,
        color_system="standard" if style.colour else None,
    )
    page = Markdown(text, code_theme="ansi_dark", hyperlinks=False)
    for token in page.parsed:
        for node in (token, *(token.children or ())):
            # Parsing turns `&#27;` into the character, and rich drops what looks like HTML.
            node.content = safe(node.content)
            node.attrs = {name: safe(str(value)) for name, value in node.attrs.items()}
            if node.type.startswith("html_"):
                node.type = "text" if node.type == "html_inline" else "code_block"
    console.print(page)
    return [line.rstrip() for line in output.getvalue().strip("\n").split("\n")]


def wrap_lines(style: Style, text: str, indent: int) -> list[str]:
    """Split text into lines, and on a terminal wrap them. The text must already be `safe`."""
    if not style.terminal or len(text) > _MAX_FORMATTED_LENGTH:
        return text.split("\n")
    from textwrap import wrap

    width = max(style.width - indent, 20)
    lines = []
    for line in text.split("\n"):
        lines += wrap(line, width) if len(line) > width else [line]
    return lines

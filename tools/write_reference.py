#!/usr/bin/env python3
"""Write the part of docs/commands.md that comes from the commands' own help."""

from argparse import Action
from pathlib import Path

from opencode_introspect.cli import commands, parser

PAGE = Path(__file__).resolve().parent.parent / "docs/commands.md"
MARK = "<!-- tools/write_reference.py writes all that follows. -->\n"
# The page explains these once, above the mark.
_COMMON_GROUPS = ("filters", "where to read")


def section(name: str) -> str:
    """Return the Markdown for one command."""
    command = parser.command_parser(name)
    groups = command._action_groups
    rows = []
    for group in groups:
        if group.title in _COMMON_GROUPS:
            continue
        for action in group._group_actions:
            if action.dest != "help":
                rows.append(f"| `{spelling(action)}` | {action.help} |".replace("%%", "%"))
    pieces = [f"### {name}", (command.description or "").strip()]
    if rows:
        pieces.append("\n".join(["| Argument | Meaning |", "| --- | --- |", *rows]))
    if any(group.title == "filters" for group in groups):
        pieces.append("It takes the [filters](#filters).")
    pieces.append("\n".join(["```sh", *parser.load(name).EXAMPLES, "```\n"]))
    return "\n\n".join(pieces)


def spelling(action: Action) -> str:
    """Return an argument as the user types it, such as `--limit N`."""
    text = ", ".join(action.option_strings)
    if action.nargs != 0:
        value = action.metavar or "\\|".join(action.choices or [action.dest.upper()])
        text = f"{text} {value}".strip()
    return f"{text}…" if action.nargs in ("*", "+") else text


def page() -> str:
    pieces = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    for question, names in commands.GROUPS.items():
        pieces += [f"## {question}\n", *map(section, names)]
    return "\n".join(pieces)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

"""Read the user's own slash commands. OpenCode stores only the text that a command expands to."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from glob import iglob

from opencode_introspect.apps.opencode.config_files import config_files, config_folders, setting
from opencode_introspect.prompts.results import CommandTemplate
from opencode_introspect.support.json_values import obj, text

#: These name both the folders and the settings that hold commands.
_PLACES = ("command", "commands")
_FRONT_MATTER = re.compile(r"\A---.*?\n---[^\n]*", re.DOTALL)
#: All arguments, one argument by its position, or the output of a shell command.
_GAP = re.compile(r"(\$ARGUMENTS|\$[1-9]\d{0,3}|!`[^`]+`)")
_ALL_ARGUMENTS = 0


def command_templates(directory: str) -> list[CommandTemplate]:
    """List the commands that the user has defined for a folder. "" stands for no project."""
    return [_parse(name, template) for name, template in _definitions(directory)]


def _definitions(directory: str) -> Iterator[tuple[str, str]]:
    for place in _PLACES:
        for folder in config_folders(directory):
            yield from _in_folder(os.path.join(folder, place))
        for path in config_files(directory):
            for name, command in obj(setting(path, place)).items():
                yield name, text(obj(command).get("template")) or ""


def _in_folder(folder: str) -> Iterator[tuple[str, str]]:
    if not os.path.isdir(folder):
        return
    for relative_path in sorted(iglob("**/*.md", root_dir=folder, recursive=True)):
        path = os.path.join(folder, relative_path)
        if os.path.isfile(path):
            with (
                suppress(OSError, ValueError),
                open(path, encoding="utf-8-sig", newline="") as file,
            ):
                name = relative_path.removesuffix(".md").replace(os.sep, "/")
                yield name, _FRONT_MATTER.sub("", file.read())


def _parse(name: str, template: str) -> CommandTemplate:
    split = _GAP.split(template.strip())
    pieces, gaps = split[::2], [_position(gap) for gap in split[1::2]]
    if all(gap is None for gap in gaps):  # Then OpenCode appends the arguments.
        pieces, gaps = [*pieces, ""], [*gaps, _ALL_ARGUMENTS]
    elif _ALL_ARGUMENTS in gaps:  # Single arguments would only repeat those.
        gaps = [gap if gap == _ALL_ARGUMENTS else None for gap in gaps]
    return CommandTemplate(name, tuple(pieces), tuple(gaps))


def _position(gap: str) -> int | None:
    if gap == "$ARGUMENTS":
        return _ALL_ARGUMENTS
    return int(gap[1:]) if gap.startswith("$") else None

"""Read the user's own slash commands. OpenCode stores only the text that a command expands to."""

import os
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from opencode_introspect.apps.opencode import config_files as config
from opencode_introspect.prompts.results import CommandTemplate
from opencode_introspect.support.folders import is_local_folder
from opencode_introspect.support.json_values import obj, text

#: These name both the folders and the settings that hold commands.
_PLACES = ("command", "commands")
_FRONT_MATTER = re.compile(r"\A---.*?\n---[^\n]*", re.DOTALL)
#: All arguments, one argument by its position, or the output of a shell command.
_GAP = re.compile(r"(\$ARGUMENTS|\$[1-9]\d{0,3}|!`[^`]+`)")
_ALL_ARGUMENTS = 0
# A folder of commands may be a link to a large tree.
_MAX_FOLDERS, _MAX_FILES = 200, 1000


def command_templates(directory: str) -> list[CommandTemplate]:
    """List the commands of the project in a folder, or for "" those of all projects."""
    if not directory:
        folders, files = config.user_config_folders(), config.user_config_files()
    elif is_local_folder(directory):
        folders = config.project_config_folders(directory)
        files = config.project_config_files(directory)
    else:
        return []
    definitions = [
        *chain.from_iterable(map(_in_folder, filter(os.path.isdir, folders))),
        *chain.from_iterable(map(_in_settings, files)),
    ]
    return [_parse(name, template) for name, template in definitions]


def _in_settings(path: str) -> Iterator[tuple[str, str]]:
    """Yield the name and the template of each command in a config file."""
    settings = config.settings(path)
    for key in _PLACES:
        for name, command in obj(settings.get(key)).items():
            yield name, text(obj(command).get("template")) or ""


def _in_folder(config_folder: str) -> Iterator[tuple[str, str]]:
    """Yield the name and the template of each command that is a Markdown file."""
    for folder in (Path(config_folder, name) for name in _PLACES):
        for path in sorted(islice(_markdown_files(folder), _MAX_FILES)):
            name = path.relative_to(folder).with_suffix("").as_posix()
            yield name, _FRONT_MATTER.sub("", config.text_of(str(path)))


def _markdown_files(folder: Path) -> Iterator[Path]:
    """Yield the Markdown files in a tree, but no link to another kind of file, such as a key."""
    for parent, _, names in islice(os.walk(folder), _MAX_FOLDERS):
        paths = (Path(parent, name) for name in names if name.endswith(".md"))
        yield from (path for path in paths if os.path.realpath(path).endswith(".md"))


def _parse(name: str, template: str) -> CommandTemplate:
    split = _GAP.split(template.strip())
    pieces, gaps = split[::2], [_position(gap) for gap in split[1::2]]
    if all(gap is None for gap in gaps):  # Then OpenCode appends the arguments.
        pieces, gaps = [*pieces[:-1], f"{pieces[-1]}\n\n", ""], [*gaps, _ALL_ARGUMENTS]
    elif _ALL_ARGUMENTS in gaps:  # Single arguments would only repeat those.
        gaps = [gap if gap == _ALL_ARGUMENTS else None for gap in gaps]
    return CommandTemplate(name, tuple(pieces), tuple(gaps))


def _position(gap: str) -> int | None:
    if gap == "$ARGUMENTS":
        return _ALL_ARGUMENTS
    return int(gap[1:]) if gap.startswith("$") else None

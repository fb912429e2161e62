"""What some messages did to files, as one compressed row."""

from binascii import crc_hqx
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

from opencode_introspect.model.filters import UNKNOWN
from opencode_introspect.model.session import Action, FileAction, Message, Part
from opencode_introspect.model.times import millis
from opencode_introspect.shell import attribution
from opencode_introspect.support import compression, jsonio

# With its time, this much of an id's end finds the whole id in the text index.
_ENDING = 4


class FileRow(NamedTuple):
    time: int
    #: The end of its message's id, or all of it if the text index may not have the message.
    id_ending: str
    #: Its place among the `file_actions` of its message.
    number: int
    path: str
    action: Action
    tool: str
    added: int
    removed: int
    #: If a command did it, that command's place among those of the row, from 1. Else 0.
    command: int
    model: str
    agent: str
    copied: bool
    #: The store no longer holds it, so the user may have undone it.
    gone: bool


def file_actions(message: Message, directory: str) -> list[tuple[Part, FileAction]]:
    """Each action with the call that did it. `directory` is that of the message's session."""
    named = [(part, file) for part in message.parts if part.type == "tool" for file in part.files]
    return named + attribution.by_commands(message, message.directory or directory)


@lru_cache(maxsize=4096)
def name_hash(name: str) -> bytes:
    """Two bytes for the name of a file or folder. A row that lacks them lacks that name."""
    return crc_hqx(name.casefold().encode(errors="replace"), 0).to_bytes(2)


def rows(messages: Sequence[Message], directory: str) -> list[tuple[Any, ...]]:
    touches: list[tuple[Any, ...]] = []
    commands: dict[str, int] = {}
    prompts, skipped = [], 0
    # Times are kept as distances from the oldest, which are half as long.
    times = [message.created for message in messages]
    oldest, newest = millis(min(times)), millis(max(times))
    for message in messages:
        if message.opens_turn:
            said = (part for part in message.parts if part.is_spoken)
            prompts.append((millis(message.created) - oldest, next(said, message).id[-_ENDING:]))
            continue
        for part in message.parts:
            skipped += part.files_unknown
        for number, (part, file) in enumerate(file_actions(message, directory)):
            touches.append(
                FileRow(
                    time=millis(message.created) - oldest,
                    id_ending=message.id[-_ENDING:] if part.output else message.id,
                    number=number,
                    path=file.path,
                    action=file.action,
                    tool=part.tool or UNKNOWN,
                    added=file.added,
                    removed=file.removed,
                    command=commands.setdefault(part.command, len(commands) + 1)
                    if part.command
                    else 0,
                    model=message.model or UNKNOWN,
                    agent=message.agent or UNKNOWN,
                    copied=message.copied,
                    gone=message.gone or part.gone,
                )
            )
    if not (touches or prompts or skipped):
        return []
    hashes = packed = None
    if columns := list(zip(*touches, strict=True)):
        hashes = b"".join(sorted(map(name_hash, set("/".join(columns[3]).split("/")))))
        packed = compression.compress([jsonio.dumps(columns)])
    lines = compression.compress([jsonio.dumps(list(commands))]) if commands else None
    return [(oldest, newest, skipped, hashes, jsonio.dumps(prompts), lines, packed)]


def command_of(touch: FileRow, commands: bytes) -> str:
    """The command line of an inferred touch, from the column `commands` of its row."""
    return str(jsonio.loads(compression.decompress(commands))[touch.command - 1])


def touches_in(oldest: int, data: bytes) -> Iterator[FileRow]:
    times, *others = jsonio.loads(compression.decompress(data))
    fields = zip([oldest + time for time in times], *others, strict=True)
    return map(tuple.__new__, repeat(FileRow), fields)


def prompts_in(oldest: int, data: bytes) -> list[tuple[int, str]]:
    """When each prompt came, and the ending of the id of the part that has its words."""
    return [(oldest + time, ending) for time, ending in jsonio.loads(data)]

"""Encode and decode a row of the table `file_actions`, which holds one pack's actions on files."""

from binascii import crc_hqx
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

from opencode_introspect.model.filters import UNKNOWN
from opencode_introspect.model.session import Action, FileAction, Message, Part
from opencode_introspect.model.times import millis
from opencode_introspect.support import compression, jsonio

# `skipped` counts the calls whose files are unknown. `names` has a `name_hash` for every file and
# folder name. `commands` and `actions` are compressed JSON.
COLUMNS = "oldest INTEGER, newest INTEGER, skipped INTEGER, names BLOB, commands BLOB, actions BLOB"


class StoredAction(NamedTuple):
    """What one tool call did to one file. These sort by time."""

    time: int
    message_id: str
    #: Its position in `actions_of(message)`.
    position: int
    path: str
    action: Action
    tool: str
    added: int
    removed: int
    overwrote: bool
    #: If a shell command did it, that command's number in the column `commands`, from 1. Else 0.
    command: int
    model: str
    agent: str
    copied: bool
    #: The store no longer has it, so the user may have undone it.
    gone: bool
    #: Its own pack shows that the user undid it.
    reverted: bool


def actions_of(message: Message, directory: str) -> list[tuple[Part, FileAction]]:
    """List a message's actions on files, each with its tool call. `directory` is the session's."""
    from opencode_introspect.shell import attribution

    named = [(part, file) for part in message.parts if part.type == "tool" for file in part.files]
    return named + attribution.by_commands(message, message.directory or directory)


@lru_cache(maxsize=4096)
def name_hash(name: str) -> bytes:
    """Hash the name of a file or folder to two bytes, by which a query can skip most rows."""
    return crc_hqx(name.casefold().encode(errors="replace"), 0).to_bytes(2)


def encode(messages: Sequence[Message], directory: str) -> list[tuple[Any, ...]]:
    """Return the row for some messages, or no row if there is nothing to store."""
    if not messages:
        return []
    times = [message.created for message in messages]
    oldest, newest = millis(min(times)), millis(max(times))
    actions: list[StoredAction] = []
    command_numbers: dict[str, int] = {}
    skipped = 0
    for message in messages:
        if message.opens_turn:
            continue
        skipped += sum(part.files_unknown for part in message.parts)
        for position, (part, file) in enumerate(actions_of(message, directory)):
            command = 0
            if part.command:
                command = command_numbers.setdefault(part.command, len(command_numbers) + 1)
            actions.append(
                StoredAction(
                    # Relative to the oldest, a time is half as long.
                    time=millis(message.created) - oldest,
                    message_id=message.id,
                    position=position,
                    path=file.path,
                    action=file.action,
                    tool=part.tool or UNKNOWN,
                    added=file.added,
                    removed=file.removed,
                    overwrote=file.overwrote,
                    command=command,
                    model=message.model or UNKNOWN,
                    agent=message.agent or UNKNOWN,
                    copied=message.copied,
                    gone=message.gone or part.gone,
                    reverted=message.reverted or part.reverted,
                )
            )
    if not (actions or skipped):
        return []
    names = set("/".join(action.path for action in actions).split("/"))
    hashes = b"".join(sorted(map(name_hash, names))) if actions else None
    by_field = list(zip(*actions, strict=True))  # Similar values compress better side by side.
    commands = _compress(list(command_numbers))
    return [(oldest, newest, skipped, hashes, commands, _compress(by_field))]


def _compress(values: list[Any]) -> bytes | None:
    return compression.compress([jsonio.dumps(values)]) if values else None


def decode_actions(oldest: int, actions: bytes) -> Iterator[StoredAction]:
    """Decode the column `actions`."""
    offsets, *other_fields = jsonio.loads(compression.decompress(actions))
    rows = zip([oldest + offset for offset in offsets], *other_fields, strict=True)
    return map(tuple.__new__, repeat(StoredAction), rows)  # Like `_make`, but faster.


def decode_command(action: StoredAction, commands: bytes) -> str:
    """Return the command line that caused an action, from the column `commands` of its row."""
    return str(jsonio.loads(compression.decompress(commands))[action.command - 1])

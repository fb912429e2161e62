"""What some messages did to files, as one compressed row."""

from binascii import crc_hqx
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

from opencode_introspect.model.session import Action, FileAction, Message, Part
from opencode_introspect.model.times import millis
from opencode_introspect.support import compression, jsonio

# With its time, this much of an id's end finds the whole id in the text index.
_ENDING = 4


class Touch(NamedTuple):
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
    inferred: bool
    model: str | None
    agent: str | None
    copied: bool
    #: The store no longer holds it, so the user may have undone it.
    gone: bool


def file_actions(message: Message) -> list[tuple[Part, FileAction, bool]]:
    """Each action with the call that did it, and whether it is only inferred.

    A snapshot shows what changed during a step, whoever changed it. What no tool accounts for is
    put down to the step's last command, and without one to somebody else.
    """
    actions: list[tuple[Part, FileAction, bool]] = []
    changes: tuple[FileAction, ...] = ()
    command = None
    for part in message.parts:
        if part.type != "tool":
            changes += part.files
        elif part.command is not None:
            command = command if part.status == "error" else part
        else:
            for file in part.files:
                actions.append((part, file, False))
    if changes and command:
        named = {file.path for _, file, _ in actions if file.action != "read"}
        actions += [(command, f, True) for f in dict.fromkeys(changes) if f.path not in named]
    return actions


@lru_cache(maxsize=4096)
def name_hash(name: str) -> bytes:
    """Two bytes for the name of a file or folder. A row that lacks them lacks that name."""
    return crc_hqx(name.casefold().encode(errors="replace"), 0).to_bytes(2)


def rows(messages: Sequence[Message]) -> dict[str, list[tuple[Any, ...]]]:
    touches: list[tuple[Any, ...]] = []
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
        if actions := file_actions(message):
            time = millis(message.created) - oldest
            model, agent, copied = message.model, message.agent, message.copied
            for n, (part, (path, action, _, added, removed), inferred) in enumerate(actions):
                ending = message.id[-_ENDING:] if part.output else message.id
                gone = message.gone or part.gone
                touches.append(
                    (time, ending, n, path, action, part.tool, added, removed, inferred,
                     model, agent, copied, gone)
                )  # fmt: skip
    if not (touches or prompts or skipped):
        return {}
    hashes = packed = None
    if columns := list(zip(*touches, strict=True)):
        hashes = b"".join(sorted(map(name_hash, set("/".join(columns[3]).split("/")))))
        packed = compression.compress([jsonio.dumps(columns)])
    return {"touches": [(oldest, newest, skipped, hashes, jsonio.dumps(prompts), packed)]}


def touches_in(oldest: int, data: bytes) -> Iterator[Touch]:
    times, *others = jsonio.loads(compression.decompress(data))
    fields = zip([oldest + time for time in times], *others, strict=True)
    return map(tuple.__new__, repeat(Touch), fields)


def prompts_in(oldest: int, data: bytes) -> list[tuple[int, str]]:
    """When each prompt came, and the ending of the id of the part that has its words."""
    return [(oldest + time, ending) for time, ending in jsonio.loads(data)]

"""Generate ids in place of those that a secret scrubber overwrote in an export.

A generated id has OpenCode's form and sorts in the right place, so the session can be restored.
It is a hash of values that never change, so a later export of the session gets the same id.
"""

import re
import string
from collections import Counter
from hashlib import sha256
from typing import Any

from opencode_introspect.apps.opencode.sources.scalars import as_time
from opencode_introspect.support.json_values import Json, label, obj, objects

# A prefix, 12 hexadecimal digits that count time, and 14 random characters.
_USUAL_ID = re.compile(r"[a-z]{3}_([0-9a-f]{12})[0-9A-Za-z]{14}")
# OpenCode 2.x also lets the user choose an id.
_ANY_ID = re.compile(r"[a-z]{3}_[\w.-]+")
_PLACEHOLDER = re.compile(
    r"(?i)[a-z]{3}_(?:.*redacted.*|x{3,}|0{3,}"
    r"|scrubbed|masked|censored|removed|filtered|saniti[sz]ed|anonymi[sz]ed|placeholder)"
)
_BASE62_DIGITS = string.digits + string.ascii_uppercase + string.ascii_lowercase
_NO_TIME = "0" * 12


def _is_scrubbed(given_id: str) -> bool:
    return not _ANY_ID.fullmatch(given_id) or _PLACEHOLDER.fullmatch(given_id) is not None


def replace_session_ids(info: Json, messages: list[Any], parent_id: str | None) -> None:
    """Replace a session's own id and its parent's, if scrubbed. Use `parent_id` if it is known."""
    if _is_scrubbed(str(info["id"])):
        second = _created_second(info)
        # OpenCode inverts the time in a session's id, so that the newest sorts first.
        inverted_time = ~(second * 1000 * 4096) % 2**48
        identity = (second, info.get("slug"), _first_text(messages))
        info["id"] = f"ses_{inverted_time:012x}{_hash(identity, 14)}"
    given_parent_id = label(info.get("parentID"))
    if given_parent_id and _is_scrubbed(given_parent_id):
        info["parentID"] = parent_id or f"ses_{_NO_TIME}{_hash(info['id'], 14)}"


def record_ids(prefix: str, bodies: list[Any], owner_id: str) -> list[str]:
    """Return an id for each message of a session, or for each part of a message.

    A record keeps its own id unless that is missing, scrubbed or not unique.
    """
    given_ids = [label(obj(body).get("id")) or "" for body in bodies]
    counts = Counter(given_ids)
    ids = []
    last_time = _NO_TIME
    generated = 0  # Since the last id that had a time.
    for given_id, body in zip(given_ids, bodies, strict=True):
        if counts[given_id] == 1 and not _is_scrubbed(given_id):
            if usual := _USUAL_ID.fullmatch(given_id):
                last_time = usual[1]
                generated = 0
            ids.append(given_id)
        else:
            generated += 1
            identity = (owner_id, last_time, generated, _created_second(obj(body)))
            # With `zzz` it sorts after the last real id, and before the next.
            ids.append(f"{prefix}_{last_time}zzz{_base62(generated, 3)}{_hash(identity, 8)}")
    return ids


def replace_prompt_ids(bodies: list[Any], message_ids: list[str]) -> None:
    """Point each reply whose `parentID` was overwritten at the prompt before it."""
    replaced_ids = {label(obj(body).get("id")) for body in bodies} - set(message_ids)
    prompt_id = None
    for body, message_id in zip(map(obj, bodies), message_ids, strict=True):
        parent_id = label(body.get("parentID"))
        if body.get("role") == "user":
            prompt_id = message_id
        elif prompt_id and parent_id and (parent_id in replaced_ids or _is_scrubbed(parent_id)):
            body["parentID"] = prompt_id


def _created_second(record: Json) -> int:
    """Return when a record was created, in whole seconds: some tools drop the milliseconds."""
    return (as_time(obj(record.get("time")).get("created")) or 0) // 1000


def _first_text(messages: list[Any]) -> object:
    """Return the first text of a session. It tells apart subagents that started together."""
    first_message = obj(messages[0]) if messages else {}
    for record in [first_message, *objects(first_message.get("parts"))]:
        if "text" in record:
            return record["text"]
    return None


def _hash(identity: object, length: int) -> str:
    return _base62(int.from_bytes(sha256(ascii(identity).encode()).digest()), length)


def _base62(number: int, length: int) -> str:
    """Write the last `length` digits of a number in base 62."""
    return "".join(_BASE62_DIGITS[number // 62**power % 62] for power in reversed(range(length)))

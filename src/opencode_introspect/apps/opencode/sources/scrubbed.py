"""Make up the ids that a secret scrubber overwrote in an export.

A made-up id has OpenCode's form and sorts in the right place, so that it can be restored. It comes
from values that never change, so a later export of the session gets the same one.
"""

import re
import string
from collections import Counter
from hashlib import sha256
from typing import Any

from opencode_introspect.apps.opencode.sources.scalars import as_time
from opencode_introspect.apps.opencode.values import Json, label, obj, objects

# A prefix, 12 hexadecimal digits that count time, and 14 random characters.
_USUAL_ID = re.compile(r"[a-z]{3}_([0-9a-f]{12})[0-9A-Za-z]{14}")
_ANY_ID = re.compile(r"[a-z]{3}_[\w.-]+")
_PLACEHOLDER = re.compile(
    r"(?i)[a-z]{3}_(?:.*redacted.*|x{3,}|0{3,}"
    r"|scrubbed|masked|censored|removed|filtered|saniti[sz]ed|anonymi[sz]ed|placeholder)"
)
_DIGITS = string.digits + string.ascii_uppercase + string.ascii_lowercase


def is_scrubbed(id_: str) -> bool:
    """Whether a text stands in place of an id. OpenCode 2.x also lets the user choose an id."""
    return not _ANY_ID.fullmatch(id_) or _PLACEHOLDER.fullmatch(id_) is not None


def replace_session_ids(info: Json, messages: list[Any], parent_id: str | None) -> None:
    """Give a session usable ids for itself and its parent, which is `parent_id` if known."""
    if is_scrubbed(str(info["id"])):
        second = _second(info)
        # Sessions sort newest first.
        stamp = ~(second * 1000 * 4096) % 2**48
        identity = (second, info.get("slug"), _opening(messages))
        info["id"] = f"ses_{stamp:012x}{_hashed(identity, 14)}"
    if (parent := label(info.get("parentID"))) and is_scrubbed(parent):
        info["parentID"] = parent_id or f"ses_{0:012x}{_hashed(info['id'], 14)}"


def record_ids(prefix: str, bodies: list[Any], owner_id: str) -> list[str]:
    """The id of each message of a session, or of each part of a message."""
    given = [label(obj(body).get("id")) or "" for body in bodies]
    counts = Counter(given)
    ids, stamp, made_up = [], f"{0:012x}", 0
    for id_, body in zip(given, bodies, strict=True):
        if counts[id_] == 1 and not is_scrubbed(id_):
            if usual := _USUAL_ID.fullmatch(id_):
                stamp, made_up = usual[1], 0
            ids.append(id_)
        else:
            # This sorts after the last real id, and before the next.
            made_up += 1
            identity = (owner_id, stamp, made_up, _second(obj(body)))
            ids.append(f"{prefix}_{stamp}zzz{_in_digits(made_up, 3)}{_hashed(identity, 8)}")
    return ids


def replace_prompt_ids(bodies: list[Any], ids: list[str]) -> None:
    """Have each reply whose `parentID` was overwritten name the prompt before it."""
    overwritten = {label(obj(body).get("id")) for body in bodies} - set(ids)
    prompt_id = None
    for body, id_ in zip(map(obj, bodies), ids, strict=True):
        parent = label(body.get("parentID"))
        if body.get("role") == "user":
            prompt_id = id_
        elif prompt_id and parent and (parent in overwritten or is_scrubbed(parent)):
            body["parentID"] = prompt_id


def _second(record: Json) -> int:
    """When a record was created. Whole seconds, since some tools keep no more."""
    return (as_time(obj(record.get("time")).get("created")) or 0) // 1000


def _opening(messages: list[Any]) -> object:
    """The first text of a session. It tells apart subagents that started together."""
    first = obj(messages[0]) if messages else {}
    holders = [first, *objects(first.get("parts"))]
    return next((holder["text"] for holder in holders if "text" in holder), None)


def _hashed(identity: object, length: int) -> str:
    return _in_digits(int.from_bytes(sha256(ascii(identity).encode()).digest()), length)


def _in_digits(number: int, length: int) -> str:
    base = len(_DIGITS)
    return "".join(_DIGITS[number // base**place % base] for place in reversed(range(length)))

"""Folders of parts whose message file is missing, in the layout where all sessions share them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import groupby

from opencode_introspect.apps.opencode.sources.bodies import contents
from opencode_introspect.apps.opencode.sources.layouts import Places, json_ids, names
from opencode_introspect.apps.opencode.values import Json, label, parsed


def lost_messages(parts: str, sessions: Mapping[str, Places]) -> dict[str, list[str]]:
    """By session, the ids of the messages that are lost but for their parts."""
    kept = {id_: json_ids(places.messages) for id_, places in sessions.items()}
    owned = {id_ for ids in kept.values() for id_ in ids}
    orphans = defaultdict(list)
    for message_id in names(parts):
        if message_id not in owned:
            owners = (label(part.get("sessionID")) for part in _objects(f"{parts}/{message_id}"))
            if (owner := next(filter(None, owners), "")).replace("_", "").isalnum():
                orphans[owner].append(message_id)
    return {
        owner: list(_not_undone(ids, kept[owner], sessions[owner])) if owner in kept else ids
        for owner, ids in orphans.items()
    }


def _not_undone(orphans: list[str], kept: list[str], places: Places) -> Iterator[str]:
    """At the prompt after an undo, OpenCode 1.1 deletes the undone messages but not their parts."""
    is_orphan = set(orphans).__contains__
    runs = [list(run) for _, run in groupby(sorted(orphans + kept), is_orphan)]
    for run, following in zip(runs, [*runs[1:], None], strict=True):
        if not is_orphan(run[0]):
            continue
        starts_turn = all(
            p.get("type") != "step-start" for p in _objects(f"{places.parts}/{run[0]}")
        )
        after = following and parsed(contents(f"{places.messages}/{following[0]}.json", []) or b"")
        if not (starts_turn and after and after.get("role") == "user"):
            yield from run


def _objects(folder: str) -> Iterator[Json]:
    return (parsed(contents(f"{folder}/{id_}.json", []) or b"") or {} for id_ in json_ids(folder))

"""Combine versions of records, losing nothing."""

from collections.abc import Container, Iterable
from operator import attrgetter
from typing import Any

from opencode_introspect.model.records import Record
from opencode_introspect.support import jsonio

#: The field that ocin adds to a record which it changes in an app.
REPAIR_FIELD = "ocinRepair"
# Records of a kind compress best side by side. Sorting keeps a record's newest version its last.
_kind_and_source = attrgetter("kind", "source")


def fold(
    archived: list[Record],
    read: list[Record],
    source: str,
    complete_groups: Container[str],
    now: int,
) -> list[Record]:
    """Add what a source holds now to a pack's records, and return the result.

    A record that is missing from one of `complete_groups` has vanished. A record that changed keeps
    its earlier version, unless the new one contains all of it.
    """
    if not archived:
        return sorted(read, key=_kind_and_source)
    unmatched = {record.identity: record for record in read}
    kept = []
    for old in archived:
        if old.source != source or old.superseded:
            kept.append(old)
        elif (new := unmatched.pop(old.identity, None)) is None:
            vanishes = old.group in complete_groups and not old.vanished
            kept.append(old._replace(vanished=now) if vanishes else old)
        else:
            if not _contains(new, old):
                kept.append(old._replace(superseded=now))
            kept.append(new)
    return sorted([*kept, *unmatched.values()], key=_kind_and_source)


def unite(
    archived: list[Record], incoming: list[Record], *, newer_sources: Container[str], now: int
) -> tuple[list[Record], set[tuple[str, str]]]:
    """Combine two archives' records. Also return each source and group that this changes.

    Where both have a record, the newer side decides which version is current, and whether it has
    vanished. For the `newer_sources` that side is `incoming`. The other side adds earlier versions.
    """
    united, changed = _by_source_and_key(archived), set()
    for key, theirs in _by_source_and_key(incoming).items():
        ours, (source, group, _, _) = united.get(key, []), key
        newer, older = (theirs, ours) if source in newer_sources else (ours, theirs)
        earlier = [
            r._replace(superseded=r.superseded or now) for r in older if not any_contains(newer, r)
        ]
        result = sorted([*earlier, *newer], key=_age) if newer else older
        if result != ours:
            united[key] = result
            changed.add((source, group))
    return sorted(
        (r for versions in united.values() for r in versions), key=_kind_and_source
    ), changed


def any_contains(versions: Iterable[Record], record: Record) -> bool:
    """Return whether one of these versions contains all of a record.

    A superseded version is evidence of a change, so only an exact copy of it counts.
    """
    return any(
        (version.columns, version.body) == (record.columns, record.body)
        or (not record.superseded and _contains(version, record))
        for version in versions
    )


def lacking(records: list[Record], wanted: Iterable[Record]) -> list[Record]:
    """List those of the `wanted` records that no version in `records` contains."""
    versions = _by_source_and_key(records)
    return [r for r in wanted if not any_contains(versions.get((r.source, *r.identity), ()), r)]


def _by_source_and_key(records: list[Record]) -> dict[tuple[str, str, str, str], list[Record]]:
    found: dict[tuple[str, str, str, str], list[Record]] = {}
    for record in records:
        found.setdefault((record.source, record.group, record.kind, record.key), []).append(record)
    return found


def _age(record: Record) -> tuple[bool, int]:
    """Sorts a record's versions with the current one last."""
    return not record.superseded, record.superseded


def _contains(new: Record, old: Record) -> bool:
    """Return whether a new version of a record contains all of an old one."""
    if not _covers(new.columns, old.columns):
        return False
    if new.body == old.body:
        return True
    if old.body.endswith(b"\n") and new.body.startswith(old.body):  # Lines were added.
        return True
    if REPAIR_FIELD.encode() in new.body and REPAIR_FIELD.encode() not in old.body:
        return False  # The original stays, even if the repair only filled an empty value.
    try:
        old_value = jsonio.loads(old.body)
    except (ValueError, RecursionError):
        return bool(old.body) and new.body.startswith(old.body)  # A command's output only grows.
    try:
        return _covers(jsonio.loads(new.body), old_value)
    except (ValueError, RecursionError):
        return False


def _covers(new: Any, old: Any) -> bool:
    """Return whether a JSON value still has every field and all the text of an earlier one."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(
            key in new and _covers(new[key], value) for key, value in old.items()
        )
    if isinstance(old, list):
        return isinstance(new, list) and len(new) >= len(old) and all(map(_covers, new, old))
    if isinstance(old, str):
        return isinstance(new, str) and new.startswith(old)
    if type(old) in (int, float):
        return type(new) in (int, float) and new >= old
    return bool(new == old) or (old is None and type(new) in (int, float))

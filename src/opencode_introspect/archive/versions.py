"""Combine versions of records, losing nothing."""

from collections.abc import Container, Iterable
from operator import attrgetter
from typing import Any

from opencode_introspect.model.records import Record
from opencode_introspect.support import jsonio

# Records of a kind compress best side by side. Sorting keeps a record's newest version its last.
_run = attrgetter("kind", "source")


def fold(
    held: list[Record], read: list[Record], source: str, whole_groups: Container[str], now: int
) -> list[Record]:
    """The records that a pack holds after a reading of `source`.

    A record that is missing from one of `whole_groups` has vanished. A record that changed keeps
    its earlier version, unless the new one has all that the earlier one had.
    """
    if not held:
        return sorted(read, key=_run)
    unseen = {record[:3]: record for record in read}
    kept = []
    for old in held:
        if old.source != source or old.superseded:
            kept.append(old)
        elif (new := unseen.pop(old[:3], None)) is None:
            vanishes = old.group in whole_groups and not old.vanished
            kept.append(old._replace(vanished=now) if vanishes else old)
        else:
            if not _outgrows(new, old):
                kept.append(old._replace(superseded=now))
            kept.append(new)
    return sorted([*kept, *unseen.values()], key=_run)


def unite(
    held: list[Record], incoming: list[Record], *, newer_sources: Container[str], now: int
) -> tuple[list[Record], set[tuple[str, str]]]:
    """The union of two archives' records, and each source and group that it changes.

    Where both have a record, the newer side says which version is current and whether it has
    vanished. That is `incoming` for the `newer_sources`. The other side adds earlier versions.
    """
    united, changed = _by_source_and_key(held), set()
    for key, theirs in _by_source_and_key(incoming).items():
        ours, (source, group, _, _) = united.get(key, []), key
        newer, older = (theirs, ours) if source in newer_sources else (ours, theirs)
        earlier = [r._replace(superseded=r.superseded or now) for r in older if not has(newer, r)]
        result = sorted([*earlier, *newer], key=_age) if newer else older
        if result != ours:
            united[key] = result
            changed.add((source, group))
    return sorted((r for versions in united.values() for r in versions), key=_run), changed


def has(versions: Iterable[Record], record: Record) -> bool:
    """Whether some versions of a record have all that this one has.

    A version that was kept beside a later one is evidence of a change, so only its equal counts.
    """
    return any(
        (version.columns, version.body) == (record.columns, record.body)
        or (not record.superseded and _outgrows(version, record))
        for version in versions
    )


def _by_source_and_key(records: list[Record]) -> dict[tuple[str, str, str, str], list[Record]]:
    found: dict[tuple[str, str, str, str], list[Record]] = {}
    for record in records:
        found.setdefault((record.source, record.group, record.kind, record.key), []).append(record)
    return found


def _age(record: Record) -> tuple[bool, int]:
    """Sorts a record's versions with the current one last."""
    return not record.superseded, record.superseded


def _outgrows(new: Record, old: Record) -> bool:
    if not _covers(new.columns, old.columns):
        return False
    if new.body == old.body:
        return True
    try:
        old_value = jsonio.loads(old.body)
    except (ValueError, RecursionError):
        return bool(old.body) and new.body.startswith(old.body)  # A command's output only grows.
    try:
        return _covers(jsonio.loads(new.body), old_value)
    except (ValueError, RecursionError):
        return False


def _covers(new: Any, old: Any) -> bool:
    """Whether a JSON value still has every field and all the text of an earlier one."""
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

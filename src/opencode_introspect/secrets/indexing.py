"""The part of the index for secrets. The first masked answer fills all but `argument_names`."""

from typing import Any

from opencode_introspect.index.features import FeatureIndex, PackContents, PackRows


def _rows(pack: PackContents) -> PackRows:
    """Note what the search blocks leave out of a pack's JSON values: keys, and what is a list."""
    pending: list[Any] = [pack.session.extra]
    for message in pack.messages:
        pending.append(message.extra)
        pending += [value for part in message.parts for value in (part.input, part.extra) if value]
    names: set[str] = set()
    has_word_list = False
    while pending:
        value = pending.pop()
        if isinstance(value, dict):
            names.update(value)
            pending += [item for item in value.values() if type(item) is not str]
        elif isinstance(value, list):
            has_word_list = has_word_list or str in map(type, value)
            pending += value
    if not (names or has_word_list):
        return {}
    return {"argument_names": [("\n".join(sorted(names)), has_word_list)]}


INDEX = FeatureIndex(
    pack_tables={
        # These tell whether a pack can be scanned from its search blocks alone.
        "argument_names": "names TEXT NOT NULL, has_word_list INTEGER NOT NULL",
        # Each scanned pack, and the version of the rules used for the scan.
        "secret_scans": "rules INTEGER NOT NULL",
        "secrets": "value BLOB NOT NULL, rule TEXT NOT NULL, is_word INTEGER NOT NULL",
        # A session's hits for `search --secrets`. As a row of the head, any change deletes it.
        "secret_hits": "key TEXT NOT NULL, data BLOB NOT NULL",
    },
    rows=_rows,
)

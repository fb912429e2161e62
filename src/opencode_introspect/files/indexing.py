"""The part of the index that keeps what each pack did to files."""

from opencode_introspect.files import stored_actions
from opencode_introspect.index.features import FeatureIndex, PackContents, PackRows


def _rows(pack: PackContents) -> PackRows:
    return {
        "file_actions": stored_actions.encode(pack.delivered, pack.session.directory),
        "moves": list(pack.moves),
        "pending_undos": [(True,)] if pack.head and pack.head.undoing else [],
    }


INDEX = FeatureIndex(
    pack_tables={
        "file_actions": stored_actions.COLUMNS,
        # Each moved working folder of a session, and where it was moved to.
        "moves": "old TEXT, new TEXT",
        # The sessions that still hold messages which the user has undone.
        "pending_undos": "pending INTEGER",
    },
    schema="CREATE INDEX file_actions_by_time ON file_actions (newest, oldest, skipped)",
    rows=_rows,
)

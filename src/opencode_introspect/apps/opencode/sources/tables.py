"""The only tables that are read. Credentials lie in others."""

from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds


class SessionTable(NamedTuple):
    """A table whose rows belong to a session. The fields after `name` are SQL."""

    name: str
    group: str
    key: str
    #: The column that becomes the record's body.
    body: str | None
    needs: frozenset[str]


def _table(name: str, group: str, key: str, body: str | None, needs: str) -> SessionTable:
    return SessionTable(name, group, key, body, frozenset(["session_id", *needs.split()]))


_OWN_GROUP_OR_HEAD = f"iif(type = '{kinds.MOVED}', '', id)"

# Tables of messages come first, as they give the groups their order.
CHILDREN = (
    _table(kinds.MESSAGE, "id", "id", "data", "id data time_created"),
    _table(kinds.SESSION_MESSAGE, _OWN_GROUP_OR_HEAD, "id", "data", "id type data"),
    _table(kinds.PART, "message_id", "id", "data", "id message_id data"),
    _table(kinds.SESSION_PART, "message_id", "ordinal", "data", "message_id ordinal data"),
    _table(kinds.SESSION_INPUT, "id", "id", "prompt", "id prompt"),
    _table(kinds.SESSION_INBOX, "id", "id", "payload", "id payload"),
    _table(kinds.BLOB_REF, "message_id", "hash", None, "message_id hash"),
    _table(kinds.TODO, "''", "position", None, "position"),
)
SESSIONS = (kinds.SESSION_V2, kinds.SESSION)
IMPORT_MARKER_KEY = "migration.v1-v2"
ALLOWED = (
    *(table.name for table in CHILDREN),
    *(*SESSIONS, kinds.PROJECT, kinds.SEQUENCE, kinds.BLOB, "kv"),
    *("migration", "__drizzle_migrations", "event", "instruction_state"),
    *kinds.PROJECT_FOLDERS,
)


def quoted(column: str) -> str:
    return '"' + column.replace('"', '""') + '"'

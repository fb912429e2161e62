"""The tables that ocin reads. It reads no others, since those can hold credentials."""

from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds


class SessionTable(NamedTuple):
    """How the rows of a table become a session's records."""

    name: str
    #: SQL for a record's group, and for its key.
    group: str
    key: str
    #: The column that becomes the record's body.
    body: str | None
    #: The table is skipped if it lacks one of these columns.
    needs: frozenset[str]

    @property
    def body_length(self) -> str:
        """SQL for the length of a row's body. `octet_length` does not read the value itself."""
        return f"octet_length({self.body})" if self.body else "0"


def _table(name: str, *, group: str, key: str, body: str | None, needs: str) -> SessionTable:
    return SessionTable(name, group, key, body, frozenset(["session_id", *needs.split()]))


#: SQL for the group of a record that belongs to the session's head.
IN_HEAD = "''"
_OWN_GROUP_OR_HEAD = f"iif(type = '{kinds.MOVED}', {IN_HEAD}, id)"

#: The tables with a `session_id`. Those of messages come first, as they give the groups' order.
CHILDREN = (
    _table(kinds.MESSAGE, group="id", key="id", body="data", needs="id data time_created"),
    _table(
        kinds.SESSION_MESSAGE, group=_OWN_GROUP_OR_HEAD, key="id", body="data", needs="id type data"
    ),
    _table(kinds.PART, group="message_id", key="id", body="data", needs="id message_id data"),
    _table(
        kinds.SESSION_PART,
        group="message_id",
        key="ordinal",
        body="data",
        needs="message_id ordinal data",
    ),
    _table(kinds.SESSION_INPUT, group="id", key="id", body="prompt", needs="id prompt"),
    _table(kinds.SESSION_INBOX, group="id", key="id", body="payload", needs="id payload"),
    _table(kinds.BLOB_REF, group="message_id", key="hash", body=None, needs="message_id hash"),
    _table(kinds.TODO, group=IN_HEAD, key="position", body=None, needs="position"),
)
#: The tables of the sessions' own rows, the newer generation first.
SESSIONS = (kinds.SESSION_V2, kinds.SESSION)
#: The key of the `kv` row in which 2.x notes how far it got with importing the 1.x tables.
IMPORT_MARKER_KEY = "migration.v1-v2"
ALLOWED = (
    *(table.name for table in CHILDREN),
    *SESSIONS,
    kinds.PROJECT,
    kinds.SEQUENCE,
    kinds.BLOB,
    "kv",
    "migration",
    "__drizzle_migrations",
    "event",
    "instruction_state",
    *kinds.PROJECT_FOLDERS,
)


def quoted(column: str) -> str:
    """Quote a column's name for SQL."""
    return '"' + column.replace('"', '""') + '"'

"""How a feature adds its own tables to the index.

A feature's module `indexing` defines `INDEX`, a `FeatureIndex`. These modules are loaded only when
the index is created or changed.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from opencode_introspect.support.database import Database
from opencode_introspect.support.surrogates import replace_surrogates

if TYPE_CHECKING:
    from opencode_introspect.model.session import Message, Move, Session, Transcript

_FEATURES = (
    "search",
    "usage",
    "files",
    "review",
    "secrets",
    "sessions",
    "prompts",
    "digest",
    "sql",
)

Row = tuple[Any, ...]
#: The rows of one pack by table, without the columns `session` and `pack`.
PackRows = dict[str, list[Row]]


class PackContents(NamedTuple):
    """What one pack of a session holds."""

    session: Session
    messages: Sequence[Message]
    moves: Sequence[Move]
    #: Only for the head pack: the transcript made from it alone. The head's rows are computed again
    #: whenever the session changes.
    head: Transcript | None

    @property
    def delivered(self) -> list[Message]:
        """The messages, without the prompts that are still queued."""
        return [message for message in self.messages if message.kind != "queued"]


def insert_rows(index: Database, session: int, pack: int, rows: PackRows) -> None:
    """Insert one pack's rows into their tables."""
    for table, table_rows in rows.items():
        if table_rows:
            sql = f"INSERT INTO {table} VALUES (?, ?{', ?' * len(table_rows[0])})"
            try:
                index.run_many(sql, [(session, pack, *row) for row in table_rows])
            except UnicodeEncodeError:  # JSON can hold half a surrogate pair, and SQLite cannot.
                index.run(f"DELETE FROM {table} WHERE session = ? AND pack = ?", (session, pack))
                index.run_many(sql, [(session, pack, *map(_storable, row)) for row in table_rows])


def _storable(value: object) -> object:
    return replace_surrogates(value) if isinstance(value, str) else value


class FeatureIndex(NamedTuple):
    """One feature's part of the index. Raise `schema.VERSION` when you change one."""

    #: Tables with rows for each pack: each name, with the columns that follow `session, pack`.
    #: The index deletes a pack's rows when the pack changes or its session is removed.
    pack_tables: Mapping[str, str] = {}
    #: SQL that creates the feature's other tables, indexes and triggers.
    schema: str = ""
    #: Computes a pack's rows. It may run in a worker process, so it must use no file.
    rows: Callable[[PackContents], PackRows] | None = None
    #: Stores those rows.
    insert: Callable[[Database, int, int, PackRows], None] = insert_rows
    #: Derives what needs more than one pack. It ends each transaction that changes packs.
    finish: Callable[[Database], None] | None = None
    #: Deletes data outside the pack tables that may hold text of a forgotten session.
    erase: Callable[[Database], None] | None = None
    #: A query for rows of `session, time`. The time filters treat the session as active at that
    #: time, although it has no message of its own then.
    extra_activity: str | None = None


@cache
def load() -> list[FeatureIndex]:
    """Import every feature's part of the index."""
    return [import_module(f"opencode_introspect.{name}.indexing").INDEX for name in _FEATURES]

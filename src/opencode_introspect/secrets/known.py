"""Collect the secrets of the whole history. The index keeps them for each pack of each session.

A pack is scanned when an answer is first masked, and again only after it has changed.
"""

from functools import cache, lru_cache, partial
from typing import NamedTuple

from opencode_introspect.errors import NoDataError, SourceError, StorageError
from opencode_introspect.secrets import pack_scan
from opencode_introspect.secrets.masking import Masker
from opencode_introspect.secrets.ordinary_words import is_ordinary_word
from opencode_introspect.secrets.pack_scan import PackKey, PackToScan, RuleByValue
from opencode_introspect.secrets.repeats import KnownSecrets
from opencode_introspect.support.database import Database
from opencode_introspect.workspace.runner import Runner
from opencode_introspect.workspace.workspace import Workspace

#: Raise this whenever a rule changes, so that every pack is scanned again.
RULES_VERSION = 8

_PACKS_PER_TRANSACTION = 500


class _SecretRow(NamedTuple):
    value: bytes
    rule: str
    is_word: bool


def history_masker(runner: Runner) -> Masker:
    """Make a masker that knows the history's secrets, or only the rules if it cannot be read."""
    try:
        return Masker(runner.run(known_secrets))
    except (NoDataError, SourceError, StorageError):  # `doctor` must still answer.
        return Masker()


def known_secrets(workspace: Workspace) -> KnownSecrets:
    """Scan the packs that are new or changed, and return the secrets of all packs."""
    workspace.update()
    index = workspace.index
    is_word = cache(partial(is_ordinary_word, workspace))
    # Another process may change a pack meanwhile. Its secrets are then not stored, but are masked.
    new: set[_SecretRow] = set()
    packs = _unscanned_packs(index)
    for start in range(0, len(packs), _PACKS_PER_TRANSACTION):
        batch = packs[start : start + _PACKS_PER_TRANSACTION]
        rows_by_pack = {
            pack: [_SecretRow(value, rule, is_word(value)) for value, rule in secrets.items()]
            for pack, secrets in pack_scan.scan(workspace, batch)
        }
        new.update(*rows_by_pack.values())
        _store(index, rows_by_pack)
        workspace.reporter.progress("Finding secrets", start + len(batch), len(packs))
    stored = index.rows("SELECT DISTINCT value, rule, is_word FROM secrets")
    return _cached_known_secrets(frozenset(new.union(stored)))


def secrets_by_pack(index: Database) -> dict[PackKey, RuleByValue]:
    """Return the secrets of each scanned pack."""
    sql = """SELECT session, pack, value, rule FROM secret_scans
        LEFT JOIN secrets USING (session, pack) WHERE rules = ?"""
    by_pack: dict[PackKey, RuleByValue] = {}
    for session, pack, value, rule in index.rows(sql, (RULES_VERSION,)):
        in_pack = by_pack.setdefault((session, pack), {})
        if value:
            in_pack[value] = rule
    return by_pack


@lru_cache(maxsize=1)
def _cached_known_secrets(rows: frozenset[_SecretRow]) -> KnownSecrets:
    """Reuse one object until the secrets change, so that a server compiles its patterns once."""
    words = frozenset(value for value, _, is_word in rows if is_word)
    return KnownSecrets({value: rule for value, rule, _ in sorted(rows)}, words)


def _unscanned_packs(index: Database) -> list[PackToScan]:
    """List the packs that have not been scanned with the current rules."""
    sql = """SELECT id, session, pack, packs.token FROM packs JOIN sessions ON number = session
        WHERE NOT EXISTS (SELECT 1 FROM secret_scans s
            WHERE s.session = packs.session AND s.pack = packs.pack AND rules = ?)
        ORDER BY session"""
    return [PackToScan(*row) for row in index.rows(sql, (RULES_VERSION,))]


def _store(index: Database, rows_by_pack: dict[PackToScan, list[_SecretRow]]) -> None:
    """Store the secrets of each pack, unless it has changed or was forgotten in the meantime."""
    with index.writing():
        for pack, rows in rows_by_pack.items():
            sql = "SELECT 1 FROM packs WHERE session = ? AND pack = ? AND token = ?"
            if not index.value(sql, (*pack.key, pack.token)):
                continue
            for table in ("secret_scans", "secrets"):
                index.run(f"DELETE FROM {table} WHERE session = ? AND pack = ?", pack.key)
            index.run("INSERT INTO secret_scans VALUES (?, ?, ?)", (*pack.key, RULES_VERSION))
            index.run_many(
                "INSERT INTO secrets VALUES (?, ?, ?, ?, ?)", [(*pack.key, *row) for row in rows]
            )

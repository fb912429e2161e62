"""List the secrets in all sessions, for `ocin search --secrets`.

The index keeps each session's masked hits until the session changes, or a new secret is found.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.model.filters import FilterOptions, Filters, checked_limit
from opencode_introspect.model.times import datetime_or_epoch, millis
from opencode_introspect.search.block_scan import block_columns, scan
from opencode_introspect.search.hits import Excerpt, as_hits
from opencode_introspect.search.layers import LAYERS
from opencode_introspect.search.matchers import OpenedBlock
from opencode_introspect.search.query import parse_kinds
from opencode_introspect.search.results import Hit
from opencode_introspect.search.scope import Scope
from opencode_introspect.secrets.known import RULES_VERSION
from opencode_introspect.secrets.masking import Masker
from opencode_introspect.secrets.pack_scan import blocks_of
from opencode_introspect.secrets.repeats import KnownSecrets
from opencode_introspect.secrets.screen import SecretScreen
from opencode_introspect.support import jsonio
from opencode_introspect.support.database import Database
from opencode_introspect.workspace.workspace import Workspace

# A dump of keys would drown all other hits.
_MAX_SECRETS_PER_PART = 100


class _MaskedHit(NamedTuple):
    """A masked hit, and the secrets that were masked in its snippet."""

    hit: Hit
    secrets: set[bytes]


def find_secrets(
    workspace: Workspace,
    options: FilterOptions,
    *,
    kinds: str | Iterable[str],
    tool: str | None,
    limit: int,
    masker: Masker,
) -> list[Hit]:
    """Return one masked hit for each different secret in each part, newest first."""
    scope = Scope(workspace.filters(**options), parse_kinds(kinds), tool)
    limit = checked_limit(limit)
    workspace.refresh()
    found = _in_whole_sessions(workspace.index, scope, masker.known)
    found = [item for item in found if scope.filters.covers(millis(item.hit.time))]
    found.sort(key=_chronological, reverse=True)
    found = found[: limit or None]
    masker.masked.update(*(item.secrets for item in found))
    return [item.hit for item in found]


def _chronological(item: _MaskedHit) -> tuple[datetime, str, str]:
    return item.hit.time, item.hit.session_id, item.hit.part_id or ""


def _in_whole_sessions(index: Database, scope: Scope, known: KnownSecrets) -> list[_MaskedHit]:
    """Find all hits of the sessions that have text in scope, including hits outside its times."""
    query_key = ascii((RULES_VERSION, known.stamp, sorted(scope.kinds or ()), scope.tool))
    # A hit shows the short id, which can change although its session does not.
    sql = """SELECT number, token, short || ?, key, data
        FROM sessions LEFT JOIN secret_hits ON session = number"""
    found: list[_MaskedHit] = []
    outdated: dict[int, tuple[int, str]] = {}
    with index.reading():
        [sessions_in_scope] = map(set, block_columns(index, scope, LAYERS, "DISTINCT session"))
        for number, token, key, stored_key, data in index.rows(sql, (query_key,)):
            if number not in sessions_in_scope:
                continue
            if key == stored_key:
                found += _decode(data)
            else:
                outdated[number] = (token, key)
        if not outdated:
            return found
        new = _search(index, Scope(Filters(), scope.kinds, scope.tool), list(outdated), known)
    with index.writing():
        for number, (token, key) in outdated.items():
            _store(index, new[number], session=number, token=token, key=key)
            found += new[number]
    return found


def _store(index: Database, hits: list[_MaskedHit], *, session: int, token: int, key: str) -> None:
    """Store a session's hits, unless it has changed or was forgotten in the meantime."""
    index.run("DELETE FROM secret_hits WHERE session = ?", (session,))
    index.run(
        f"""INSERT INTO secret_hits SELECT number, {HEAD_PACK}, ?, ? FROM sessions
        WHERE number = ? AND token = ?""",
        (key, _encode(hits), session, token),
    )


def _search(
    index: Database, scope: Scope, sessions: list[int], known: KnownSecrets
) -> dict[int, list[_MaskedHit]]:
    """Scan the text of the sessions with these numbers."""
    screen = SecretScreen(index, Masker(known))

    def excerpts_in(block: OpenedBlock) -> list[Excerpt]:
        by_part: dict[tuple[str | None, str | None], dict[bytes, Excerpt]] = {}
        for field in filter(scope.has, screen.suspect_fields(block)):
            seen = by_part.setdefault((field.message_id, field.part_id), {})
            for start, end, _ in screen.secrets(block, field):
                secret = block.text[start:end]
                if secret not in seen and len(seen) < _MAX_SECRETS_PER_PART:
                    seen[secret] = screen.excerpt(block, field, start, end)
        return [excerpt for seen in by_part.values() for excerpt in seen.values()]

    blocks = scan(index, blocks_of(index, sessions), excerpts_in)
    matches = [(ref.session, excerpt, None) for ref, excerpts in blocks for excerpt in excerpts]
    hits = screen.finish(as_hits(index, matches))
    found: dict[int, list[_MaskedHit]] = {number: [] for number in sessions}
    for (number, excerpt, _), hit in zip(matches, hits, strict=True):
        found[number].append(_MaskedHit(hit, screen.masked_in(excerpt.snippet)))
    return found


def _encode(found: list[_MaskedHit]) -> bytes:
    return jsonio.dumps(
        [
            (hit._asdict() | {"time": millis(hit.time)}, [secret.hex() for secret in secrets])
            for hit, secrets in found
        ]
    )


def _decode(data: bytes) -> list[_MaskedHit]:
    found = []
    for fields, secrets in jsonio.loads(data):
        fields |= {"time": datetime_or_epoch(fields["time"]), "span": tuple(fields["span"])}
        found.append(_MaskedHit(Hit(**fields), set(map(bytes.fromhex, secrets))))
    return found

"""List the secrets in all sessions, for `ocin search --secrets`.

The index keeps each session's masked hits until the session changes, or a new secret is found.
"""

from collections.abc import Iterable
from typing import NamedTuple

from opencode_introspect.archive.packs import HEAD_PACK
from opencode_introspect.model.filters import FilterOptions, Filters, checked_limit
from opencode_introspect.model.times import datetime_or_epoch, millis
from opencode_introspect.search.block_scan import Scope, block_columns, candidate_blocks, scan
from opencode_introspect.search.hits import Excerpt, as_hits
from opencode_introspect.search.layers import LAYERS
from opencode_introspect.search.matchers import OpenedBlock
from opencode_introspect.search.query import parse_kinds
from opencode_introspect.search.results import Hit
from opencode_introspect.secrets.known import RULES_VERSION
from opencode_introspect.secrets.masking import Masker
from opencode_introspect.secrets.repeats import KnownSecrets
from opencode_introspect.secrets.screen import SecretScreen
from opencode_introspect.support import jsonio
from opencode_introspect.support.database import Database
from opencode_introspect.workspace.workspace import Workspace

# A dump of keys would drown all other hits.
_MAX_SECRETS_PER_PART = 100


class _Found(NamedTuple):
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
    found.sort(key=lambda f: (f.hit.time, f.hit.session_id, f.hit.part_id or ""), reverse=True)
    found = found[: limit or None]
    masker.masked.update(*(item.secrets for item in found))
    return [item.hit for item in found]


def _in_whole_sessions(index: Database, scope: Scope, known: KnownSecrets) -> list[_Found]:
    """Find the hits, at any time, of the sessions that have text in scope."""
    question = ascii((RULES_VERSION, known.stamp, sorted(scope.kinds or ()), scope.tool))
    sql = """SELECT number, token, short || ?, key, data
        FROM sessions LEFT JOIN secret_hits ON session = number"""
    with index.reading():
        in_scope = set(block_columns(index, scope, LAYERS, "DISTINCT session")[0])
        found, outdated = [], {}
        for number, token, key, stored_key, data in index.rows(sql, (question,)):
            if number in in_scope and key == stored_key:
                found += _decode(data)
            elif number in in_scope:
                outdated[number] = (token, key)
        if not outdated:
            return found
        new = _search(index, Scope(Filters(), scope.kinds, scope.tool), list(outdated), known)
    with index.writing():
        for number, (token, key) in outdated.items():
            # This stores nothing for a session that has changed or was forgotten in the meantime.
            index.run(
                f"""DELETE FROM secret_hits WHERE session = ?;
                INSERT INTO secret_hits SELECT number, {HEAD_PACK}, ?, ? FROM sessions
                WHERE number = ? AND token = ?""",
                (number, key, _encode(new[number]), number, token),
            )
            found += new[number]
    return found


def _search(
    index: Database, scope: Scope, sessions: list[int], known: KnownSecrets
) -> dict[int, list[_Found]]:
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

    # No block is ruled out by its signature: many rules have no literal text.
    blocks = scan(index, list(candidate_blocks(index, (), scope, sessions)), excerpts_in)
    matches = [(ref.session, excerpt, None) for ref, excerpts in blocks for excerpt in excerpts]
    hits = screen.finish(as_hits(index, matches))
    found: dict[int, list[_Found]] = {number: [] for number in sessions}
    for (number, excerpt, _), hit in zip(matches, hits, strict=True):
        found[number].append(_Found(hit, screen.masked_in(excerpt.snippet)))
    return found


def _encode(found: list[_Found]) -> bytes:
    return jsonio.dumps(
        [
            (hit._asdict() | {"time": millis(hit.time)}, [secret.hex() for secret in secrets])
            for hit, secrets in found
        ]
    )


def _decode(data: bytes) -> list[_Found]:
    found = []
    for fields, secrets in jsonio.loads(data):
        fields |= {"time": datetime_or_epoch(fields["time"]), "span": tuple(fields["span"])}
        found.append(_Found(Hit(**fields), set(map(bytes.fromhex, secrets))))
    return found

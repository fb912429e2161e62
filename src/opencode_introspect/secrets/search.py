"""List the secrets in all sessions, for `ocin search --secrets`."""

from collections.abc import Iterable

from opencode_introspect.model.filters import FilterOptions, checked_limit
from opencode_introspect.search.block_scan import Scope, candidate_blocks, scan
from opencode_introspect.search.hits import Excerpt, as_hits
from opencode_introspect.search.matchers import OpenedBlock
from opencode_introspect.search.query import parse_kinds
from opencode_introspect.search.results import Hit
from opencode_introspect.secrets.masking import Masker
from opencode_introspect.secrets.screen import SecretScreen
from opencode_introspect.support.database import Database
from opencode_introspect.workspace.workspace import Workspace

# A dump of keys would drown all other hits.
_MAX_SECRETS_PER_PART = 100


def find_secrets(
    workspace: Workspace,
    options: FilterOptions,
    *,
    kinds: str | Iterable[str],
    tool: str | None,
    limit: int,
    masker: Masker,
) -> list[Hit]:
    scope = Scope(workspace.filters(**options), parse_kinds(kinds), tool)
    workspace.refresh()
    return _search(workspace.index, scope, checked_limit(limit), masker)


def _search(index: Database, scope: Scope, limit: int, masker: Masker) -> list[Hit]:
    """Return one masked hit for each different secret in each part, newest first."""
    screen = SecretScreen(index, masker)

    def excerpts_in(block: OpenedBlock) -> list[Excerpt]:
        if not screen.may_have_secrets(block):
            return []
        by_part: dict[tuple[str | None, str | None], dict[bytes, Excerpt]] = {}
        for field in filter(scope.has, block.fields):
            seen = by_part.setdefault((field.message_id, field.part_id), {})
            for start, end, _ in screen.secrets(block, field):
                secret = block.text[start:end]
                if secret not in seen and len(seen) < _MAX_SECRETS_PER_PART:
                    seen[secret] = screen.excerpt(block, field, start, end)
        return [excerpt for seen in by_part.values() for excerpt in seen.values()]

    with index.reading():
        # No block is ruled out by its signature: many rules have no literal of four bytes.
        blocks = scan(index, list(candidate_blocks(index, (), scope)), excerpts_in)
        hits = as_hits(
            index,
            [
                (block_ref.session, excerpt, None)
                for block_ref, excerpts in blocks
                for excerpt in excerpts
            ],
        )
    hits.sort(key=lambda hit: (hit.time, hit.session_id, hit.part_id or ""), reverse=True)
    return screen.finish(hits[: limit or None])

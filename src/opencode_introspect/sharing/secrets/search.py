"""Find the secrets in all sessions."""

from functools import partial
from itertools import chain

from opencode_introspect.index.text.hits import Excerpt, as_hits
from opencode_introspect.index.text.matchers import Opened
from opencode_introspect.index.text.scan import Scope, places, scan
from opencode_introspect.model.search import Hit
from opencode_introspect.sharing.secrets import finding, known
from opencode_introspect.sharing.secrets.masking import Masker
from opencode_introspect.support.database import Database

# A dump of keys would drown all other hits.
_MOST_PER_PART = 100


def search(index: Database, scope: Scope, limit: int, masker: Masker) -> list[Hit]:
    """One hit for each different secret in each part, newest first."""

    def look(block: Opened, *, by_rules: bool) -> list[Excerpt]:
        by_part: dict[tuple[str | None, str | None], dict[bytes, Excerpt]] = {}
        found = finding.find(block.text) if by_rules else []
        for start, end, _ in finding.with_repeats(block.text, found, masker.known):
            field = block.fields.at(start)
            seen = by_part.setdefault((field.message_id, field.part_id), {})
            secret = block.text[start:end]
            if scope.has(field) and secret not in seen and len(seen) < _MOST_PER_PART:
                cut = masker.excerpt(block.text, field, start, min(end, field.end))
                # Otherwise it looked like a secret only beside the text before it in the block.
                if cut.snippet.startswith(finding.LABEL, cut.span[0]):
                    seen[secret] = cut
        return [cut for seen in by_part.values() for cut in seen.values()]

    with index.reading():
        # No block is ruled out by its signature: many rules have no literal of four bytes.
        every = list(places(index, (), scope))
        # Where the rules have found nothing before, only a repeat can be.
        clean = known.packs_without_secrets(index)
        suspect = (place for place in every if (place.session, place.pack) not in clean)
        others = (place for place in every if (place.session, place.pack) in clean)
        blocks = chain(
            scan(index, suspect, partial(look, by_rules=True)),
            scan(index, others, partial(look, by_rules=False)),
        )
        hits = as_hits(index, [(place.session, e, None) for place, found in blocks for e in found])
    hits.sort(key=lambda hit: (hit.time, hit.session_id, hit.part_id or ""), reverse=True)
    return masker.hits(hits[: limit or None])

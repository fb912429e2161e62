"""A search as the user asks for it, checked before any work is done."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model.escapes import shown
from opencode_introspect.model.filters import FilterOptions, Filters, checked_limit
from opencode_introspect.search.block_scan import Scope, Screen
from opencode_introspect.search.exact import find_matches
from opencode_introspect.search.matchers import Literal, Matcher
from opencode_introspect.search.results import KINDS, Hit, Kind
from opencode_introspect.search.signing import sign_if_due
from opencode_introspect.support.database import Database
from opencode_introspect.workspace.workspace import Workspace

if TYPE_CHECKING:
    from opencode_introspect.secrets.masking import Masker


class Query:
    def __init__(
        self,
        text: str,
        regex: bool,
        ranked: bool,
        case_sensitive: bool,
        kinds: str | Iterable[str],
        tool: str | None,
        limit: int,
    ) -> None:
        if not regex:
            text = shown(text)  # It may be pasted with its colours.
        if not (text.strip() if ranked else text):
            raise InvalidInputError(
                'The query is empty. Say what to find: ocin search "rate limit"'
            )
        if ranked and (regex or case_sensitive):
            raise InvalidInputError(
                "A ranked search takes plain words, without case. Leave out --ranked, or else "
                "--regex and --case-sensitive."
            )
        self.text, self.ranked, self.tool, self.limit = text, ranked, tool, checked_limit(limit)
        self.kinds = parse_kinds(kinds)
        self.matcher: Matcher
        if regex:
            from opencode_introspect.search.regex import Pattern

            self.matcher = Pattern(text, case_sensitive=case_sensitive)
        else:
            self.matcher = Literal(text, case_sensitive=case_sensitive)

    def run(self, index: Database, filters: Filters, screen: Screen | None = None) -> list[Hit]:
        scope = Scope(filters, self.kinds, self.tool, screen)
        if self.ranked:
            from opencode_introspect.search.ranking import ranked

            return ranked(index, self.text, scope, self.limit)
        return find_matches(index, self.matcher, scope, self.limit)


def search(
    workspace: Workspace,
    query: Query,
    options: FilterOptions,
    *,
    exclude_session: str | None,
    masker: "Masker | None",
) -> list[Hit]:
    filters = workspace.filters(**options)._replace(excluded_id=exclude_session)
    workspace.refresh()
    sign_if_due(workspace.index, workspace.reporter, eager=False)
    if masker:
        from opencode_introspect.secrets.screen import SecretScreen

        screen = SecretScreen(workspace.index, masker)
        return screen.finish(query.run(workspace.index, filters, screen))
    return query.run(workspace.index, filters)


def parse_kinds(given: str | Iterable[str]) -> frozenset[Kind] | None:
    """Kinds of text from names such as `prompt,reply` or `tool-output`. None means all."""
    names = ",".join([given] if isinstance(given, str) else given).lower().split(",")
    found: set[Kind] = set()
    for name in filter(None, map(str.strip, names)):
        bare = name.removeprefix("tool").lstrip("-_ ")
        meant = [kind for kind in KINDS if kind == bare or (not bare and kind.endswith("put"))]
        if not meant:
            raise InvalidInputError(f"There is no kind {name!r}. Choose from: {', '.join(KINDS)}.")
        found.update(meant)
    return frozenset(found) or None

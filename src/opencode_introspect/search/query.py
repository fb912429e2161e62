"""Check the arguments of a search, and run it."""

from collections.abc import Callable, Iterable

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.model.escapes import strip_escapes
from opencode_introspect.model.filters import FilterOptions, Filters, checked_limit
from opencode_introspect.search.block_scan import Scope, Screen
from opencode_introspect.search.exact import find_matches
from opencode_introspect.search.matchers import LiteralMatcher, Matcher
from opencode_introspect.search.results import KINDS, Hit, Kind
from opencode_introspect.search.signing import sign_if_due
from opencode_introspect.support.database import Database
from opencode_introspect.workspace.workspace import Workspace


class Query:
    """A search as the user asked for it. Invalid arguments raise before any work is done."""

    def __init__(
        self,
        text: str,
        *,
        regex: bool,
        ranked: bool,
        case_sensitive: bool,
        kinds: str | Iterable[str],
        tool: str | None,
        limit: int,
    ) -> None:
        if not regex:
            text = strip_escapes(
                text
            )  # Pasted text may have colour codes, which the index leaves out.
        if not (text.strip() if ranked else text):
            raise InvalidInputError(
                'The query is empty. Say what to find: ocin search "rate limit"'
            )
        if ranked and (regex or case_sensitive):
            raise InvalidInputError(
                "A ranked search takes plain words and ignores case. Leave out --ranked, or leave "
                "out --regex and --case-sensitive."
            )
        self.text = text
        self.ranked = ranked
        self.tool = tool
        self.limit = checked_limit(limit)
        self.kinds = parse_kinds(kinds)
        self.matcher: Matcher
        if regex:
            from opencode_introspect.search.regex import Pattern

            self.matcher = Pattern(text, case_sensitive=case_sensitive)
        else:
            self.matcher = LiteralMatcher(text, case_sensitive=case_sensitive)

    def run(self, index: Database, filters: Filters, screen: Screen) -> list[Hit]:
        scope = Scope(filters, self.kinds, self.tool, screen)
        if self.ranked:
            from opencode_introspect.search.ranking import ranked_search

            return ranked_search(index, self.text, scope, self.limit)
        return find_matches(index, self.matcher, scope, self.limit)


def search(
    workspace: Workspace,
    query: Query,
    options: FilterOptions,
    *,
    exclude_session: str | None,
    make_screen: Callable[[Database], Screen] | None,
) -> list[Hit]:
    """Refresh the index and run a query. A screen can hide text, such as secrets, from it."""
    filters = workspace.filters(**options)._replace(excluded_id=exclude_session)
    workspace.refresh()
    sign_if_due(workspace.index, workspace.reporter, eager=False)
    screen = make_screen(workspace.index) if make_screen else Screen()
    return screen.finish(query.run(workspace.index, filters, screen))


def parse_kinds(kind_names: str | Iterable[str]) -> frozenset[Kind] | None:
    """Parse names of kinds, such as `prompt,reply` or `tool-output`. None means all kinds."""
    names = ",".join([kind_names] if isinstance(kind_names, str) else kind_names).lower().split(",")
    kinds: set[Kind] = set()
    for name in filter(None, map(str.strip, names)):
        bare = name.removeprefix("tool").lstrip("-_ ")
        if not bare:
            kinds.update(("input", "output"))
        elif bare in KINDS:
            kinds.add(bare)
        else:
            raise InvalidInputError(f"There is no kind {name!r}. Choose from: {', '.join(KINDS)}.")
    return frozenset(kinds) or None

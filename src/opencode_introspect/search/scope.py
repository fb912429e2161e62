"""Say which texts a search covers, and which pieces of them it may see."""

from collections.abc import Iterable, Iterator

from opencode_introspect.index import conditions
from opencode_introspect.index.conditions import Condition
from opencode_introspect.model.filters import Filters
from opencode_introspect.search.blocks import Field
from opencode_introspect.search.hits import Excerpt, excerpt
from opencode_introspect.search.layers import KINDS, LAYERS
from opencode_introspect.search.matchers import Match, Matcher, OpenedBlock, Span
from opencode_introspect.search.results import Hit, Kind
from opencode_introspect.support.database import Database


class Screen:
    """Decides what a search may see. This one hides nothing; a subclass hides secrets."""

    def visible(self, block: OpenedBlock, field: Field) -> list[Span]:
        """List the spans of a field in which a match counts."""
        return [(field.start, field.end)]

    def excerpt(self, block: OpenedBlock, field: Field, start: int, end: int) -> Excerpt:
        """Cut a snippet around a match."""
        return excerpt(block.text, field, start, end)

    def finish(self, hits: list[Hit]) -> list[Hit]:
        """Prepare the final hits to be shown."""
        return hits


class Scope:
    """The texts that a search covers. None means any kind, any tool, or that nothing is hidden."""

    def __init__(
        self,
        filters: Filters,
        kinds: frozenset[Kind] | None = None,
        tool: str | None = None,
        screen: Screen | None = None,
    ) -> None:
        self.filters, self.kinds, self.tool = filters, kinds, tool
        self.screen = screen or Screen()
        self.may_hide_text = screen is not None

    def has(self, field: Field) -> bool:
        """Whether a field is of a wanted kind, tool and time."""
        return (
            (self.kinds is None or field.kind in self.kinds)
            and (self.tool is None or (field.tool or "").casefold() == self.tool.casefold())
            and self.filters.covers(field.time)
        )

    def layers(self, among: Iterable[int] = LAYERS) -> list[int]:
        """List the layers that may have a wanted kind of text."""
        return [layer for layer in among if not self.kinds or self.kinds & KINDS[layer]]

    def block_condition(self, index: Database, among: Iterable[int] = LAYERS) -> Condition:
        """Return a condition that a row of the table `blocks` may have text in scope."""
        return conditions.all_of(
            Condition(f"layer IN ({', '.join(map(str, self.layers(among)))})"),
            conditions.overlaps(self.filters, "oldest", "newest"),
            conditions.for_session_column(conditions.session_condition(index, self.filters)),
        )

    def matches(self, matcher: Matcher, block: OpenedBlock) -> Iterator[Match]:
        """Yield the first visible match in each field that is in scope."""
        for field, start, end in matcher.matches(block):
            if not self.has(field):
                continue
            visible = self.screen.visible(block, field)
            if visible == [(field.start, field.end)]:
                yield field, start, end
            elif span := matcher.first(block, field, visible):
                yield field, *span

    def matching_parts(self, matcher: Matcher, block: OpenedBlock) -> Iterable[Match]:
        """Return the first match in each part. A part can have several fields."""
        by_part: dict[tuple[str | None, str | None], Match] = {}
        for field, start, end in self.matches(matcher, block):
            by_part.setdefault((field.message_id, field.part_id), (field, start, end))
        return by_part.values()

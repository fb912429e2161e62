"""One call of a tool, and the page that answers it."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar, Unpack

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.history import History
from opencode_introspect.masked_history import MaskedHistory
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.render.terminal import Style, one_line, safe
from opencode_introspect.render.token_budget import fits, head, tokens
from opencode_introspect.support import words

Value = TypeVar("Value")

BUDGET, LEAST_BUDGET, MOST_BUDGET = 4000, 400, 10_000
#: No colour, and lines that are long enough to be worth their indent.
STYLE = Style(width=200)
# For the last notes: what was masked, what is left out, and how to get it.
_CLOSING_TOKENS = 90
# OpenCode cuts a result at 2,000.
_MOST_LINES = 1900


def joined(lines: Iterable[str]) -> str:
    return "".join([f"{line}\n" for line in lines])


class ToolRequest:
    def __init__(self, history: History, *, budget: int, cursor: str, caller: str | None) -> None:
        """`caller` is the id of the session that is asking, where the host tells."""
        self.history, self.budget, self.cursor, self.caller = history, budget, cursor, caller
        #: The history again, if it masks its answers.
        self.masking = history if isinstance(history, MaskedHistory) else None
        if self.masking:
            self.masking.renew()
        #: The secrets in text that an earlier call masked.
        self.masked_earlier = 0
        self.warnings: dict[str, None] = {}
        self._notes: list[str] = []

    @property
    def masked(self) -> int:
        return max(self.masked_earlier, self.masking.masked if self.masking else 0)

    def note(self, text: str) -> None:
        """Say something under the page. Call it before the page is made."""
        self._notes.append(head(one_line(text), self.budget // 6))

    def position(self, length: int = 1) -> list[int]:
        """The numbers in the cursor."""
        numbers = self.cursor.split(":") if self.cursor else ["0"] * length
        if len(numbers) != length or not all(n.isdecimal() and len(n) < 12 for n in numbers):
            raise self.bad_cursor()
        return list(map(int, numbers))

    def bad_cursor(self) -> InvalidInputError:
        return InvalidInputError(
            f"{self.cursor!r:.40} is no cursor of this answer. Copy it from the end of the last "
            "page and keep the other arguments, or leave it out to start again."
        )

    def other_than_caller(self, name: str, **filters: Unpack[FilterOptions]) -> str:
        """The session that is asking is always the latest, and never the one meant."""
        if name != "latest" or not (self.caller or filters):
            return name
        others = (s.id for s in self.history.list(limit=2, **filters) if s.id != self.caller)
        return next(others, None) or self.history.show(name, **filters).session.id

    def room(self) -> int:
        """The tokens that are left for the page. Ask once the history has answered."""
        if self.warnings:
            count, first = len(self.warnings), next(iter(self.warnings))
            first = self.masking.mask_message(first) if self.masking else first
            self.note(f"{words.count(count, 'warning')}; doctor tells more. The first: {first}")
            self.warnings.clear()
        return self.budget - _CLOSING_TOKENS - tokens(joined(self._notes)) - 2 * len(self._notes)

    def text_page(self, lines: Iterable[str]) -> str:
        """A page of any text. The cursor counts characters."""
        text, [start] = joined(lines), self.position()
        if start and start >= len(text):
            raise self.bad_cursor()
        page = some_of(text, self.room(), start)
        end = start + len(page)
        rest = words.count(text.count("\n", end), "more line")
        return self.close(page, rest, f'cursor="{end}"' if end < len(text) else "")

    def item_page(
        self,
        things: str,
        limit: int,
        fetch: Callable[[int], Sequence[Value]],
        show: Callable[[Sequence[Value]], Iterable[str]],
    ) -> str:
        """A page of whole items. `fetch` gives the first so many; the cursor counts items."""
        [start] = self.position()
        limit = min(limit or self.budget, self.budget // 10)
        found = fetch(start + limit + 1)[start:]
        if not found:
            self.room()
            return self.close(f"No {'more ' * bool(start)}{things}.\n")
        room, count = self.room(), min(len(found), limit)

        def overflows(count: int) -> bool:
            text = joined(show(found[:count]))
            return not fits(text, room) or text.count("\n") > _MOST_LINES

        if overflows(count):
            count = max(bisect_left(range(1, count), True, key=overflows), 1)
        whole = joined(show(found[:count]))
        page = some_of(whole, room)
        if page != whole:
            page += "… (cut short; read has all of it)"
        onward = f'cursor="{start + count}"' if count < len(found) else ""
        return self.close(page, f"the {things} after number {start + count}", onward)

    def close(self, page: str, left_out: str = "", onward: str = "") -> str:
        """`onward` is the arguments that get the next page, if there is one."""
        notes = list(self._notes)
        if masked := min(self.masked, page.count("[redacted ")):
            notes.append(f"{words.count(masked, 'secret')} masked.")
        if onward:
            notes.append(f"Left out: {left_out}. Next page: the same call with {onward}")
        return safe(page + "\n" * bool(notes) + "\n".join(f"[{note}]" for note in notes))


def some_of(text: str, room: int, start: int = 0, lines_used: int = 0) -> str:
    page = head(text, room, start)
    *lines, rest = page.split("\n", max(_MOST_LINES - lines_used, 0))
    return joined(lines) if len(lines) + lines_used >= _MOST_LINES and rest else page

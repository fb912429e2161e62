"""One MCP tool call: its budget, its cursor, and how its answer is split into pages."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar, Unpack

from opencode_introspect.errors import InvalidInputError
from opencode_introspect.history import History
from opencode_introspect.masked_history import MaskedHistory
from opencode_introspect.mcp.caller import caller_from_environment
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.model.session import Session
from opencode_introspect.render.terminal import Style, one_line, safe
from opencode_introspect.render.token_budget import cut_to_budget, fits, tokens
from opencode_introspect.support import command_lines, words

Value = TypeVar("Value")

#: The size of one answer, in tokens.
DEFAULT_BUDGET = 4000
MIN_BUDGET = 400
MAX_BUDGET = 10_000
#: No colour. Wide lines spend fewer tokens on indentation.
STYLE = Style(width=200)
# Reserved for the closing notes: what was masked, what is left out, and how to get it.
_CLOSING_TOKENS = 90
# An item has at least an id, a time and some words. More items than could fit are not fetched.
_TOKENS_OF_A_SHORT_ITEM = 20
# Some hosts cut a tool's result at 2,000 lines.
_MAX_LINES = 1900


def join_lines(lines: Iterable[str]) -> str:
    """Join lines, ending each with a newline."""
    return "".join([f"{line}\n" for line in lines])


class ToolRequest:
    """Holds the state of one tool call, and builds the page that answers it."""

    def __init__(self, history: History, *, budget: int, cursor: str, caller: str | None) -> None:
        """`caller` is the id of the session that makes the call, if the host reports it."""
        self.history = history
        self.budget = budget
        self.cursor = cursor
        self._reported_caller = caller
        #: The same object as `history` if that masks secrets, and otherwise None.
        self.masking = history if isinstance(history, MaskedHistory) else None
        if self.masking:
            self.masking.renew()
        #: How many secrets an earlier call masked in cached text that this call reuses.
        self.masked_earlier = 0
        self.warnings: dict[str, None] = {}
        self._notes: list[str] = []

    @cached_property
    def caller(self) -> str | None:
        """The id of the calling session. Found on first use, so `doctor` needs no history."""
        return self._reported_caller or caller_from_environment(self.history)

    @property
    def masked(self) -> int:
        """How many secrets were masked for this call."""
        return max(self.masked_earlier, self.masking.masked if self.masking else 0)

    def note(self, text: str) -> None:
        """Add a note below the page.

        Call this before `room`, which reserves space for the notes.
        """
        self._notes.append(cut_to_budget(one_line(text), self.budget // 6))

    def note_resume_command(self, session: Session) -> None:
        """Add a note on how the user can continue a session, if that fits without being cut."""
        if session.parent_id or session.id == self.caller:
            return
        if command := self.history.resume_command(session):
            text = f"The user can resume it with: {command}"
        elif session.state in ("gone", "elsewhere"):
            name = command_lines.quote(one_line(session.short_id))
            text = f"The user can restore and resume it with: ocin resume {name}"
        else:
            return
        if fits(text, self.budget // 6):
            self._notes.append(text)

    def cursor_numbers(self, length: int = 1) -> list[int]:
        """Parse the cursor as `length` numbers separated by colons. No cursor gives zeros."""
        numbers = self.cursor.split(":") if self.cursor else ["0"] * length
        if len(numbers) != length or not all(n.isdecimal() and len(n) < 12 for n in numbers):
            raise self.bad_cursor()
        return list(map(int, numbers))

    def bad_cursor(self) -> InvalidInputError:
        return InvalidInputError(
            f"{self.cursor!r:.40} is not a cursor of this answer. Copy it from the end of the last "
            "page and keep the other arguments, or leave it out to start again."
        )

    def resolve_latest(self, name: str, **filters: Unpack[FilterOptions]) -> str:
        """Resolve the name `latest`, skipping the calling session. Other names stay as they are.

        The calling session is always the latest one, but never the one that the model means.
        """
        if name != "latest" or not (self.caller or filters):
            return name
        others = (s.id for s in self.history.list(limit=2, **filters) if s.id != self.caller)
        return next(others, None) or self.history.show(name, **filters).session.id

    def room(self) -> int:
        """Return how many tokens are left for the page.

        This also turns the warnings so far into a note, so call it after `History` has answered.
        """
        if self.warnings:
            count, first = len(self.warnings), next(iter(self.warnings))
            first = self.masking.mask_message(first) if self.masking else first
            self.note(f"{words.count(count, 'warning')}; doctor tells more. The first: {first}")
            self.warnings.clear()
        return (
            self.budget - _CLOSING_TOKENS - tokens(join_lines(self._notes)) - 2 * len(self._notes)
        )

    def text_page(self, lines: Iterable[str]) -> str:
        """Return one page of a text. The cursor counts characters."""
        text, [start] = join_lines(lines), self.cursor_numbers()
        if start and start >= len(text):
            raise self.bad_cursor()
        page = page_of(text, self.room(), start)
        end = start + len(page)
        rest = words.count(text.count("\n", end), "more line")
        return self.finish(page, rest, f'cursor="{end}"' if end < len(text) else "")

    def item_page(
        self,
        plural: str,
        limit: int,
        fetch: Callable[[int], Sequence[Value]],
        render: Callable[[Sequence[Value]], Iterable[str]],
    ) -> str:
        """Return one page of complete items. The cursor counts items.

        `fetch(n)` returns the first n items, and `plural` is the word for them.
        """
        [start] = self.cursor_numbers()
        limit = min(limit or self.budget, self.budget // _TOKENS_OF_A_SHORT_ITEM)
        items = fetch(start + limit + 1)[start:]
        if not items:
            self.room()  # Turns any warnings into a note.
            return self.finish(f"No more {plural}.\n" if start else f"No {plural}.\n")
        room, count = self.room(), min(len(items), limit)

        def overflows(count: int) -> bool:
            text = join_lines(render(items[:count]))
            return not fits(text, room) or text.count("\n") > _MAX_LINES

        if overflows(count):  # Find the most items that fit, but show at least one.
            count = max(bisect_left(range(1, count), True, key=overflows), 1)
        full_text = join_lines(render(items[:count]))
        page = page_of(full_text, room)
        if page != full_text:
            page += "… (cut short; read has all of it)"
        next_arguments = f'cursor="{start + count}"' if count < len(items) else ""
        return self.finish(page, f"the {plural} after number {start + count}", next_arguments)

    def finish(self, page: str, left_out: str = "", next_arguments: str = "") -> str:
        """Add the closing notes to a page.

        `next_arguments` is what to pass to get the next page, if there is one. `left_out` says what
        that page starts to show.
        """
        notes = list(self._notes)
        if masked := min(self.masked, page.count("[redacted ")):
            notes.append(f"{words.count(masked, 'secret')} masked.")
        if next_arguments:
            notes.append(f"Left out: {left_out}. Next page: the same call with {next_arguments}")
        return safe(page + "".join(f"\n[{note}]" for note in notes))


def page_of(text: str, room: int, start: int = 0, lines_used: int = 0) -> str:
    """Return the text from `start` that fits in `room` tokens and within the limit on lines."""
    page = cut_to_budget(text, room, start)
    *lines, rest = page.split("\n", max(_MAX_LINES - lines_used, 0))
    return join_lines(lines) if len(lines) + lines_used >= _MAX_LINES and rest else page

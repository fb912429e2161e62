"""The results of `usage` and `context`."""

from datetime import datetime
from typing import Literal, NamedTuple

from opencode_introspect.model.filters import UNKNOWN as UNKNOWN
from opencode_introspect.model.session import Session, Tokens

PERIODS = ("day", "week", "month")
#: What usage can be broken down by.
KEYS = (*PERIODS, "project", "model", "variant", "agent", "app", "machine", "session", "tool")

MissCause = Literal["compaction", "model", "idle", "unknown"]
#: What a session's money went on: sending its context again, doing so after the cache was lost,
#: text that was new to the model, what the model wrote, summaries of the context, calls that the
#: app made on the side, and subagents.
CostCause = Literal[
    "rereading", "cache-misses", "input", "output", "compactions", "side-calls", "subagents"
]


def context_size(tokens: Tokens) -> int:
    """Count the tokens that the model was given."""
    return tokens.input + tokens.cache_read + tokens.cache_write


def tokens_in(characters: int) -> int:
    """Estimate the tokens in a text, at four characters per token."""
    return (characters + 3) // 4


class UsageRow(NamedTuple):
    """The usage of one day, model, session or other key."""

    key: str
    #: US dollars, as recorded. A tool has no cost or tokens of its own, so by tool both are 0.
    cost: float
    tokens: Tokens
    #: Model calls. By tool, calls of that tool.
    calls: int
    #: The list price of the calls whose recorded cost is 0. It is never part of `cost`.
    estimate: float | None
    #: Tokens read from the cache, as a share of all tokens that the model was given.
    cache_hit_rate: float | None
    #: Set when grouping by session: its title, its short id, and how many subagents are included.
    title: str | None = None
    short_id: str | None = None
    subagents: int | None = None
    #: Set when grouping by tool: how many calls failed, and the results' rough size in tokens.
    failures: int | None = None
    result_tokens: int | None = None


def most_expensive_first(row: UsageRow) -> tuple[float, int, int, str]:
    """Return the key by which rows are sorted, unless they are periods."""
    return -row.cost - (row.estimate or 0), -sum(row.tokens), -row.calls, row.key


class Unitemized(NamedTuple):
    """Usage that is in the apps' running totals but in no call, such as that of titles."""

    cost: float
    tokens: Tokens
    sessions: int
    #: The price of such calls in an app that records no cost, as the app itself reckoned it.
    estimate: float | None = None


class UsageReport(NamedTuple):
    by: str
    #: The sum of all rows, including those that a limit leaves out.
    total: UsageRow
    rows: tuple[UsageRow, ...]
    #: Paid in addition to `total`.
    unitemized: Unitemized | None
    #: How many calls have neither a recorded cost nor a known price.
    unpriced_calls: int
    #: How many costs and token counts were missing or malformed.
    skipped: int
    #: How many calls have an output count that is only a lower bound.
    partial_calls: int = 0


class CacheMiss(NamedTuple):
    """A call that paid full price for context, although the previous call had already sent it."""

    #: How many tokens were paid for again.
    tokens: int
    cause: MissCause


class ContextCall(NamedTuple):
    """One model call of a session."""

    number: int
    turn: int
    message_id: str
    #: Opens the message with `show`.
    handle: str
    time: datetime
    model: str | None
    #: Input, cache reads and cache writes together.
    size: int
    tokens: Tokens
    cost: float
    cache_miss: CacheMiss | None
    #: It wrote the summary of a compaction.
    compaction: bool
    reverted: bool
    #: A fork copied it from another session.
    copied: bool
    estimate: float | None = None


class Expense(NamedTuple):
    """The part of a session's cost that has one cause."""

    cause: CostCause
    #: From 0 to 1. If no price is known, tokens are weighted by typical prices.
    share: float
    #: That share of the session's cost and estimate.
    cost: float
    estimate: float | None
    #: How many calls or subagents it comes from, and their tokens of this kind.
    times: int
    tokens: int


class Compaction(NamedTuple):
    """A point where a summary replaced the earlier context."""

    message_id: str
    handle: str
    time: datetime
    #: How many calls came before it.
    after_call: int
    #: The size of the context at the previous call and at the next. None if there is no such call.
    before: int | None
    after: int | None


class Filler(NamedTuple):
    """A tool's result, or a file, that took up context."""

    #: The file's path, or what the call was about.
    name: str
    #: Estimated from the length of the text.
    tokens: int
    #: How many times a file entered the context.
    times: int
    tool: str | None
    #: Opens the result, or the file's largest appearance.
    handle: str
    #: For a tool's result: how many model calls had it in their context.
    calls: int | None = None


class ContextReport(NamedTuple):
    """What one session cost, how its context grew, and what filled it."""

    session: Session
    #: These five are as in a `UsageReport` by model, and include subagents.
    total: UsageRow
    rows: tuple[UsageRow, ...]
    unitemized: Unitemized | None
    unpriced_calls: int
    skipped: int
    #: These four cover only the session itself, because a subagent has its own context.
    calls: tuple[ContextCall, ...]
    compactions: tuple[Compaction, ...]
    outputs: tuple[Filler, ...]
    files: tuple[Filler, ...]
    subagents: tuple[UsageRow, ...]
    partial_calls: int = 0
    #: Where the money went, the main cause first.
    expenses: tuple[Expense, ...] = ()

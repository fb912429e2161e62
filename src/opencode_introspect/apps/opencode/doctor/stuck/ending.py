"""Read how a session ends: the messages since the model last answered, and their errors."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import dropwhile, islice
from typing import NamedTuple

from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.recovery.refusals import Cause, Refusal, classify
from opencode_introspect.support.json_values import Json, integer, number, obj, parsed, text


class Layout(Enum):
    """How a session's messages are stored."""

    V1 = auto()
    #: In the tables of 1.19, but in a form like that of 2.x.
    SECOND_API = auto()
    V2 = auto()


# Only a prompt's size can be huge, and nothing in it is needed here.
_NEWEST_FIRST_V1 = """
    SELECT id, NULL, time_created, CAST(iif(octet_length(data) < 1e6, data, '') AS BLOB)
    FROM message WHERE session_id = ? ORDER BY time_created DESC, id DESC"""
_NEWEST_FIRST_V2 = """
    SELECT id, type, time_created, CAST(iif(type = 'user', '', data) AS BLOB)
    FROM session_message WHERE session_id = ? ORDER BY seq DESC"""
_ABORTED = ("MessageAbortedError", "aborted")
_NOT_ABOUT_HISTORY = ("ProviderAuthError", "provider.auth", "provider.quota", "provider.rate-limit")


class Entry(NamedTuple):
    """A message of either generation, without a prompt's content."""

    id: str
    #: `user`, `assistant`, or another type of 2.x.
    type: str
    created: float
    data: Json

    @property
    def model(self) -> tuple[object, object]:
        """The provider and the model of a reply."""
        choice = obj(self.data.get("model"))
        if choice:
            return choice.get("providerID"), choice.get("id")
        return self.data.get("providerID"), self.data.get("modelID")

    @property
    def error(self) -> Json:
        """Its error, or the one that 2.x was retrying."""
        retried = None if self.data.get("finish") else obj(self.data.get("retry")).get("error")
        return obj(self.data.get("error") or retried)

    @property
    def error_type(self) -> object:
        return self.error.get("name") or self.error.get("type")

    @property
    def has_failed(self) -> bool:
        """Whether it has an error, other than that the user stopped it."""
        return bool(self.error) and self.error_type not in _ABORTED

    @property
    def is_compaction(self) -> bool:
        return self.type == "compaction" or self.data.get("summary") is True

    @property
    def is_finished(self) -> bool:
        """Whether it is a reply or a summary that the model completed."""
        if self.type == "compaction":
            return self.data.get("status") == "completed"
        return self.type == "assistant" and bool(self.data.get("finish")) and not self.error


@dataclass
class Ending:
    """What followed the last request that the provider accepted."""

    #: The messages, newest first. The last one is the accepted reply, if there is one.
    entries: list[Entry] = field(default_factory=list)
    #: Those that the provider refused, newest first.
    refusals: list[tuple[Entry, Refusal]] = field(default_factory=list)
    #: How many prompts got a refusal.
    times_refused: int = 0
    #: The requests that got neither an answer nor an error.
    silent: list[Entry] = field(default_factory=list)


def newest_first(rows: Rows, layout: Layout, session_id: str, revert: Json) -> Iterator[Entry]:
    """Yield a session's messages, without those that its `revert` has undone."""
    sql = _NEWEST_FIRST_V1 if layout is Layout.V1 else _NEWEST_FIRST_V2
    cursor = rows.connection.execute(sql, (session_id,))
    entries = (_entry(*values) for values in cursor)
    if not (undone_from := revert.get("messageID")):
        return entries
    remaining = dropwhile(lambda entry: entry.id != undone_from, entries)
    return remaining if revert.get("partID") else islice(remaining, 1, None)


def _entry(message_id: str, v2_type: str | None, created: object, body: bytes | None) -> Entry:
    data = parsed(body or b"") or {}
    return Entry(message_id, v2_type or text(data.get("role")) or "user", number(created), data)


def read_ending(rows: Rows, entries: Iterator[Entry]) -> Ending:
    """Read messages, newest first, until one shows that the provider accepted the history."""
    ending = Ending()
    turn_is_counted = False
    for entry in entries:
        ending.entries.append(entry)
        if refusal := _refusal_in(entry):
            ending.refusals.append((entry, refusal))
            ending.times_refused += not turn_is_counted
            turn_is_counted = True
        elif entry.type == "user":
            turn_is_counted = False
        elif entry.is_finished or (entry.type == "assistant" and _has_output(rows, entry)):
            break
        elif entry.type == "assistant" and not entry.has_failed:
            ending.silent.append(entry)
    return ending


def _has_output(rows: Rows, reply: Entry) -> bool:
    if "content" in reply.data:
        return bool(reply.data["content"])
    if "part" not in rows.columns:
        return False
    sql = """SELECT 1 FROM part WHERE message_id = ?
        AND iif(json_valid(data), data ->> 'type', '') IN ('text', 'reasoning', 'tool') LIMIT 1"""
    return bool(rows.execute(sql, (reply.id,)))


def _refusal_in(entry: Entry) -> Refusal | None:
    if not entry.has_failed or entry.error_type in _NOT_ABOUT_HISTORY:
        return None
    details = obj(entry.error.get("data")) or entry.error
    message = text(details.get("message")) or ""
    body = text(details.get("responseBody") or obj(details.get("response")).get("body"))
    status = integer(details.get("statusCode") or details.get("status"))
    refusal = classify(message, status)
    # A gateway may keep the provider's own words for the body.
    if body and (refusal is None or refusal.cause is Cause.UNEXPLAINED):
        in_body = classify(f"{message} {body}", status)
        if in_body and in_body.cause is not Cause.UNEXPLAINED:
            return in_body
    if entry.error_type == "ContextOverflowError" and refusal is None:
        return Refusal(Cause.CONTEXT_SIZE, message)
    return refusal

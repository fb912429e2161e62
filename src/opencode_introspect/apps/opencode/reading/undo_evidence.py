"""Use OpenCode's own records to prove that missing messages were lost, and not undone.

An undo deletes a session's last turns. So does going back to an older database, and a new prompt
follows either. Two things tell them apart. 1.19 logs all that it removes. 2.x never uses an event
number twice, unless its counter went back along with the database.
"""

from collections import defaultdict
from functools import cached_property
from itertools import takewhile

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading.copy_ranking import RankedCopy
from opencode_introspect.apps.opencode.reading.merged_message import MergedMessage
from opencode_introspect.model.records import Record
from opencode_introspect.support.json_values import Json, integer, number, parsed


class UndoEvidence:
    """One session's event logs and event numbers."""

    def __init__(
        self, records: list[Record], winner: RankedCopy, ordered: list[MergedMessage]
    ) -> None:
        self._records = records
        self._source = winner.copy.source
        self._ordered = ordered

    @cached_property
    def _logs(self) -> dict[str, list[Json]]:
        """For each source, all_logs summary of its event log that was ever archived."""
        logs = defaultdict(list)
        for record in self._records:
            if record.kind == kinds.EVENT_LOG and (log := parsed(record.body)):
                logs[record.source].append(log)
        return logs

    @cached_property
    def removed(self) -> set[str]:
        """The ids of the messages and parts that OpenCode logged as removed."""
        all_logs = (log for logs in self._logs.values() for log in logs)
        return {removed_id for log in all_logs for removed_id in log["removed"]}

    def lost(
        self, gone: list[MergedMessage], successor: MergedMessage | None
    ) -> list[MergedMessage]:
        """Return the messages that an undo cannot have deleted. All vanished together.

        `successor` is the first later message that was still there when they vanished.
        """
        if any(message.v2 for message in gone):
            return self._with_reused_numbers(gone, successor)
        if successor is not None and not self.was_logged(successor):
            return []
        if successor is None and not self._log_covers(self._source, gone[0].created):
            return []
        # A message that 2.x's import left out is still in the 1.x tables.
        absent = (message for message in gone if not (message.v1 and message.v1.in_winning_copy))
        return [message for message in absent if message.id not in self.removed]

    def was_logged(self, message: MergedMessage) -> bool:
        """Return whether a log was kept when a message was written, and so has any undo before."""
        return message.v1 is not None and self._log_covers(
            message.v1.record.source, message.created
        )

    def _log_covers(self, source: str, time: float) -> bool:
        return any(log["start"] <= time <= log["end"] for log in self._logs.get(source, ()))

    def _with_reused_numbers(
        self, gone: list[MergedMessage], successor: MergedMessage | None
    ) -> list[MergedMessage]:
        """Return all from the first turn with a number that was, or will be, used again."""
        first_free = _event_number(successor) if successor else self._next_number()
        if first_free is None or self._was_renumbered:
            return []
        turn_start = 0
        for index, message in enumerate(gone):
            if message.is_prompt:
                turn_start = index
            # 2.x's import drops the notices that 1.x numbered, so those prove nothing.
            is_in_turn = message.v2_type in ("user", "assistant", "idle")
            if is_in_turn and (_event_number(message) or 0) >= first_free:
                notices = takewhile(_precedes_prompt, reversed(gone[:turn_start]))
                return gone[turn_start - len(list(notices)) :]
        return []

    def _next_number(self) -> int | None:
        """Return the event number that the winning copy will use next."""
        for record in self._records:
            if record.superseded or record.vanished:
                continue
            if record.kind == kinds.SEQUENCE and record.source == self._source:
                counter = integer(record.columns.get("seq"))
                return None if counter is None else counter + 1
        return None

    @cached_property
    def _was_renumbered(self) -> bool:
        """Whether `opencode session import` has numbered the messages again, from 1."""
        first = next(
            (message for message in self._ordered if message.v2 and message.v2.in_winning_copy),
            None,
        )
        if first is None:
            return False
        versions = (r for r in self._records if r.key == first.id)
        return any(number(r.columns.get("seq")) > (_event_number(first) or 0) for r in versions)


def _event_number(message: MergedMessage) -> int | None:
    return (
        integer((message.v2.in_winning_copy or message.v2.record).columns.get("seq"))
        if message.v2
        else None
    )


def _precedes_prompt(message: MergedMessage) -> bool:
    """Return whether OpenCode writes this type of message just before a prompt."""
    return message.v2_type in (*kinds.AGENT_OR_MODEL_SWITCH, "system")

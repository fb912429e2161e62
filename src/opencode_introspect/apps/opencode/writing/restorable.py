"""Choose which of a session's archived records belong in OpenCode.

The archive also keeps turns that the user undid, and older versions of each row. Those stay out.
"""

from functools import cached_property
from itertools import groupby, pairwise

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.apps.opencode.reading import copy_ranking, subtasks
from opencode_introspect.apps.opencode.reading.merge import merge
from opencode_introspect.apps.opencode.reading.merged_message import ChosenRecord, MergedMessage
from opencode_introspect.apps.opencode.repair_mark import original_digest
from opencode_introspect.apps.opencode.validation.records import check_for
from opencode_introspect.apps.opencode.validation.v2 import MESSAGE
from opencode_introspect.model.archive_facts import work_elsewhere
from opencode_introspect.model.records import Record, Stored, is_salvaged
from opencode_introspect.support.json_values import Json, number, parsed

_ONLY_IN_REPLIES = ("tool", "reasoning", "step-start", "step-finish", "patch")


def has_parts_of_a_reply(message: MergedMessage) -> bool:
    """Return whether a message has a part that only a reply can have."""
    return any(part.data.get("type") in _ONLY_IN_REPLIES for part in message.v1_parts)


def _has_kinds(stored: Stored, *wanted: str) -> bool:
    return {record.kind for record in stored.records}.issuperset(wanted)


def _is_salvaged(chosen: ChosenRecord | None) -> bool:
    return chosen is not None and is_salvaged(chosen.record.source)


def _updated(record: Record) -> float:
    return number(record.columns.get("time_updated"))


class Restorable:
    """One session as it should be in OpenCode, merged from all its archived copies."""

    def __init__(
        self,
        stored: Stored,
        *,
        fully_read: bool = True,
        with_undone: bool = False,
        with_subtasks: bool = True,
    ) -> None:
        """`fully_read` says that the best copy was archived without any read error.

        Without `with_subtasks`, a session that 2.x has imported stays as the import left it.
        """
        self._with_subtasks = with_subtasks
        self._with_undone = with_undone
        self._fully_read = fully_read
        self.id = stored.id
        self.stored = stored
        self.merged = merge(stored)
        if not self.merged.copies[0].is_v2 and _has_kinds(stored, kinds.SESSION_V2, kinds.IMPORT):
            # 2.x had the session and lost it. Its leftover counter makes it look like a 1.x one.
            records = [record for record in stored.records if record.kind != kinds.SEQUENCE]
            self.merged = merge(stored._replace(records=records))
        # Where two machines continued a session, the gap that each one has looks like an undo.
        kept_elsewhere = work_elsewhere(stored).kept
        for message in self.merged.messages:
            if message.gone and message.id in kept_elsewhere:
                message.reverted = False
        #: The best copy.
        self.primary = self.merged.copies[0]

    @cached_property
    def row(self) -> Json:
        """The session's row. A real row is preferred to a stand-in from an earlier repair."""
        row = self.merged.row
        if copy_ranking.has_stand_in_row(row):
            return row_history.real_row(self.stored) or row
        return row

    @cached_property
    def messages(self) -> list[MergedMessage]:
        """The messages to write, in order."""
        kept = list(self.merged.messages) if self._with_undone else self._without_undone()
        for message in kept:
            message.v1_parts = list(map(self._as_repaired, message.v1_parts))
            message.v2_parts = list(map(self._as_repaired, message.v2_parts))
            message.v2 = message.v2 and self._as_repaired(message.v2)
        if len(self.stored.copies) > 1 and self.primary.still_in_source:
            for message in kept:
                message.v1 = message.v1 and self._latest(message.v1, None)
                message.v2 = message.v2 and self._latest(message.v2, message.v2_type)
                message.v1_parts = [self._latest(part, None) for part in message.v1_parts]
        return kept

    @cached_property
    def subtasks_to_convert(self) -> set[str]:
        """The ids of the messages to write that the import of 2.x leaves out."""
        return subtasks.left_out_by_import(self.messages) if self._with_subtasks else set()

    def _as_repaired(self, chosen: ChosenRecord) -> ChosenRecord:
        """Return the version that a repair wrote. The original would make the session stuck."""
        current = chosen.in_winning_copy
        if current is None or current is chosen.record:
            return chosen
        data = parsed(current.body) or {}
        return ChosenRecord(current, data, current) if original_digest(data) else chosen

    def _without_undone(self) -> list[MergedMessage]:
        """Return the messages without the turns and parts that an undo or a removal deleted."""
        kept = self._without_undone_turns()
        if removed := {
            record.key for record in self.stored.records if record.kind == kinds.REMOVAL
        }:
            kept = [message for message in kept if not (message.reverted and message.id in removed)]
            for message in kept:
                message.v1_parts = [
                    part
                    for part in message.v1_parts
                    if part.record.key not in removed
                    or (part.in_winning_copy and self.primary.still_in_source)
                ]
        evidence = self.merged.evidence
        if evidence.removed:  # The event log lists these as removed.
            for message in kept:
                message.v1_parts = [
                    part
                    for part in message.v1_parts
                    if part.in_winning_copy or part.record.key not in evidence.removed
                ]
        for message, following in pairwise(kept):
            if following.is_prompt and not evidence.was_logged(following):
                _drop_undone_parts(message, copy_ranking.up_to_date_sources(self.merged.copies))
        return kept

    def _without_undone_turns(self) -> list[MergedMessage]:
        """Judge each run of consecutive messages that OpenCode lacks, and keep the lost ones."""
        kept: list[MergedMessage] = []
        runs = [list(run) for _, run in groupby(self.merged.messages, lambda message: message.gone)]
        for run, following in pairwise([*runs, []]):
            if not run[0].gone:
                kept += run
            elif run[0].id in self.merged.proven_lost or not self._is_left_by_undo(run, following):
                kept += [message for message in run if not message.reverted]
        return kept

    @property
    def undone(self) -> list[MergedMessage]:
        """The messages that are left out because an undo deleted them."""
        kept = {message.id for message in self.messages}
        return [message for message in self.merged.messages if message.id not in kept]

    def _latest(self, chosen: ChosenRecord, kind: object) -> ChosenRecord:
        """Return a later valid version of a row from another copy, or else the row itself.

        A later version is marked as not being in the best copy, so it counts as a gap.
        """
        if not (chosen.in_winning_copy and (since := _updated(chosen.in_winning_copy))):
            return chosen
        latest = max(self.versions(chosen.record), key=_updated)
        if (
            _updated(latest) <= since
            or latest.source == chosen.in_winning_copy.source
            or is_salvaged(latest.source)
        ):
            return chosen
        data = parsed(latest.body) or {}
        fits = check_for(latest.kind)(data | {"type": kind} if kind else data)
        return ChosenRecord(latest, data, None) if fits else chosen

    def _is_left_by_undo(self, run: list[MergedMessage], following: list[MergedMessage]) -> bool:
        """Return whether missing messages are the remains of whole turns that an undo deleted.

        A prompt must follow them, because OpenCode deletes undone turns when it gets the next
        prompt.
        """
        if not (following and following[0].is_prompt):
            return False
        # An undo in 1.1 deleted the messages' JSON files, and left those of their parts.
        if all(
            message.v1_parts and not (message.v1 or message.v1_parts[0].record.columns)
            for message in run
        ):
            return not has_parts_of_a_reply(run[0])
        # If an intact copy lacks what only salvage found, those rows were deleted.
        only_salvaged = all(_is_salvaged(message.v1 or message.v2) for message in run)
        return only_salvaged and self._fully_read and run[0].is_prompt

    @property
    def is_partial(self) -> bool:
        """Whether some of the session is known to be lost."""
        if not self.merged.row:
            return True
        not_undone = (message for message in self.messages if not message.reverted)
        return any(message.gap or not (message.v1 or message.v2) for message in not_undone)

    def has_parts(self, generation: int) -> bool:
        """Return whether there is any content to write to a database of that generation."""
        if generation == 2:
            return any(message.v2 for message in self.messages) and self.primary.is_v2
        return any(message.v1_parts for message in self.messages)

    def has_gaps(self, generation: int) -> bool:
        """Return whether the best copy lacks a valid record that was not undone."""
        if generation == 2 and self.subtasks_to_convert:
            return True
        for message in self.messages:
            if generation == 2:
                if (
                    message.v2
                    and not message.v2.in_winning_copy
                    and message.v2_type in MESSAGE.choices
                ):
                    return True
                continue
            for chosen in (message.v1, *message.v1_parts):
                if (
                    chosen
                    and chosen.data
                    and not chosen.in_winning_copy
                    and check_for(chosen.record.kind)(chosen.data)
                ):
                    return True
        return False

    def ids_once_in_v2(self) -> set[str]:
        """Return the ids of the messages that were ever in a 2.x table."""
        return {message.id for message in self.merged.messages if message.v2}

    def current(self, kind: str) -> list[Record]:
        """Return the current records of one kind, from the best copy that has any."""
        records = [
            record
            for record in self.stored.records
            if record.kind == kind and not record.superseded
        ]
        for ranked_copy in self.merged.copies:
            source = ranked_copy.copy.source
            if from_this_copy := [record for record in records if record.source == source]:
                # A record that vanished together with the whole session was current until then.
                session_vanished_at = ranked_copy.record.vanished if ranked_copy.record else 0
                return [
                    record
                    for record in from_this_copy
                    if record.vanished in (0, session_vanished_at)
                ]
        return []

    def versions(self, record: Record) -> list[Record]:
        """Return all versions of a record in all copies, newest first."""
        return self._versions_by_record.get(record[:3], [record])[::-1]

    @cached_property
    def _versions_by_record(self) -> dict[tuple[str, str, str], list[Record]]:
        """All records, grouped by their first three fields, which identify a record."""
        versions: dict[tuple[str, str, str], list[Record]] = {}
        for record in self.stored.records:
            versions.setdefault(record[:3], []).append(record)
        return versions

    def spills(self) -> dict[str, bytes]:
        """Return the spill files of the messages to write, by key."""
        kept = {message.id for message in self.messages}
        files = self.merged.files.items()
        return {
            key: record.body
            for key, record in files
            if record.kind == kinds.SPILL and record.group in kept
        }


def _drop_undone_parts(message: MergedMessage, up_to_date_sources: set[str]) -> None:
    """Drop a message's last parts if the best copy has only its first ones.

    That is what an undo from the middle of a message leaves. A part is kept if salvage found it,
    or if a copy that is as new as the best one still has it.
    """
    if all(part.in_winning_copy for part in message.v1_parts) or not any(
        part.in_winning_copy for part in message.v1_parts
    ):
        return
    message.v1_parts = message.ordered_v1_parts()
    while True:
        last = message.v1_parts[-1]
        is_current = last.record.source in up_to_date_sources and not last.record.vanished
        if last.in_winning_copy or is_current or _is_salvaged(last):
            return
        message.v1_parts.pop()

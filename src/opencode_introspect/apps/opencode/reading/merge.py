"""Merge all copies of a session into one ordered list of messages, still as raw records."""

from collections import defaultdict
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.reading import copy_ranking, gaps, order, sessions, undone
from opencode_introspect.apps.opencode.reading.copy_ranking import RankedCopy
from opencode_introspect.apps.opencode.reading.merged_message import ChosenRecord, MergedMessage
from opencode_introspect.apps.opencode.reading.undo_evidence import UndoEvidence
from opencode_introspect.apps.opencode.reading.version_choice import VersionChooser
from opencode_introspect.apps.opencode.values import column_object
from opencode_introspect.model.records import Record, Stored
from opencode_introspect.support import jsonio
from opencode_introspect.support.json_values import Json, integer

_PART_KINDS = (kinds.PART, kinds.SESSION_PART)
_MESSAGE_KINDS = frozenset((kinds.MESSAGE, kinds.SESSION_MESSAGE, *_PART_KINDS, *kinds.QUEUES))


class Merged(NamedTuple):
    """A session with one chosen version of each record."""

    id: str
    #: Its copies. The first is the winning one.
    copies: list[RankedCopy]
    #: The session's own fields, by column name. Empty if no copy has a readable record of them.
    row: Json
    messages: list[MergedMessage]
    #: Prompts that wait for delivery.
    queued: list[ChosenRecord]
    #: Spill files and blobs, by key.
    files: dict[str, Record]
    problems: list[str]
    evidence: UndoEvidence
    #: The ids of the gone messages that are certainly lost: an undo cannot have deleted them.
    proven_lost: set[str]


def merge(stored: Stored) -> Merged:
    """Choose a version of each record, order the messages, and mark what was undone or lost."""
    copies = copy_ranking.rank_copies(stored)
    winner = copies[0]
    row = copy_ranking.fill_blanks(winner.row, [copy.row for copy in copies[1:]])
    chooser = VersionChooser(stored.id, copies)

    of_messages: list[list[Record]] = []
    files: dict[str, Record] = {}
    removed_ids: set[str] = set()
    losses: list[Record] = []
    for (_, kind, key), versions in _versions_by_slot(stored).items():
        if kind in _MESSAGE_KINDS:
            of_messages.append(versions)
        elif kind in (kinds.SPILL, kinds.BLOB):
            files[key] = max(versions, key=lambda record: len(record.body))
        elif kind == kinds.REMOVAL:
            removed_ids.add(key)
        elif kind == kinds.LOSS:
            losses.append(versions[-1])
        elif kind in kinds.SESSIONS and sessions.row_of(versions[-1]) is None:
            chooser.report_unreadable(versions[-1], has_replacement=bool(row))
    messages, queued = _sort_into_messages(chooser.best_of_each(of_messages))

    ordered = order.arrange(_without_switch_log(messages, winner), winner)
    evidence = UndoEvidence(stored.records, winner, ordered)
    proven_lost = undone.mark_deleted(ordered, copies, evidence)
    undone.mark_pending(ordered, column_object(row.get("revert")))
    if removed_ids:
        undone.mark_removed(ordered, winner, removed_ids)
    gaps.mark(ordered, [loss for loss in losses if loss.key not in removed_ids])
    return Merged(
        id=stored.id,
        copies=copies,
        row=row,
        messages=ordered,
        queued=queued,
        files=files,
        problems=chooser.problems,
        evidence=evidence,
        proven_lost=proven_lost,
    )


def _versions_by_slot(stored: Stored) -> dict[tuple[str, str, str], list[Record]]:
    """Collect all versions of each record, under the record's slot: its group, kind and key."""
    versions = defaultdict(list)
    for record in gaps.with_salvaged_starts(stored.records):
        # ocin 0.2 put a `~` in the ids that it generated. Reading the export again replaced them.
        if not (record.vanished and "~" in record.group + record.key):
            versions[record.group, record.kind, record.key].append(record)
    return versions


def _sort_into_messages(
    records: list[ChosenRecord],
) -> tuple[list[MergedMessage], list[ChosenRecord]]:
    """Collect the records of each message. Also return the prompts that wait for delivery."""
    messages: dict[str, MergedMessage] = {}
    queued = []
    for chosen in records:
        kind = chosen.record.kind
        if kind in kinds.QUEUES:
            queued.append(chosen)
            continue
        message_id = chosen.record.group if kind in _PART_KINDS else chosen.record.key
        if (message := messages.get(message_id)) is None:
            message = messages[message_id] = MergedMessage(message_id)
        if kind == kinds.PART:
            message.v1_parts.append(chosen)
        elif kind == kinds.MESSAGE:
            message.v1 = chosen
        elif kind == kinds.SESSION_PART:
            message.v2_parts.append(chosen)
        else:
            message.v2 = chosen
    for chosen in queued:
        message_id = chosen.record.key
        if message_id not in messages and (prompt := _as_delivered(chosen)):
            messages[message_id] = MergedMessage(message_id)
            messages[message_id].v2 = prompt
    waiting = [chosen for chosen in queued if chosen.record.key not in messages]
    return list(messages.values()), waiting


def _without_switch_log(messages: list[MergedMessage], winner: RankedCopy) -> list[MergedMessage]:
    """Drop the agent and model switches that OpenCode 1.15 logs in the 2.x table."""
    if winner.is_v2 or any(
        merged_message.v2 and merged_message.v2_type not in kinds.AGENT_OR_MODEL_SWITCH
        for merged_message in messages
    ):
        return messages
    return [message for message in messages if message.v1 or message.v1_parts or not message.v2]


def _as_delivered(queued: ChosenRecord) -> ChosenRecord | None:
    """Rebuild the lost message that a queued prompt became. Return None if it was not delivered."""
    columns = queued.record.columns
    sequence_number = integer(columns.get("promoted_seq"))
    if sequence_number is None or not queued.data:
        return None
    created = integer(columns.get("time_created")) or 0
    data = {"time": {"created": created}} | queued.data
    record = queued.record._replace(
        kind=kinds.SESSION_MESSAGE,
        columns={
            "id": columns.get("id"),
            "session_id": columns.get("session_id"),
            "type": "user",
            "seq": sequence_number,
            "time_created": created,
        },
        body=jsonio.dumps(data),
    )
    return ChosenRecord(record, data, in_winning_copy=record if queued.in_winning_copy else None)

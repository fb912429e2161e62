"""Choose which version of a record to read, from all copies of its session."""

from opencode_introspect.apps.opencode import repair_mark
from opencode_introspect.apps.opencode.reading.copy_ranking import REDACTED, RankedCopy
from opencode_introspect.apps.opencode.reading.merged_message import ChosenRecord
from opencode_introspect.model.records import UNREAD, Record, is_salvaged
from opencode_introspect.support import memory, nesting
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.json_values import (
    Json,
    obj,
    objects,
    parse_all,
    parse_with_limit,
    parsed,
)

_LARGEST_REDECODED_BYTES = 100_000_000

# How complete a version of a record is, from worst to best.
_UNRECOGNIZED = 0
_SANITIZED = 1
_UNFINISHED_AND_EMPTY = 2
_UNFINISHED = 3
_EMPTY = 4
COMPLETE = 5


class VersionChooser:
    """Picks the version of a record to read, and collects messages about unreadable ones."""

    def __init__(self, session_id: str, copies: list[RankedCopy]) -> None:
        """`copies` are the session's, best first."""
        self.session_id = session_id
        self.problems: list[str] = []
        # Salvage finds only what the next best copy lacks. So the two win together, salvage second.
        winners = copies[:2][::-1] if is_salvaged(copies[0].copy.source) else copies[:1]
        in_order = winners + copies[len(winners) :]
        self._rank_by_source = {
            ranked_copy.copy.source: rank for rank, ranked_copy in enumerate(in_order)
        }
        #: For each winning source, when the session's own record vanished from it, or 0.
        self._session_vanished = {
            ranked_copy.copy.source: ranked_copy.record.vanished if ranked_copy.record else 0
            for ranked_copy in winners
        }

    def best_of_each(self, all_versions: list[list[Record]]) -> list[ChosenRecord]:
        """Pick a version of each record."""
        # Most records have only one version, and it is intact. Those are parsed together.
        only_versions = [versions[0] for versions in all_versions if len(versions) == 1]
        values = parse_all([record.body for record in only_versions])
        if values is None:
            return list(map(self._best, all_versions))
        intact = map(ChosenRecord, only_versions, values, self._if_in_winner(only_versions))
        return [
            next(intact) if len(versions) == 1 else self._best(versions)
            for versions in all_versions
        ]

    def _best(self, versions: list[Record]) -> ChosenRecord:
        """Pick the most complete version. Of equal ones, take the best copy's newest."""
        # The archive lists a record's newest version last.
        versions = versions[::-1]
        versions.sort(key=lambda record: self._rank_by_source[record.source])
        preferred = versions[0]
        [in_winning_copy] = self._if_in_winner([preferred])
        if len(versions) == 1:
            only = self._parse(preferred) or self._parse_damaged(preferred)
            return ChosenRecord(preferred, only, in_winning_copy)
        chosen = None
        for record in versions:
            if not (data := self._parse(record)):
                continue
            if chosen is None or completeness(data) > completeness(chosen.data):
                chosen = ChosenRecord(record, data, in_winning_copy)
            if completeness(data) == COMPLETE:
                break
        if chosen is None:
            return ChosenRecord(preferred, self._parse_damaged(preferred), in_winning_copy)
        if chosen.record is not preferred and parsed(preferred.body) is None:
            self.report_unreadable(preferred, has_replacement=True)
        return self._before_repair(chosen, versions)

    def _before_repair(self, chosen: ChosenRecord, versions: list[Record]) -> ChosenRecord:
        """Return the original of a record that a repair changed so that a provider accepts it."""
        if wanted := repair_mark.original_digest(chosen.data):
            for record in versions:
                if repair_mark.body_digest(record.body) == wanted and (data := self._parse(record)):
                    return chosen._replace(record=record, data=data)
        return chosen

    def _if_in_winner(self, records: list[Record]) -> list[Record | None]:
        """Keep each record that the winning copy has, or had until the session vanished.

        Put None in the place of any other.
        """
        vanished_at = self._session_vanished
        return [
            r if r.source in vanished_at and r.vanished in (0, vanished_at[r.source]) else None
            for r in records
        ]

    def _parse(self, record: Record) -> Json | None:
        data, was_cut = parse_with_limit(record.body)
        if was_cut:
            self.problems.append(
                f"The {record.kind} record {record.key} of {self.session_id} is nested more than "
                f"{nesting.DEEPEST} levels deep. What lies deeper is skipped."
            )
        return data

    def _parse_damaged(self, record: Record) -> Json:
        """Parse a record that has no intact version, replacing invalid UTF-8. Return {} if not."""
        size = len(record.body)
        data = None
        if size <= _LARGEST_REDECODED_BYTES and memory.has_room(size):
            data = parsed(record.body.decode(errors="replace").encode())
        if data is None:
            self.report_unreadable(record, has_replacement=False)
        return data or {}

    def report_unreadable(self, record: Record, *, has_replacement: bool) -> None:
        """Add a problem, unless another version replaces the record and its source has lost it."""
        if has_replacement and record.vanished:
            return
        if record.body.endswith(UNREAD):
            fault = "needs more memory than is free"
        elif len(record.body) > memory.SMALL_BYTES:
            fault = f"has {len(record.body) // 10**6} MB, and is damaged or does not fit in memory"
        elif record.body or record.columns:
            fault = "is not valid JSON"
        else:
            fault = "is empty"
        result = "An earlier copy stands in for it" if has_replacement else "Its bytes are archived"
        self.problems.append(
            f"The {record.kind.removesuffix('_info')} record {record.key} of {self.session_id} "
            f"in {tilde(record.source)} {fault}. {result}."
        )


def completeness(data: Json) -> int:
    """Rate how complete a version of a message or part is. A higher number is better."""
    if data.keys().isdisjoint(("type", "role", "time", "text")):
        return _UNRECOGNIZED
    state = obj(data.get("state"))
    arguments = obj(state.get("input"))
    item_texts = [item.get("text") for item in objects(data.get("content"))]
    texts = [data.get("text"), state.get("output"), *item_texts]
    if arguments.keys() == {"redacted"} or any(map(_is_redacted, [*texts, *arguments.values()])):
        return _SANITIZED
    # A text item of 2.x is empty while it streams, so one that is not empty is enough.
    has_text = any(text != "" for text in item_texts) if "content" in data else "" not in texts
    is_reply = data.get("role") == "assistant" or "content" in data
    is_running = state.get("status") in ("pending", "running")
    if is_running or (is_reply and "completed" not in obj(data.get("time"))):
        return _UNFINISHED if has_text else _UNFINISHED_AND_EMPTY
    return COMPLETE if has_text else _EMPTY


def _is_redacted(value: object) -> bool:
    return type(value) is str and value.startswith(REDACTED)

"""Find the stuck sessions of a database, each with the edits that fix it."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from opencode_introspect.apps.opencode import kinds, repair_mark
from opencode_introspect.apps.opencode.doctor.stuck import clock, subtasks
from opencode_introspect.apps.opencode.doctor.stuck.ending import (
    Ending,
    Entry,
    Layout,
    newest_first,
    read_ending,
)
from opencode_introspect.apps.opencode.doctor.stuck.loading import load_history
from opencode_introspect.apps.opencode.doctor.stuck.remedies import REMEDIES, RowChange
from opencode_introspect.apps.opencode.doctor.stuck.rows import Row, RowEdit, read_message
from opencode_introspect.apps.opencode.inspection.database_facts import (
    DatabaseFacts,
    ListedSession,
    read_transaction,
)
from opencode_introspect.apps.opencode.sources.rows import Rows
from opencode_introspect.apps.opencode.values import column_object
from opencode_introspect.archive.store import now
from opencode_introspect.recovery.attachments import MAX_ENCODED_BYTES, Attachment
from opencode_introspect.recovery.refusals import Cause, Refusal
from opencode_introspect.recovery.results import Level
from opencode_introspect.recovery.stuck import StuckSession, describe_refusal, is_abandoned
from opencode_introspect.support.json_values import Json, text
from opencode_introspect.support.parallel import batched
from opencode_introspect.support.words import count, duration

#: The earliest release of 1.x that is known to refuse a stored output format.
FIRST_TO_REFUSE_FORMATS = (1, 17)

_SESSIONS_PER_TRANSACTION = 200
# A smaller lead is over before the user has typed a prompt. A younger request may still succeed.
_MINUTE_MILLIS = 60_000
_MAX_NAMED_RECORDS = 3
# One such error proves little: OpenCode compacts, or the next prompt gets past it.
_NEED_TWO_REFUSALS = (
    Cause.CONTEXT_SIZE,
    Cause.REQUEST_SIZE,
    Cause.MISSING_REASONING,
    Cause.FILTERED,
    Cause.UNEXPLAINED,
)
# These do not say which record is at fault.
_UNCERTAIN = (Cause.FILTERED, Cause.UNEXPLAINED)


class RevivalPlan(NamedTuple):
    """A stuck session, and how to make it answer again."""

    session: StuckSession
    #: What the edits do, as an instruction.
    action: str
    edits: list[RowEdit]


def find_revivals(
    database: DatabaseFacts, formatted: dict[str, list[str]], *, is_running: bool
) -> list[RevivalPlan]:
    """Check every session. Raise `DamageError` at a bad page.

    `formatted` has, for each session, the prompts with an output format that OpenCode refuses.
    """
    usual_layout = Layout.V2 if database.schema.generation == 2 else Layout.V1
    with read_transaction(database.path) as rows:
        of_second_api = _sessions_of_second_api(rows) if usual_layout is Layout.V1 else set()
    revivals: list[RevivalPlan] = []
    for batch in batched(database.session_rows.items(), lambda _: 1, _SESSIONS_PER_TRANSACTION):
        with read_transaction(database.path) as rows:
            finder = Finder(rows, database.sessions, formatted=formatted, is_running=is_running)
            for session_id, row in batch:
                layout = Layout.SECOND_API if session_id in of_second_api else usual_layout
                if revival := finder.revival(row, layout):
                    revivals.append(revival)
    return revivals


def _sessions_of_second_api(rows: Rows) -> set[str]:
    """Find the sessions whose latest prompt came through the second API of 1.19."""
    if "seq" not in rows.columns.get(kinds.SESSION_MESSAGE, ()):
        return set()
    sql = """SELECT session_id FROM session_message s WHERE type = 'user' GROUP BY 1
        HAVING max(time_created) > (
            SELECT coalesce(max(time_created), 0) FROM message WHERE session_id = s.session_id)"""
    return {session_id for (session_id,) in rows.execute(sql)}


class Finder:
    """Checks sessions within one read transaction."""

    def __init__(
        self,
        rows: Rows,
        sessions: Mapping[str, ListedSession],
        *,
        formatted: Mapping[str, list[str]],
        is_running: bool,
        checks_clock: bool = True,
    ) -> None:
        """`sessions` are all those of the store. They tell which ones the user has abandoned."""
        self.rows = rows
        self.sessions = sessions
        self.formatted = formatted
        self.is_running = is_running
        self.checks_clock = checks_clock
        self.now = now()

    def revival(self, session: Json, layout: Layout) -> RevivalPlan | None:
        """Check the session that has this row."""
        session_id, revert = str(session["id"]), column_object(session.get("revert"))
        messages = partial(newest_first, self.rows, layout, session_id, revert)
        ending = read_ending(self.rows, messages())
        if not ending.entries:
            return self._after_lost_undo(session_id, revert) if layout is Layout.V2 else None
        refused = _proven_refusal(ending)
        if layout is Layout.V1:
            latest = ending.entries[0]
            if self.checks_clock and latest.created > self.now + _MINUTE_MILLIS:
                return self._after_fast_clock(session, latest)
            if not latest.is_finished and (
                failing := subtasks.failing_subtasks(self.rows, messages())
            ):
                return self._with_failing_subtasks(session_id, failing, latest)
            refused = refused or self._silent_refusal(ending)
        if not refused:
            return self._with_output_format(session_id, ending)

        entry, refusal = refused
        history = load_history(self.rows, layout, list(messages())[::-1], entry)
        if any(repair_mark.was_repaired_for(row.data, entry.id) for row in history.rows):
            return None  # The user has not tried again since the repair.
        if not refusal.text:
            history.media = [m for m in history.media if _is_new_and_too_large(m.attachment)]
        for remedy in REMEDIES[refusal.cause]:
            if changes := list(remedy(history, refusal)):
                severity = self._severity(session_id, ending.entries[0].created, refusal.cause)
                return self._describe(session_id, severity, entry, refusal, changes)
        return None

    def _after_fast_clock(self, session: Json, latest: Entry) -> RevivalPlan:
        session_id, edits = str(session["id"]), clock.move_times_back(self.rows, session, self.now)
        explanation = (
            f"Its message {latest.id} is dated {duration((latest.created - self.now) / 1000)} in "
            "the future, so OpenCode takes each new prompt for an old one. The clock ran fast "
            "then, or it runs slow now."
        )
        action = f"move the times of {count(len(edits) - 1, 'message')} into the past"
        severity: Level = "error"
        if self._clock_seems_slow():
            severity = "warning"
            explanation += " Most sessions are dated in the future, so check the clock first."
        return RevivalPlan(StuckSession(session_id, explanation, severity), action, edits)

    def _clock_seems_slow(self) -> bool:
        """Return whether this computer's clock is more likely wrong than the sessions' times."""
        sessions = self.sessions.values()
        in_future = sum(listed.created > self.now for listed in sessions)
        return in_future > max(len(sessions) / 2, 2)

    def _with_failing_subtasks(
        self, session_id: str, failing: list[Row], latest: Entry
    ) -> RevivalPlan:
        explanation = (
            f"Before each answer, OpenCode fails to start the subtask in the record "
            f"{failing[0].id}. Either its agent `{failing[0].data['agent']}` no longer exists, or "
            "a plugin refuses the call. To run the subtask after all, correct that instead."
        )
        for part in failing:
            subtasks.turn_into_text(part)
            part.mark(refused_in=latest.id)
        edits = [part.edit(time_updated=self.now) for part in failing]
        stuck = StuckSession(session_id, explanation, self._severity(session_id, latest.created))
        return RevivalPlan(stuck, f"turn {count(len(edits), 'subtask')} into plain text", edits)

    def _after_lost_undo(self, session_id: str, revert: Json) -> RevivalPlan | None:
        """Detect an undo that starts at a missing message. 2.x then fails on every prompt."""
        message_id = text(revert.get("messageID"))
        sql = "SELECT 1 FROM session_message WHERE id = ? AND session_id = ?"
        if not message_id or self.rows.execute(sql, (message_id, session_id)):
            return None
        explanation = (
            f"An undo is pending from the message {message_id}, which no longer exists. OpenCode "
            "fails to complete that undo before each prompt."
        )
        severity = self._severity(session_id, self.sessions[session_id].updated)
        edit = RowEdit(kinds.SESSION_V2, {"id": session_id}, {"revert": None})
        stuck = StuckSession(session_id, explanation, severity)
        return RevivalPlan(stuck, "cancel the pending undo", [edit])

    def _with_output_format(self, session_id: str, ending: Ending) -> RevivalPlan | None:
        """Detect prompts with an output format. 1.x stores them, but then cannot load them."""
        prompt_ids = self.formatted.get(session_id)
        if not prompt_ids or (self.is_running and not ending.entries[0].is_finished):
            return None
        edits = []
        for prompt in filter(None, (read_message(self.rows, id_) for id_ in prompt_ids)):
            prompt.data.pop("format", None)
            edits.append(prompt.edit(time_updated=self.now))
        explanation = (
            f"A program asked for an output format in the prompt {prompt_ids[0]}. OpenCode "
            "refuses to load the messages of such a session."
        )
        severity = self._severity(session_id, ending.entries[0].created)
        action = f"remove the output format from {count(len(edits), 'prompt')}"
        return RevivalPlan(StuckSession(session_id, explanation, severity), action, edits)

    def _silent_refusal(self, ending: Ending) -> tuple[Entry, Refusal] | None:
        """Detect a huge attachment that never got an answer. 1.x may retry, and store no error."""
        if not ending.silent or ending.entries[0].has_failed:
            return None
        if self.is_running and ending.silent[0].created > self.now - _MINUTE_MILLIS:
            return None
        sql = "SELECT 1 FROM part WHERE message_id = ? AND octet_length(data) > ?"
        if any(self.rows.execute(sql, (entry.id, MAX_ENCODED_BYTES)) for entry in ending.entries):
            return ending.silent[0], Refusal(Cause.ATTACHMENT_SIZE, text="")
        return None

    def _severity(self, session_id: str, last_used: float, cause: Cause | None = None) -> Level:
        sessions = self.sessions
        listed = sessions[session_id]
        newest_use = max(other.updated for other in sessions.values())
        is_old = is_abandoned(last_used, newest_use=newest_use, now=self.now)
        # A subagent's failure goes to its parent, which carries on.
        if is_old or listed.archived or listed.parent_id:
            return "info"
        return "warning" if cause in _UNCERTAIN else "error"

    def _describe(
        self,
        session_id: str,
        severity: Level,
        entry: Entry,
        refusal: Refusal,
        changes: list[RowChange],
    ) -> RevivalPlan:
        changed_rows = list(dict.fromkeys(change.row for change in changes))
        for row in changed_rows:
            row.mark(refused_in=entry.id)
        edits = [row.edit(time_updated=self.now) for row in changed_rows]
        actions = " and ".join(dict.fromkeys(change.action for change in changes))
        cause = (
            describe_refusal(refusal)
            if refusal.text
            else "No request got an answer since an image was added that, once encoded, is over "
            "the 5 MB which some providers allow."
        )
        lead = "The cause may be in" if refusal.cause in _UNCERTAIN else "The cause is in"
        explanation = f"{cause} {lead} {_name_records(changes)}."
        action = f"{actions}, in {count(len(edits), 'record')}"
        return RevivalPlan(StuckSession(session_id, explanation, severity), action, edits)


def _proven_refusal(ending: Ending) -> tuple[Entry, Refusal] | None:
    """Return the latest refusal, if it shows that the next prompt will be refused too."""
    explained = [pair for pair in ending.refusals if pair[1].cause is not Cause.UNEXPLAINED]
    if not ending.refusals:
        return None
    entry, refusal = ending.refusals[0][0], (explained or ending.refusals)[0][1]
    could_not_compact = any(refused.is_compaction for refused, _ in ending.refusals)
    if refusal.cause in _NEED_TWO_REFUSALS and ending.times_refused < 2 and not could_not_compact:
        return None
    limits = (other.limit for _, other in ending.refusals if other.cause is refusal.cause)
    return entry, refusal._replace(limit=next(filter(None, limits), None))


def _is_new_and_too_large(file: Attachment) -> bool:
    return file.is_new and file.is_image and file.encoded_size > MAX_ENCODED_BYTES


def _name_records(changes: list[RowChange]) -> str:
    """Name the first few changed rows, as in "the record prt_1: shot.png (image/png, 6 MB)"."""
    names = list(dict.fromkeys(f"{c.row.id}: {c.subject}".removesuffix(": ") for c in changes))
    more = len(names) - _MAX_NAMED_RECORDS
    listed = "; ".join(names[:_MAX_NAMED_RECORDS]) + (f"; and {more:,} more" if more > 0 else "")
    return f"the record {listed}" if len(names) == 1 else f"the records {listed}"

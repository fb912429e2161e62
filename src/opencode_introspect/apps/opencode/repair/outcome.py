"""Record what happened to each session while a plan was written, and describe it to the user."""

from dataclasses import dataclass, field

from opencode_introspect.apps.opencode.writing.bundles import Bundle
from opencode_introspect.recovery.phrases import count_sessions, list_short_ids
from opencode_introspect.support.words import count


@dataclass
class WriteOutcome:
    notes: list[str] = field(default_factory=list)
    #: The sessions that could not be written, each with the reason.
    not_written: dict[str, str] = field(default_factory=dict)
    #: The sessions with archived messages that OpenCode cannot hold, each with how many.
    omitted_messages: dict[str, int] = field(default_factory=dict)
    #: The sessions that are known to lack something which the archive lacks too.
    partial: list[str] = field(default_factory=list)
    #: The sessions without any message.
    empty: list[str] = field(default_factory=list)
    #: How many records were changed, and how many left out, so that OpenCode accepts the rest.
    fixed_records: int = 0
    dropped_records: int = 0

    def add(self, bundle: Bundle) -> None:
        """Note what a session that is about to be written lacks."""
        if bundle.omitted_messages:
            self.omitted_messages[bundle.id] = bundle.omitted_messages
        self.fixed_records += bundle.fixed_records
        self.dropped_records += bundle.dropped_records
        if bundle.is_partial and (bundle.is_damaged or not bundle.is_empty):
            self.partial.append(bundle.id)
        elif bundle.is_empty:
            self.empty.append(bundle.id)

    def describe(self, *, pages_were_only_copy: bool) -> list[str]:
        """Return the notes for the user.

        `pages_were_only_copy` says that the database was salvaged without an earlier full sync.
        """
        notes = [*self._describe_gaps(pages_were_only_copy), *self.notes]
        if self.fixed_records or self.dropped_records:
            notes.append(
                "To make OpenCode accept the sessions, ocin fixed "
                f"{count(self.fixed_records, 'record')} and left out {self.dropped_records:,}. "
                "The archive keeps the originals."
            )
        if ids := self._written(list(self.omitted_messages)):
            messages = count(
                sum(self.omitted_messages[session_id] for session_id in ids), "message"
            )
            notes.append(
                f"Incomplete: {_listed(ids)}. OpenCode cannot hold {messages} that the archive "
                "has. `ocin show` prints all messages."
            )
        for reason in dict.fromkeys(self.not_written.values()):
            ids = [
                session_id
                for session_id, own_reason in self.not_written.items()
                if own_reason == reason
            ]
            sentence = f"{reason[0].upper()}{reason[1:].rstrip('.')}."
            notes.append(f"Not written: {_listed(ids)}. {sentence}")
        return notes

    def _describe_gaps(self, pages_were_only_copy: bool) -> list[str]:
        partial, empty = self._written(self.partial), self._written(self.empty)
        # If the archive is older than the damage, a session without messages never had any.
        if not (partial or pages_were_only_copy):
            return []
        sentences = []
        if partial:
            sentences.append(f"Partial: {_listed(partial)}.")
        if empty:
            sentences.append(f"Empty: {_listed(empty)}.")
        if pages_were_only_copy:
            sentences.append("Other sessions may have been lost without a trace.")
        sentences.append("If you have a backup, run `ocin sync BACKUP`, then `ocin recover` again.")
        return [" ".join(sentences)]

    def _written(self, ids: list[str]) -> list[str]:
        return [session_id for session_id in ids if session_id not in self.not_written]


def _listed(ids: list[str]) -> str:
    return f"{count_sessions(ids)} ({list_short_ids(ids)})"

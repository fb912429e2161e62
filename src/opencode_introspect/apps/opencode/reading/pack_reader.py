"""Read some of an OpenCode session's packs. Each needs only the head, so there are no notes."""

from collections.abc import Iterable
from functools import cached_property

from opencode_introspect.apps.opencode.reading.transcript import head_key, transcript
from opencode_introspect.model.archive_facts import with_work_from_elsewhere
from opencode_introspect.model.records import Draft, Stored
from opencode_introspect.model.session import Transcript


class HeadReader:
    """Implements `PackReader`. The content of a draft is the pack's records."""

    def __init__(self, head: Stored) -> None:
        self._head = head

    @cached_property
    def key(self) -> str:
        return head_key(self._head)

    def variation(self, notes: None) -> int:
        return 0

    def transcript(self, drafts: Iterable[Draft]) -> Transcript:
        records = list(self._head.records)
        for draft in drafts:
            records += draft.content
        stored = self._head._replace(records=records)
        # Only the messages' own records tell which of them another machine added.
        return with_work_from_elsewhere(transcript(stored), stored)

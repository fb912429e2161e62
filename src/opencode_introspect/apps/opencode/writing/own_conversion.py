"""Convert to 2.x the messages that OpenCode's own import drops.

Those are the commands that ran in a subagent, and all that the second API of 1.19 wrote.
"""

from functools import cached_property

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.apps.opencode.export.v2 import V2Writer
from opencode_introspect.apps.opencode.reading.merged_message import MergedMessage
from opencode_introspect.apps.opencode.reading.transcript import transcript
from opencode_introspect.apps.opencode.validation.records import check_for
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.model.session import Message, Transcript
from opencode_introspect.support.json_values import Json


class OwnConversion:
    """Converts messages of one session, as an export in the format of 2.x does."""

    def __init__(self, content: Restorable) -> None:
        self._content = content

    def message(self, message: MergedMessage) -> Json:
        """Return a message in the form of 2.x, or {} if it is not one to convert here."""
        if message.id in self._content.subtasks_to_convert or self._is_in_form_of_1x(message):
            writer = V2Writer(self._content.merged, self._transcript.session)
            return next(iter(writer.convert(self._by_id[message.id])), {})
        return {}

    def _is_in_form_of_1x(self, message: MergedMessage) -> bool:
        """Return whether the second API wrote a message, and 2.x would refuse it as it is."""
        if self._content.primary.is_v2 or not (message.v2 and message.v2.data):
            return False
        return not check_for(kinds.SESSION_MESSAGE)(message.v2.data | {"type": message.v2_type})

    @cached_property
    def _transcript(self) -> Transcript:
        return transcript(self._content.stored)

    @cached_property
    def _by_id(self) -> dict[str, Message]:
        return {message.id: message for message in self._transcript.messages}

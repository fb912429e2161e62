"""Find the messages of a command that ran in a subagent. The import of 2.x leaves those out."""

from collections.abc import Sequence

from opencode_introspect.apps.opencode.reading.merged_message import MergedMessage


def left_out_by_import(messages: Sequence[MergedMessage]) -> set[str]:
    """Return the ids of the subtask prompts, and of their subagent calls, that 2.x never had."""
    prompts = {
        message.id
        for message in messages
        if any(part.data.get("type") == "subtask" for part in message.v1_parts)
    }
    if not prompts:
        return set()
    only_in_v1 = (message for message in messages if not message.v2)
    return {m.id for m in only_in_v1 if m.id in prompts or _calls_subagent_for(m, prompts)}


def _calls_subagent_for(reply: MergedMessage, prompt_ids: set[str]) -> bool:
    if reply.v1 is None or str(reply.v1.data.get("parentID")) not in prompt_ids:
        return False
    return any(part.data.get("tool") == "task" for part in reply.v1_parts)

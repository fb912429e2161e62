"""Find the sessions that `history.jsonl` names. The clean-up leaves that file alone."""

import os
from contextlib import suppress

from opencode_introspect.apps.claude_code.sources import layout
from opencode_introspect.support.json_values import label, number, obj, parsed

FILE_NAME = "history.jsonl"
#: A session with only such input gets no transcript.
_COMMAND_STARTS = ("/", "!")
_EXIT_WORDS = ("exit", "quit", ":q", ":q!", ":wq")


def last_prompt_times(root: str) -> dict[str, float]:
    """Return the time of each session's last prompt, in Unix milliseconds."""
    times: dict[str, float] = {}
    path = os.path.join(root, FILE_NAME)
    if not os.path.isfile(path) or os.path.basename(os.path.realpath(path)) != FILE_NAME:
        return times
    with suppress(OSError), open(path, "rb") as file:
        for line in file:
            entry = obj(parsed(line))
            session_id = label(entry.get("sessionId")) or ""
            typed = (label(entry.get("display")) or "").strip()
            is_prompt = typed and not typed.startswith(_COMMAND_STARTS) and typed not in _EXIT_WORDS
            if is_prompt and layout.is_uuid(session_id):
                times[session_id] = number(entry.get("timestamp"))
    return times

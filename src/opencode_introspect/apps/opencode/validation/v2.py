"""The shapes of the records that OpenCode 2.2.5 accepts."""

from opencode_introspect.apps.opencode.validation import v1
from opencode_introspect.apps.opencode.validation.shapes import (
    COUNT,
    MESSAGE_ID,
    NUMBER,
    OBJECT,
    TEXT,
    Filled,
    Shape,
    Tagged,
)

_ERROR = {"type": TEXT, "message": TEXT, "status?": COUNT, "response?": {"body": TEXT}}
_TIME_SPAN = {"created": NUMBER, "completed?": NUMBER}
_USAGE = {"cost?": NUMBER, "tokens?": v1.TOKENS}
_OUTCOME = {"succeeded", "failed", "interrupted"}
_COMPACTION_REASON = {"auto", "manual"}

_OUTPUT = Filled(
    Tagged("type", {"text": {"text": TEXT}, "file": {"uri": TEXT, "mime": TEXT}}),
    {"type": "text", "text": ""},
)
_TOOL_STATE = Tagged(
    "status",
    {
        "completed": {"input": OBJECT, "content": _OUTPUT, "metadata?": OBJECT},
        "error": {"input": OBJECT, "error": _ERROR, "content?": _OUTPUT, "metadata?": OBJECT},
        "running": {"input": OBJECT, "metadata": OBJECT},
        "streaming": {"input": TEXT},
    },
)
#: One part of a reply: an item of its `content`, or a row of `session_part`.
ITEM = Tagged(
    "type",
    {
        "tool": {"id": TEXT, "name": TEXT, "state": _TOOL_STATE, "time": _TIME_SPAN},
        "text": {"text": TEXT, "native?": OBJECT},
        "reasoning": {"text": TEXT, "native?": OBJECT, "time?": _TIME_SPAN},
    },
)

_FILE = {"mime": TEXT, "source": Tagged("type", {"inline": {}, "uri": {"uri": TEXT}})}
_MESSAGES: dict[str, dict[str, Shape]] = {
    "assistant": {
        "agent": TEXT,
        "model": v1.MODEL_CHOICE,
        "content": [ITEM],
        "time": _TIME_SPAN,
        "finish?": {"stop", "tool-calls", "length", "content-filter", "error", "unknown"},
        "snapshot?": {"start?": TEXT, "end?": TEXT, "files?": [TEXT]},
        "error?": _ERROR,
        **_USAGE,
    },
    "user": {
        "text": TEXT,
        "files?": [_FILE],
        "agents?": [{"name": TEXT}],
        "skills?": [{"id": TEXT, "name": TEXT}],
    },
    "idle": {"outcome": _OUTCOME, "error?": _ERROR},
    "synthetic": {"text": TEXT, "description?": TEXT},
    "system": {"text": TEXT, "description?": TEXT},
    "skill": {"skill": TEXT, "name": TEXT, "text": TEXT},
    "shell": {
        "shellID": TEXT,
        "command": TEXT,
        "status": {"running", "exited", "timeout", "killed"},
        "output?": {"output": TEXT, "cursor": COUNT, "size": COUNT},
    },
    "agent-switched": {"agent": TEXT},
    "model-switched": {"model": v1.MODEL_CHOICE},
    "location-switched": {"location": {"directory": TEXT}},
}
_COMMON_FIELDS: dict[str, Shape] = {"time": {"created": NUMBER}, "metadata?": OBJECT}
_COMPACTION = _COMMON_FIELDS | {"reason": _COMPACTION_REASON, **_USAGE}
_SUMMARY = _COMPACTION | {"summary": TEXT}
MESSAGE = Tagged(
    "type",
    {name: _COMMON_FIELDS | shape for name, shape in _MESSAGES.items()}
    | {
        "compaction": Tagged(
            "status",
            {"completed": _SUMMARY, "running": _SUMMARY, "failed": _COMPACTION | {"error": _ERROR}},
        )
    },
)

SESSION = {name: shape for name, shape in v1.SESSION.items() if name != "title"} | {
    "title?": TEXT,
    "idle_outcome?": _OUTCOME,
    **{f"time_{name}?": NUMBER for name in ("busy", "idle", "viewed")},
    "fork_boundary?": {"type": {"through", "before"}, "messageID": MESSAGE_ID},
    "permission?": [{"action": TEXT, "resource": TEXT, "effect": {"allow", "deny", "ask"}}],
}

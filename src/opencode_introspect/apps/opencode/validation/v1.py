"""The shapes of the records that OpenCode 1.19.6 accepts.

Ids are left out where a row has them in columns, and not in its JSON.
"""

from opencode_introspect.apps.opencode.validation.shapes import (
    COUNT,
    FLAG,
    MESSAGE_ID,
    NUMBER,
    OBJECT,
    TEXT,
    Tagged,
)

TOKENS = {
    "input": NUMBER,
    "output": NUMBER,
    "reasoning": NUMBER,
    "cache": {"read": NUMBER, "write": NUMBER},
}
MODEL_CHOICE = {"id": TEXT, "providerID": TEXT, "variant?": TEXT}
_MODEL = {"providerID": TEXT, "modelID": TEXT, "variant?": TEXT}
_USAGE = {"cost": NUMBER, "tokens": TOKENS | {"total?": NUMBER}}
_TIME_SPAN = {"start": COUNT, "end?": COUNT}
_DIFF = {
    "file?": TEXT,
    "patch?": TEXT,
    "additions": NUMBER,
    "deletions": NUMBER,
    "status?": {"added", "deleted", "modified"},
}

_ERROR_WITH_MESSAGE = {"data": {"message": TEXT}}
_API_ERROR = {
    "data": {
        "message": TEXT,
        "isRetryable": FLAG,
        "statusCode?": COUNT,
        "responseHeaders?": OBJECT,
        "responseBody?": TEXT,
    }
}
_ERROR = Tagged(
    "name",
    {
        "APIError": _API_ERROR,
        "MessageAbortedError": _ERROR_WITH_MESSAGE,
        "UnknownError": _ERROR_WITH_MESSAGE,
        "ContextOverflowError": _ERROR_WITH_MESSAGE,
        "ContentFilterError": _ERROR_WITH_MESSAGE,
        "MessageOutputLengthError": {"data": OBJECT},
        "ProviderAuthError": {"data": {"providerID": TEXT, "message": TEXT}},
        "StructuredOutputError": {"data": {"message": TEXT, "retries": COUNT}},
    },
)

MESSAGE = Tagged(
    "role",
    {
        "assistant": {
            "time": {"created": COUNT, "completed?": COUNT},
            "parentID": MESSAGE_ID,
            "modelID": TEXT,
            "providerID": TEXT,
            "mode": TEXT,
            "agent": TEXT,
            "path": {"cwd": TEXT, "root": TEXT},
            **_USAGE,
            "error?": _ERROR,
            "summary?": FLAG,
            "variant?": TEXT,
            "finish?": TEXT,
        },
        "user": {
            "time": {"created": NUMBER},
            "agent": TEXT,
            "model": _MODEL,
            "summary?": {"title?": TEXT, "body?": TEXT, "diffs": [_DIFF]},
            "format?": Tagged("type", {"text": {}, "json_schema": {"schema": OBJECT}}),
            "system?": TEXT,
            "tools?": OBJECT,
        },
    },
)

_MENTION = {"value": TEXT, "start": NUMBER, "end": NUMBER}
_FILE = {
    "mime": TEXT,
    "url": TEXT,
    "filename?": TEXT,
    "source?": Tagged(
        "type",
        {
            "file": {"text": _MENTION, "path": TEXT},
            "symbol": {"text": _MENTION, "path": TEXT, "range": OBJECT, "name": TEXT},
            "resource": {"text": _MENTION, "clientName": TEXT, "uri": TEXT},
        },
    ),
}
_ATTACHMENT = _FILE | {"id": TEXT, "sessionID": TEXT, "messageID": MESSAGE_ID, "type": {"file"}}
_TOOL_STATE = Tagged(
    "status",
    {
        "completed": {
            "input": OBJECT,
            "output": TEXT,
            "title": TEXT,
            "metadata": OBJECT,
            "time": {"start": COUNT, "end": COUNT, "compacted?": COUNT},
            "attachments?": [_ATTACHMENT],
        },
        "error": {
            "input": OBJECT,
            "error": TEXT,
            "metadata?": OBJECT,
            "time": {"start": COUNT, "end": COUNT},
        },
        "running": {"input": OBJECT, "title?": TEXT, "metadata?": OBJECT, "time": {"start": COUNT}},
        "pending": {"input": OBJECT, "raw": TEXT},
    },
)

PART = Tagged(
    "type",
    {
        "step-start": {"snapshot?": TEXT},
        "step-finish": {"reason": TEXT, "snapshot?": TEXT, **_USAGE},
        "tool": {"callID": TEXT, "tool": TEXT, "state": _TOOL_STATE, "metadata?": OBJECT},
        "text": {
            "text": TEXT,
            "synthetic?": FLAG,
            "ignored?": FLAG,
            "time?": _TIME_SPAN,
            "metadata?": OBJECT,
        },
        "reasoning": {"text": TEXT, "time": _TIME_SPAN, "metadata?": OBJECT},
        "patch": {"hash": TEXT, "files": [TEXT]},
        "file": _FILE,
        "snapshot": {"snapshot": TEXT},
        "agent": {"name": TEXT, "source?": _MENTION},
        "compaction": {"auto": FLAG, "overflow?": FLAG, "tail_start_id?": MESSAGE_ID},
        "subtask": {
            "prompt": TEXT,
            "description": TEXT,
            "agent": TEXT,
            "model?": _MODEL,
            "command?": TEXT,
        },
        "retry": {
            "attempt": COUNT,
            "error": _API_ERROR | {"name": {"APIError"}},
            "time": {"created": COUNT},
        },
    },
)

#: A session's row, with its JSON columns parsed and its NULLs left out.
SESSION = {
    "slug": TEXT,
    "directory": TEXT,
    "title": TEXT,
    "version": TEXT,
    "time_created": COUNT,
    "time_updated": COUNT,
    "time_compacting?": COUNT,
    "time_archived?": NUMBER,
    **{f"{name}?": TEXT for name in ("parent_id", "path", "agent", "share_url")},
    **{f"summary_{name}?": NUMBER for name in ("additions", "deletions", "files")},
    **{
        f"tokens_{name}?": NUMBER
        for name in ("input", "output", "reasoning", "cache_read", "cache_write")
    },
    "cost?": NUMBER,
    "summary_diffs?": [_DIFF],
    "metadata?": OBJECT,
    "model?": MODEL_CHOICE,
    "revert?": {"messageID": MESSAGE_ID, "partID?": TEXT, "snapshot?": TEXT, "diff?": TEXT},
    "permission?": [{"permission": TEXT, "pattern": TEXT, "action": {"allow", "deny", "ask"}}],
}

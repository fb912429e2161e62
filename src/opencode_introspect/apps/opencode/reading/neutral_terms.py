"""OpenCode's names for tools, parts, stop reasons and events, mapped to the model's terms."""

from opencode_introspect.apps.opencode import kinds
from opencode_introspect.model.session import Bookkeeping, StopReason, Switch, ToolKind

#: The key is a tool's name, in any generation.
TOOL_KINDS: dict[str, ToolKind] = {
    "bash": "shell",
    "shell": "shell",
    "read": "read",
    "write": "edit",
    "edit": "edit",
    "multiedit": "edit",
    "apply_patch": "edit",
    "patch": "edit",
    "question": "question",
    "task": "subagent",
    "subagent": "subagent",
    "todowrite": "todo",
}
#: The built-in subagents that have no tool for editing.
READ_ONLY_AGENTS = ("explore",)
#: A read numbers its lines as `7: ` or, in older releases, as `00007| `.
LINE_LABEL = r" *\d+[:|] ?"
#: How the error of a call starts if the user or a rule refused it. Old versions add "Error: ".
REFUSALS = (
    "The user rejected permission",
    "The user has specified a rule",
    "The user declined this tool call",
    "Permission denied: ",
)
#: In 1.x, what the user typed while refusing a call follows this in the call's error.
BEFORE_FEEDBACK = "this specific tool call with the following feedback: "
#: In 2.x, the `type` of a refused call's error. Its message is the feedback, if there was any.
REFUSAL_TYPE = "permission.rejected"
#: The key is a part's `type`.
BOOKKEEPING: dict[str, Bookkeeping] = {
    "step-start": "call-start",
    "step-finish": "call-end",
    "snapshot": "snapshot",
    "patch": "snapshot",
}
#: The key is a message's `finish`.
STOP_REASONS: dict[str | None, StopReason] = {
    "stop": "finished",
    "tool-calls": "tools",
    "length": "length",
    "error": "failed",
    "content-filter": "failed",
}
#: The key is the `type` of a 2.x message.
SWITCHES: dict[str, Switch] = {
    "model-switched": "model",
    "agent-switched": "agent",
    kinds.MOVED: "directory",
}

"""Claude Code's names for the tools that other apps have too."""

from opencode_introspect.resume.results import ToolNames

_FILE = {"file": "file_path"}
_BACKGROUND = {"background": "run_in_background"}
_SUBAGENT = {"agent": "subagent_type", **_BACKGROUND}
#: Where a tool has had two names, the current one is first.
ALL = (
    ToolNames("shell", "Bash", _BACKGROUND),
    ToolNames("read", "Read", _FILE),
    ToolNames("write", "Write", _FILE),
    ToolNames(
        "edit", "Edit", {**_FILE, "old": "old_string", "new": "new_string", "all": "replace_all"}
    ),
    ToolNames("grep", "Grep", {"files": "glob"}),
    ToolNames("glob", "Glob", {}),
    ToolNames("fetch", "WebFetch", {}),
    ToolNames("subagent", "Agent", _SUBAGENT),
    ToolNames("subagent", "Task", _SUBAGENT),
    ToolNames("todos", "TodoWrite", {}),
)

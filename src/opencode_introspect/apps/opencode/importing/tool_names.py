"""OpenCode's names for the tools that other apps have too."""

from opencode_introspect.resume.results import ToolNames

_EDIT = {"old": "oldString", "new": "newString", "all": "replaceAll"}
_IN_BOTH = (
    ToolNames("grep", "grep", {"files": "include"}),
    ToolNames("glob", "glob", {}),
    ToolNames("fetch", "webfetch", {}),
    ToolNames("todos", "todowrite", {}),
)
BY_GENERATION = {
    1: (
        ToolNames("shell", "bash", {}),
        ToolNames("read", "read", {"file": "filePath"}),
        ToolNames("write", "write", {"file": "filePath"}),
        ToolNames("edit", "edit", {"file": "filePath", **_EDIT}),
        ToolNames("subagent", "task", {"agent": "subagent_type"}),
        *_IN_BOTH,
    ),
    2: (
        ToolNames("shell", "shell", {"background": "background"}),
        ToolNames("read", "read", {"file": "path"}),
        ToolNames("write", "write", {"file": "path"}),
        ToolNames("edit", "edit", {"file": "path", **_EDIT}),
        ToolNames("subagent", "subagent", {"agent": "agent", "background": "background"}),
        *_IN_BOTH,
    ),
}
#: One session can have the calls of both generations.
ALL = BY_GENERATION[1] + BY_GENERATION[2]

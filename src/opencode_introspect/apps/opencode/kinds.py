"""The kinds of record that OpenCode's sources yield. A row's kind is the name of its table."""

# In a session's head.
SESSION = "session"
SESSION_V2 = "session_v2"
#: A session as a JSON file or an export has it, in 0.x and 1.x or in 2.x.
SESSION_INFO = "session_info"
SESSION_INFO_V2 = "session_info_v2"
PROJECT = "project"
PROJECT_INFO = "project_info"
TODO = "todo"
TODO_LIST = "todo_list"
SEQUENCE = "event_sequence"
#: Says that the database is 2.x and has 1.x tables too. Holds the import's marker, if any.
IMPORT = "import"
#: Which time the session's event log covers, and what it lists as removed.
EVENT_LOG = "event_log"

# In a message's group. A file or an export has the ids in the body, and a row in its columns.
MESSAGE = "message"
PART = "part"
SESSION_MESSAGE = "session_message"
SESSION_PART = "session_part"
SESSION_INPUT = "session_input"
SESSION_INBOX = "session_inbox"
BLOB = "blob"
BLOB_REF = "blob_ref"
#: A spilled output. Its key is its path from the data folder.
SPILL = "spill"
#: Salvage found that the user undid the message or part whose id is the key.
REMOVAL = "removal"
#: Salvage found the row of that message or part, but its content was destroyed.
LOSS = "loss"

#: The tables that list the folders in which OpenCode has met a project.
PROJECT_FOLDERS = ("worktree", "project_directory")
SESSION_ID_PREFIX = "ses_"

#: The kinds of a session's own record, the most reliable first.
SESSIONS = (SESSION_V2, SESSION, SESSION_INFO_V2, SESSION_INFO)
#: The tables of input that waits for its turn, in 1.19 and in 2.x.
QUEUES = (SESSION_INPUT, SESSION_INBOX)
#: The type of the `session_message` that records a new working directory. It goes in the head,
#: because it affects how the paths in all other messages are read.
MOVED = "location-switched"
AGENT_OR_MODEL_SWITCH = ("agent-switched", "model-switched")

#: The columns of a session's row, and then of a project's, that hold JSON text.
JSON_COLUMNS = (
    "summary_diffs",
    "metadata",
    "model",
    "revert",
    "permission",
    "fork_boundary",
    "sandboxes",
    "commands",
)

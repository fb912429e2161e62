"""The tables that salvage reads, and the order of their columns for when the schema is lost.

A table can have several orders, because a new database and an upgraded one differ. No other table
is ever recognised. That matters, because credentials are stored in the same file.
"""

from opencode_introspect.apps.opencode import kinds

EVENT = "event"
KV = "kv"

_TIMES = "time_created time_updated"
_SUMMARY = "share_url summary_additions summary_deletions summary_files summary_diffs"
_TOTALS = "cost tokens_input tokens_output tokens_reasoning tokens_cache_read tokens_cache_write"
_SESSION_DETAILS = f"""slug directory path title version {_SUMMARY} metadata {_TOTALS} revert
    permission"""
_SESSION_V2_START = f"""id project_id workspace_id parent_id fork_session_id fork_boundary
    {_SESSION_DETAILS} agent model {_TIMES}"""
_PROJECT_START = "id worktree vcs name icon_url"
_PROJECT_MIDDLE = f"icon_color {_TIMES} time_initialized"

_ORDERS = {
    kinds.PART: [f"id message_id session_id {_TIMES} data"],
    kinds.MESSAGE: [f"id session_id {_TIMES} data"],
    EVENT: [
        "id aggregate_id seq type data created",
        "id aggregate_id seq created type data",
    ],
    kinds.SESSION_MESSAGE: [
        f"id session_id type seq {_TIMES} data",
        f"id session_id type {_TIMES} data seq",
    ],
    kinds.SESSION: [
        f"""id project_id workspace_id parent_id {_SESSION_DETAILS} agent model {_TIMES}
        time_compacting time_archived""",
        f"""id project_id parent_id slug directory title version {_SUMMARY} revert permission
        {_TIMES} time_compacting time_archived workspace_id path agent model {_TOTALS} metadata""",
    ],
    kinds.SESSION_V2: [
        f"""{_SESSION_V2_START} time_busy time_idle time_viewed idle_outcome time_compacting
        time_archived time_suspended resume_attempts""",
        f"""{_SESSION_V2_START} time_compacting time_archived time_suspended resume_attempts
        time_idle time_viewed idle_outcome time_busy""",
    ],
    kinds.SESSION_PART: [f"message_id session_id ordinal type call_id {_TIMES} data"],
    kinds.SESSION_INPUT: ["id session_id prompt delivery admitted_seq promoted_seq time_created"],
    kinds.SESSION_INBOX: ["id session_id type payload delivery enqueued_seq time_created"],
    kinds.BLOB_REF: ["session_id message_id hash seq"],
    kinds.BLOB: ["hash mime bytes width height data time_created"],
    kinds.TODO: [f"session_id content status priority position {_TIMES}"],
    kinds.PROJECT: [
        f"""{_PROJECT_START} {_PROJECT_MIDDLE} sandboxes commands icon_url_override time_active
        time_archived""",
        f"""{_PROJECT_START} icon_url_override {_PROJECT_MIDDLE} sandboxes commands time_active
        time_archived""",
        f"""{_PROJECT_START} icon_url_override {_PROJECT_MIDDLE} time_active time_archived
        sandboxes commands""",
    ],
    KV: [f"key value {_TIMES}"],
}
COLUMN_ORDERS = {table: [order.split() for order in orders] for table, orders in _ORDERS.items()}

#: The tables of messages and parts. A row that is missing from one can mean an undone turn.
CONVERSATION_TABLES = frozenset((kinds.MESSAGE, kinds.PART, kinds.SESSION_MESSAGE))
SESSION_TABLES = (kinds.SESSION, kinds.SESSION_V2)

"""The order of the columns in each table, for a file whose schema is lost.

A fresh and an upgraded store order them differently. A row that is older than a column lacks it.
Only these tables are ever recognised: credentials lie in the same pages.
"""

from opencode_introspect.apps.opencode import kinds

EVENT = "event"
KV = "kv"

_TIMES = "time_created time_updated"
_SUMMARY = "share_url summary_additions summary_deletions summary_files summary_diffs"
_TOTALS = "cost tokens_input tokens_output tokens_reasoning tokens_cache_read tokens_cache_write"
_MIDDLE = f"slug directory path title version {_SUMMARY} metadata {_TOTALS} revert permission"
_V2 = f"""id project_id workspace_id parent_id fork_session_id fork_boundary {_MIDDLE} agent model
    {_TIMES}"""
_PROJECT = f"id worktree vcs name icon_url {{}} icon_color {_TIMES} time_initialized {{}}"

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
        f"""id project_id workspace_id parent_id {_MIDDLE} agent model {_TIMES} time_compacting
        time_archived""",
        f"""id project_id parent_id slug directory title version {_SUMMARY} revert permission
        {_TIMES} time_compacting time_archived workspace_id path agent model {_TOTALS} metadata""",
    ],
    kinds.SESSION_V2: [
        f"""{_V2} time_busy time_idle time_viewed idle_outcome time_compacting time_archived
        time_suspended resume_attempts""",
        f"""{_V2} time_compacting time_archived time_suspended resume_attempts time_idle time_viewed
        idle_outcome time_busy""",
    ],
    kinds.SESSION_PART: [f"message_id session_id ordinal type call_id {_TIMES} data"],
    kinds.SESSION_INPUT: ["id session_id prompt delivery admitted_seq promoted_seq time_created"],
    kinds.SESSION_INBOX: ["id session_id type payload delivery enqueued_seq time_created"],
    kinds.BLOB_REF: ["session_id message_id hash seq"],
    kinds.BLOB: ["hash mime bytes width height data time_created"],
    kinds.TODO: [f"session_id content status priority position {_TIMES}"],
    kinds.PROJECT: [
        _PROJECT.format("", "sandboxes commands icon_url_override time_active time_archived"),
        _PROJECT.format("icon_url_override", "sandboxes commands time_active time_archived"),
        _PROJECT.format("icon_url_override", "time_active time_archived sandboxes commands"),
    ],
    KV: [f"key value {_TIMES}"],
}
LAYOUTS = {table: [order.split() for order in orders] for table, orders in _ORDERS.items()}

#: The tables in which a missing row could mean a turn that was undone.
CONVERSATION = frozenset((kinds.MESSAGE, kinds.PART, kinds.SESSION_MESSAGE))
SESSIONS = (kinds.SESSION, kinds.SESSION_V2)
QUEUES = (kinds.SESSION_INPUT, kinds.SESSION_INBOX)

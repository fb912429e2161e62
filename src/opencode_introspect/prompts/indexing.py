"""The part of the index that keeps each prompt's text, and when the user stopped or undid work."""

from opencode_introspect.index.features import FeatureIndex, PackContents, PackRows
from opencode_introspect.model.times import millis
from opencode_introspect.prompts import stored_text
from opencode_introspect.prompts.setbacks import setbacks_in


def _rows(pack: PackContents) -> PackRows:
    messages = pack.delivered
    is_undoing = bool(pack.head and pack.head.undoing)
    may_hide_undo = is_undoing or any(m.gone and not m.reverted for m in messages)
    return {
        "prompts": [
            (millis(m.created), m.id, m.drafted, m.copied, m.reverted, stored_text.encode(m.text))
            for m in messages
            if m.opens_turn
        ],
        "setbacks": [(moment.time, moment.setback) for moment in setbacks_in(messages)],
        "unclear_undos": [(True,)] if may_hide_undo else [],
    }


INDEX = FeatureIndex(
    pack_tables={
        # `text` is NULL if the user typed nothing.
        "prompts": """time INTEGER NOT NULL, message_id TEXT NOT NULL, drafted INTEGER NOT NULL,
            copied INTEGER NOT NULL, reverted INTEGER NOT NULL, text""",
        "setbacks": "time INTEGER NOT NULL, kind TEXT",
        # The sessions in which only the whole transcript can tell what was undone.
        "unclear_undos": "unclear INTEGER",
    },
    schema="CREATE INDEX prompts_by_time ON prompts (time)",
    rows=_rows,
)

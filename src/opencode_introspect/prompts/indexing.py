"""The part of the index that keeps each prompt's text, and when the user stopped or undid work."""

from collections.abc import Iterator

from opencode_introspect.index.features import FeatureIndex, PackContents, PackRows, Row
from opencode_introspect.model.session import Message, Part
from opencode_introspect.model.times import millis
from opencode_introspect.prompts import stored_text
from opencode_introspect.prompts.setbacks import setbacks_in
from opencode_introspect.support.database import Database

_HANDOVER_MS = 2000


def _rows(pack: PackContents) -> PackRows:
    messages = pack.delivered
    is_undoing = bool(pack.head and pack.head.undoing)
    may_hide_undo = is_undoing or any(m.gone and not m.reverted for m in messages)
    return {
        "prompts": [row for message in messages for row in _prompt_rows(message)],
        "setbacks": [(moment.time, moment.setback) for moment in setbacks_in(messages)],
        "unclear_undos": [(True,)] if may_hide_undo else [],
    }


def _prompt_rows(message: Message) -> Iterator[Row]:
    """Yield a row for a prompt, or for each thing that the user typed while refusing a call."""
    if message.opens_turn:
        yield _row(message, message.slash_command or message.text)
    # One refusal also ends the other calls that wait, and each gets the same feedback.
    refusals = {part.feedback: part for part in message.parts if part.feedback}
    yield from (_row(message, feedback, part) for feedback, part in refusals.items())


def _row(message: Message, text: str, refused: Part | None = None) -> Row:
    reverted = message.reverted or bool(refused and refused.reverted)
    place = (millis(message.created), message.id, refused.id if refused else None)
    return (*place, message.drafted, message.copied, reverted, stored_text.encode(text))


def _finish_handed_over_sessions(index: Database) -> None:
    """Mark as finished each session that the app stopped to go on with its plan in a new one.

    The app records that as an interruption. At the same moment, it drafts the new session's prompt.
    """
    index.run(
        f"""UPDATE main.sessions SET ended = 'finished' WHERE number IN (
            SELECT stopped.number FROM prompts p INDEXED BY drafted_prompts
            CROSS JOIN main.sessions successor ON successor.number = p.session
            CROSS JOIN main.sessions stopped ON stopped.directory = successor.directory
                AND stopped.updated BETWEEN p.time - {_HANDOVER_MS} AND p.time + {_HANDOVER_MS}
            WHERE p.drafted AND NOT p.copied AND p.time <= successor.created + {_HANDOVER_MS}
                AND successor.parent_id IS NULL
                AND stopped.ended = 'interrupted' AND stopped.number != p.session)"""
    )


INDEX = FeatureIndex(
    pack_tables={
        # `text` is NULL if the user typed nothing. `part_id` is the refused call, for feedback.
        "prompts": """time INTEGER NOT NULL, message_id TEXT NOT NULL, part_id TEXT,
            drafted INTEGER NOT NULL, copied INTEGER NOT NULL, reverted INTEGER NOT NULL, text""",
        "setbacks": "time INTEGER NOT NULL, kind TEXT",
        # The sessions in which only the whole transcript can tell what was undone.
        "unclear_undos": "unclear INTEGER",
    },
    schema="""CREATE INDEX prompts_by_time ON prompts (time);
        CREATE INDEX drafted_prompts ON prompts (session, time) WHERE drafted""",
    rows=_rows,
    finish=_finish_handed_over_sessions,
)

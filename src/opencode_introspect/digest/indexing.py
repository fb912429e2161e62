"""The part of the index that keeps the start of each turn's last reply, and each commit."""

from opencode_introspect.digest.commits import commit_subjects
from opencode_introspect.index.features import FeatureIndex, PackContents, PackRows, Row
from opencode_introspect.model.excerpt import cut_between_words
from opencode_introspect.model.session import Message
from opencode_introspect.model.times import millis
from opencode_introspect.support.surrogates import replace_surrogates

_REPLY_LENGTH = 300
_SUBJECT_LENGTH = 120


def _rows(pack: PackContents) -> PackRows:
    messages = [message for message in pack.delivered if not (message.reverted or message.copied)]
    return {
        "last_replies": [] if pack.session.parent_id else _last_replies(messages),
        "commits": [
            (millis(message.created), _storable(subject, _SUBJECT_LENGTH))
            for message in messages
            for part in message.parts
            if part.command
            for subject in commit_subjects(part, message.directory or pack.session.directory)
        ],
    }


def _last_replies(messages: list[Message]) -> list[Row]:
    """Return a row for the last text that the model wrote in each turn."""
    rows = []
    has_reply = False
    for message in reversed(messages):
        if message.opens_turn:
            has_reply = False
        elif message.kind == "reply" and not has_reply:
            texts = [p.text for p in message.parts if p.is_spoken and p.text and p.text.strip()]
            if texts:
                has_reply = True
                rows.append((millis(message.created), _storable(texts[-1], _REPLY_LENGTH)))
    return rows


def _storable(text: str, length: int) -> str:
    """Shorten a text, and replace the lone surrogates that SQLite cannot hold."""
    return replace_surrogates(cut_between_words(text.strip(), length))


INDEX = FeatureIndex(
    pack_tables={
        "last_replies": "time INTEGER NOT NULL, text TEXT NOT NULL",
        "commits": "time INTEGER NOT NULL, subject TEXT NOT NULL",
    },
    rows=_rows,
)

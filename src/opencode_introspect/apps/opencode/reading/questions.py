"""The questions that the model put to the user through a tool, and the user's answers."""

from opencode_introspect.apps.opencode.values import Json, objects, text
from opencode_introspect.model.session import Choice, Question

_UNANSWERED = "Unanswered"
_CLOSING = '". You can now continue'


def questions(arguments: Json, metadata: Json, output: str | None) -> tuple[Question, ...]:
    recorded = metadata.get("answers")
    found = []
    for n, asked in enumerate(objects(arguments.get("questions"))):
        wording = text(asked.get("question")) or ""
        choices = tuple(
            Choice(text(option.get("label")) or "", text(option.get("description")) or "")
            for option in objects(asked.get("options"))
        )
        if isinstance(recorded, list):
            answers = _strings(recorded[n]) if n < len(recorded) else ()
        else:
            answers = _answers_in(output or "", wording)
        found.append(Question(wording, choices, answers))
    return tuple(found)


def _strings(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list) else [value]
    return tuple(item for item in items if isinstance(item, str) and item)


def _answers_in(output: str, question: str) -> tuple[str, ...]:
    """Without metadata, only the result has the answers, as `"question"="answer", …`."""
    rest = output.partition(f'"{question}"="')[2]
    answer = rest.partition('", "')[0].partition(_CLOSING)[0]
    return (answer,) if answer and answer != _UNANSWERED else ()

"""Read the questions that the model asked through a tool, and the user's answers."""

from opencode_introspect.apps.tool_fields import questions_in
from opencode_introspect.model.session import Question
from opencode_introspect.support.json_values import Json

_UNANSWERED = "Unanswered"
_AFTER_LAST_ANSWER = '". You can now continue'


def read_questions(arguments: Json, metadata: Json, output: str | None) -> tuple[Question, ...]:
    recorded_answers = metadata.get("answers")
    questions = []
    for index, question in enumerate(questions_in(arguments)):
        if isinstance(recorded_answers, list):
            answers = _strings(recorded_answers[index]) if index < len(recorded_answers) else ()
        else:
            answers = _answers_in_output(output or "", question.text)
        questions.append(question._replace(answers=answers))
    return tuple(questions)


def _strings(value: object) -> tuple[str, ...]:
    """Return the non-empty strings in an answer, which is one string or a list."""
    items = value if isinstance(value, list) else [value]
    return tuple(item for item in items if isinstance(item, str) and item)


def _answers_in_output(output: str, question: str) -> tuple[str, ...]:
    """Find an answer in the tool's output, which has the form `"question"="answer", …`."""
    rest = output.partition(f'"{question}"="')[2]
    answer = rest.partition('", "')[0].partition(_AFTER_LAST_ANSWER)[0]
    return (answer,) if answer and answer != _UNANSWERED else ()

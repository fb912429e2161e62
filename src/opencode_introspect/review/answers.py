"""Read what the user answered when the model asked a question through a tool."""

import re
from collections.abc import Iterable, Iterator, Sequence

from opencode_introspect.model.session import Part, Question
from opencode_introspect.review.results import Answer

_REFUSAL = re.compile(r"(?i)\W*(?:no|not|nope|never|do not|don'?t|cancel|skip|stop|keep|leave)\b")


def answers_in(parts: Iterable[Part]) -> tuple[Answer, ...]:
    return tuple(Answer(question.text, question.answer) for question in _answered_questions(parts))


def agreed_texts(parts: Sequence[Part]) -> Iterator[str]:
    """Yield the texts that count as the user's requests because of an answer.

    The answer itself always counts. Unless it is a refusal, so do the question and the description
    of each chosen option. What the user typed while refusing a call counts too.
    """
    yield from (part.feedback for part in parts if part.feedback)
    for question in _answered_questions(parts):
        yield from question.answers
        if _REFUSAL.match(question.answer):
            continue
        yield question.text
        for choice in question.choices:
            if choice.label in question.answers:
                yield choice.description


def _answered_questions(parts: Iterable[Part]) -> Iterator[Question]:
    return (question for part in parts for question in part.questions if question.answers)

"""What the user answered to the model's questions, and so agreed to."""

import re
from collections.abc import Iterable, Iterator

from opencode_introspect.model.session import Part, Question
from opencode_introspect.review.results import Answer

_REFUSAL = re.compile(r"(?i)\W*(?:no|not|nope|never|do not|don'?t|cancel|skip|stop|keep|leave)\b")


def answers(parts: Iterable[Part]) -> tuple[Answer, ...]:
    return tuple(Answer(question.text, question.answer) for question in _answered(parts))


def consent(parts: Iterable[Part]) -> Iterator[str]:
    """Each answer, and unless it is a refusal also the question and what the choice stood for."""
    for question in _answered(parts):
        yield from question.answers
        if not _REFUSAL.match(question.answer):
            yield question.text
            yield from (c.description for c in question.choices if c.label in question.answers)


def _answered(parts: Iterable[Part]) -> Iterator[Question]:
    return (question for part in parts for question in part.questions if question.answers)

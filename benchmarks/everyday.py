"""Draw everyday searches at random from a history's own text, and from vague questions."""

import csv
import random
import re
from pathlib import Path
from typing import NamedTuple

from opencode_introspect import History

QUESTIONS = Path(__file__).with_name("search_questions.tsv")
QUERIES_PER_GROUP = 20
SESSIONS_TO_SAMPLE = 60


class Group(NamedTuple):
    name: str
    #: `literal` or `ranked`.
    mode: str
    queries: list[str]


def draw_queries(history: History, seed: int) -> list[Group]:
    rng = random.Random(seed)
    sessions = history.list(limit=0)
    sample = rng.sample(sessions, min(SESSIONS_TO_SAMPLE, len(sessions)))
    parts = [p for s in sample for message in history.show(s.id).messages for p in message.parts]
    texts = [text for part in parts if (text := part.text or part.output)]
    with QUESTIONS.open(encoding="utf-8", newline="") as file:
        questions = [row["question"] for row in csv.DictReader(file, delimiter="\t")]

    def phrase(length: int, sources: list[str]) -> str:
        pattern = r"\b[a-z]{2,}" + " [a-z]{2,}" * (length - 1) + r"\b"
        while not (found := re.findall(pattern, rng.choice(sources))):
            pass
        return rng.choice(found)

    def two_letters() -> str:
        return "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=2))

    makers = [
        ("Two random letters", "literal", two_letters),
        ("A word from the text", "literal", lambda: phrase(1, texts)),
        ("2 to 4 words from the text", "literal", lambda: phrase(rng.randint(2, 4), texts)),
        ("2 unrelated words", "literal", lambda: f"{phrase(1, texts)} {phrase(1, texts)}"),
        ("2 to 4 words from a question", "literal", lambda: phrase(rng.randint(2, 4), questions)),
        (
            "Ranked, 3 to 10 words from the text",
            "ranked",
            lambda: phrase(rng.randint(3, 10), texts),
        ),
        ("Ranked, a vague question", "ranked", lambda: rng.choice(questions)),
    ]
    return [
        Group(name, mode, [make() for _ in range(QUERIES_PER_GROUP)]) for name, mode, make in makers
    ]
